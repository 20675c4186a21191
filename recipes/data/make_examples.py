"""Writes the image, the items, the towns and the shift requests that the recipes read."""

import csv
from pathlib import Path

import numpy as np
from PIL import Image

HERE = Path(__file__).parent


def write(name, header, rows):
    with (HERE / name).open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows] if header else rows)


def part(rng):
    """A bright bar at (41, 17), turned by 67.5 degrees, with glare, a washer and sensor noise."""
    y, x = np.mgrid[:64, :64]
    turn = np.radians(67.5)
    along = (x - 41) * np.cos(turn) + (y - 17) * np.sin(turn)
    across = (y - 17) * np.cos(turn) - (x - 41) * np.sin(turn)
    bar = np.clip(11.5 - abs(along), 0, 1) * np.clip(3 - abs(across), 0, 1)
    glare = np.exp(-np.hypot(along / 24, across / 14))
    washer = np.clip(1.5 - abs(np.hypot(x - 14, y - 46) - 4), 0, 1)
    grey = 0.05 + 0.45 * bar + 0.4 * glare + 0.3 * washer + rng.normal(0, 0.02, x.shape)
    Image.fromarray((255 * grey.clip(0, 1)).astype(np.uint8)).save(HERE / "part.png")


def items(rng):
    weights = rng.integers(5, 60, 60)
    values = weights + rng.integers(-4, 25, 60)
    rows = [(f"crate {i + 1}", v, w) for i, (v, w) in enumerate(zip(values, weights, strict=True))]
    write("items.csv", ["name", "value", "weight"], rows)


def towns(rng):
    places = rng.uniform(0, 100, (80, 2)).round(1)
    write("towns.csv", ["name", "x", "y"], [(f"T{i + 1}", *p) for i, p in enumerate(places)])


def requests(rng):
    """A row for each of 8 people and a column for each of 14 days; 1 asks for the day off."""
    write("days-off.csv", None, (rng.random((8, 14)) < 0.3).astype(int).tolist())


if __name__ == "__main__":
    for seed, make in enumerate([part, items, towns, requests]):
        make(np.random.default_rng(seed))
