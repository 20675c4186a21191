"""Readers for the values under a recipe's `data`: tables, matrices, TSPLIB instances, images."""
