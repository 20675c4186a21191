"""Variation of real and stepped genes, between `lower` and `upper`."""

import math

import numpy as np

from evoconf.kernels.compiler import Array, helper, kernel
from evoconf.kernels.elementary import exp, log
from evoconf.kernels.random import bits_at, normal, stream, uniform


@kernel
def simulated_binary(genes: Array, pairs: Array, eta: float, deal_all: bool, key: int) -> None:
    """Deb and Agrawal (1995). A factor of 1 leaves a gene alone, and a negative one swaps it."""
    power, width = 1.0 / (eta + 1.0), genes.shape[1]
    # All the draws come first, in one flat loop that vectorises however short the rows are.
    batch = max(1, 4096 // width)
    spreads = np.empty(batch * width)
    for start in range(0, len(pairs), batch):
        some = pairs[start : start + batch]
        for k in range(len(some) * width):
            word = np.int64(bits_at(key, start * width + k))
            u = (((word >> 12) & (2**52 - 1)) + 0.5) * 2.0**-52
            spread = exp(log(u) * (power if word & 1 else -power))
            spread = spread if word & 4 else 1.0
            spreads[k] = -spread if (word & 2 > 0) & ((word & 4 > 0) | deal_all) else spread
        for k in range(len(some)):
            a, b, betas = genes[some[k]], genes[some[k] + 1], spreads[k * width :]
            for j in range(width):
                move = 0.5 * (abs(betas[j]) - 1.0) * (a[j] - b[j])
                x, y, swapped = a[j] + move, b[j] - move, betas[j] < 0
                a[j], b[j] = (y if swapped else x), (x if swapped else y)


@helper
def _moved(x: float, move: float, lower: float, upper: float, step: float, logged: bool) -> float:
    """A stepped gene moves by a step at least, or rounding would undo most mutations."""
    if step == 0:
        return x + move
    least = math.log1p(step * math.exp(-x)) if logged else step
    move = math.copysign(max(abs(move), least), move)
    at_end = x + math.copysign(least, move)
    return x + move if lower <= at_end <= upper else x - move


@kernel
def polynomial(genes: Array, sites: Array, ranges: Array, eta: float, key: int) -> None:
    """Deb and Goyal (1996). `ranges` has rows: lower, upper, step, and 1 where log-scaled."""
    rng, flat = stream(key), genes.ravel()
    for site in sites:
        j = site % genes.shape[1]
        lower, upper, u = ranges[0, j], ranges[1, j], 2.0 * uniform(rng) - 1.0
        move = math.copysign(1.0 - exp(log(abs(u)) / (eta + 1.0)), u) * (upper - lower)
        flat[site] = _moved(flat[site], move, lower, upper, ranges[2, j], ranges[3, j] > 0)


@kernel
def gaussian(genes: Array, sites: Array, ranges: Array, sigma: float, key: int) -> None:
    rng, flat = stream(key), genes.ravel()
    for site in sites:
        j = site % genes.shape[1]
        lower, upper = ranges[0, j], ranges[1, j]
        move = sigma * (upper - lower) * normal(rng)
        flat[site] = _moved(flat[site], move, lower, upper, ranges[2, j], ranges[3, j] > 0)
