"""The problem that a recipe states, and the scoring of candidates against it."""
