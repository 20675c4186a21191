"""Draws charts as SVG text. It knows nothing of runs."""
