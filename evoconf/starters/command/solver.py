"""Stands in for a simulator: a steel cantilever with a load on its tip, in mm and N."""

import sys
from pathlib import Path

lines = Path(sys.argv[1]).read_text().splitlines()
beam = {name: float(value) for name, value in map(str.split, lines)}
print("MASS", 7.85e-6 * beam["WIDTH"] * beam["DEPTH"] * beam["SPAN"])
print("STRESS", 6 * beam["LOAD"] * beam["SPAN"] / (beam["WIDTH"] * beam["DEPTH"] ** 2))
