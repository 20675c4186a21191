"""A stable sort for use inside kernels; numba's own takes seconds to compile."""

import numpy as np

from evoconf.kernels.compiler import Array, helper


@helper
def argsort(keys: Array) -> Array:
    """Bottom-up merge sort."""
    size = len(keys)
    order, merged = np.empty(size, np.int64), np.empty(size, np.int64)
    for i in range(size):
        order[i] = i
    run = 1
    while run < size:
        for start in range(0, size, 2 * run):
            middle, end = min(start + run, size), min(start + 2 * run, size)
            left, right = start, middle
            for at in range(start, end):
                if right == end or (left < middle and keys[order[left]] <= keys[order[right]]):
                    merged[at] = order[left]
                    left += 1
                else:
                    merged[at] = order[right]
                    right += 1
        order, merged = merged, order
        run *= 2
    return order
