"""Writes the funds' returns and the ringdown trace, which are both simulated."""

from pathlib import Path

import numpy as np

HERE = Path(__file__).parent


def returns(rng, months=60, funds=24):
    """A market, two sectors, and each fund's own luck."""
    exposure = rng.normal([[0.8], [0], [0]], [[0.4], [0.5], [0.5]], (3, funds))
    common = rng.normal([0.006, 0, 0], [0.035, 0.02, 0.02], (months, 3)) @ exposure
    own = rng.normal(0.002, rng.uniform(0.01, 0.04, funds), (months, funds))
    np.savetxt(HERE / "returns.txt", common + own, "%7.4f")


def ringdown(rng):
    t = np.arange(200) / 50
    position = 2.4 * np.exp(-0.9 * t) * np.sin(2 * np.pi * 5.3 * t + 0.7) + 0.15
    rows = np.column_stack([t, position + rng.normal(0, 0.03, len(t))])
    np.savetxt(HERE / "ringdown.csv", rows, ["%.2f", "%.3f"], ",", header="t,position", comments="")


if __name__ == "__main__":
    returns(np.random.default_rng(1))
    ringdown(np.random.default_rng(2))
