"""Describe an optimisation problem in a recipe and run it."""

__version__ = "0.1.0"
