"""Stop rules: pure functions of a run's progress."""
