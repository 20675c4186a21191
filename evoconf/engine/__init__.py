"""Runs an assembled recipe: the loop, the result and the run folder."""
