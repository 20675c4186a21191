"""Searches, each as `ask` and `tell` over a state record."""
