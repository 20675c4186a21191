"""Makes rain.csv and measured.csv: the model's own flow, with noise of 0.05 mm a day."""

import random
from pathlib import Path

from runoff import flows

draw = random.Random(1)
rain = [round(draw.expovariate(1 / 11), 1) if draw.random() < 0.35 else 0.0 for _ in range(120)]
measured = [round(flow + draw.gauss(0, 0.05), 3) for flow in flows(rain, 80, 0.45, 0.04)]
for file, column, values in ("rain.csv", "rain", rain), ("measured.csv", "flow", measured):
    rows = "".join(f"{day},{value}\n" for day, value in enumerate(values, 1))
    Path(__file__).with_name(file).write_text(f"day,{column}\n{rows}")
