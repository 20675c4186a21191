"""Formula functions that NumPy would run several times slower."""

import numpy as np

from evoconf.kernels.compiler import Array, kernel

_EVEN_BYTES = np.uint64(0x00FF00FF00FF00FF)
_EVERY_PAIR = np.uint64(0x0001000100010001)


@kernel
def count_ones(flags: Array) -> Array:
    """Row sums of bytes that are 0 or 1, added eight at a time."""
    counts = np.empty(len(flags))
    whole_words = flags.shape[1] // 8
    for i in range(len(flags)):
        words = flags[i, : 8 * whole_words].view(np.uint64)
        count = 0
        for start in range(0, whole_words, 255):  # so that no byte of the sum overflows
            block = words[start : start + 255]
            lanes = np.uint64(0)
            for j in range(len(block)):
                lanes += block[j]
            pairs = (lanes & _EVEN_BYTES) + ((lanes >> np.uint64(8)) & _EVEN_BYTES)
            count += np.int64((pairs * _EVERY_PAIR) >> np.uint64(48))  # type: ignore[assignment]
        for j in range(8 * whole_words, flags.shape[1]):
            count += flags[i, j]
        counts[i] = count
    return counts


@kernel
def weigh_ones(flags: Array, weights: Array) -> Array:
    """flags @ weights, in 32 running sums so that it vectorises in a fixed order."""
    totals = np.empty(len(flags))
    lanes = np.empty(32)
    blocks = len(weights) // 32
    for i in range(len(flags)):
        row = flags[i]
        lanes[:] = 0.0
        for block in range(blocks):
            for j in range(32):
                at = np.uint64(32 * block + j)
                lanes[j] += row[at] * weights[at]
        total = 0.0
        for j in range(32):
            total += lanes[j]
        for j in range(32 * blocks, len(weights)):
            total += row[j] * weights[j]
        totals[i] = total
    return totals


@kernel
def tour_lengths(tours: Array, distances: Array) -> Array:
    lengths = np.zeros(len(tours))
    for i in range(len(tours)):
        length = 0.0
        for j in range(tours.shape[1]):
            length += distances[tours[i, j - 1], tours[i, j]]
        lengths[i] = length
    return lengths
