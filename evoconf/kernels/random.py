"""Counter-based random numbers: SplitMix64 (Steele, Lea and Flood, 2014).

A kernel takes an integer `key`. It draws in sequence from `stream(key)`, or, in a loop that
should vectorise, takes draw number i directly with `bits_at` or `uniform_at`.
"""

import math

import numpy as np

from evoconf.kernels.compiler import Array, helper, inlined

_GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)


@inlined
def bits_at(key: int, index: int) -> np.uint64:
    z = np.uint64(key) + np.uint64(index) * _GOLDEN_GAMMA
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@inlined
def uniform_at(key: int, index: int) -> float:
    """In [0, 1)."""
    return np.int64(bits_at(key, index) >> np.uint64(11)) * 2.0**-53


@inlined
def below_at(key: int, index: int, limit: int) -> int:
    """In 0..limit-1."""
    return int(uniform_at(key, index) * limit)


@helper
def stream(key: int) -> Array:
    state = np.empty(2, np.int64)
    state[0], state[1] = key, 0
    return state


@inlined
def uniform(state: Array) -> float:
    state[1] += 1
    return uniform_at(state[0], state[1])


@inlined
def below(state: Array, limit: int) -> int:
    return int(uniform(state) * limit)


@helper
def normal(state: Array) -> float:
    radius = math.sqrt(-2.0 * math.log(1.0 - uniform(state)))
    return radius * math.cos(2.0 * math.pi * uniform(state))


@helper
def shuffle(state: Array, items: Array) -> None:
    for i in range(len(items) - 1, 0, -1):
        j = below(state, i + 1)
        items[i], items[j] = items[j], items[i]
