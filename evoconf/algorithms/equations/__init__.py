"""The equation search. `finder.py` is the place to start reading."""
