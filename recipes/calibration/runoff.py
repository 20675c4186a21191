"""A rainfall-runoff model: `python runoff.py catchment.ini` writes flow.csv, in mm a day."""

import configparser
import csv
import sys
from pathlib import Path

EVAPORATION = 3.0  # mm a day from a full soil
SEEPAGE = 0.02  # share of the soil's water that reaches the ground each day


def flows(rain, capacity, fast, slow):
    soil = surface = ground = 0.0
    for fall in rain:
        runoff = fall * min(1.0, soil / capacity) ** 2
        seepage = SEEPAGE * soil
        soil += fall - runoff - seepage - EVAPORATION * soil / capacity
        surface, ground = surface + runoff, ground + seepage
        yield fast * surface + slow * ground
        surface, ground = (1 - fast) * surface, (1 - slow) * ground


if __name__ == "__main__":
    settings = configparser.ConfigParser()
    settings.read(sys.argv[1])
    catchment = settings["catchment"]
    with Path(catchment["rain"]).open() as file:
        rain = [float(row["rain"]) for row in csv.DictReader(file)]
    series = flows(rain, *map(catchment.getfloat, ["capacity", "fast", "slow"]))
    with Path("flow.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("day", "flow"), *enumerate(series, 1)])
