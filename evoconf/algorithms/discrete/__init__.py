"""Searches for discrete genomes that need nothing but scores; imported on first use."""
