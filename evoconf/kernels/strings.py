"""Variation that does not depend on what the genes mean. A pair is rows i and i + 1."""

import math

import numpy as np

from evoconf.kernels.compiler import Array, helper, kernel
from evoconf.kernels.random import below, bits_at, stream, uniform


@kernel
def exchange_segments(rows: Array, gene_bytes: int, pairs: Array, cuts: int, key: int) -> None:
    """Swap what follows one cut, or lies between two. Cuts fall in 1..L-1; `rows` are bytes."""
    rng = stream(key)
    length = rows.shape[1] // gene_bytes
    if length < 2:
        return
    for i in pairs:
        start, end = 1 + below(rng, length - 1), length
        if cuts == 2 and length > 2:
            other = 1 + below(rng, length - 2)
            start, end = min(start, other), (other + 1 if other >= start else start)
        a = rows[i, start * gene_bytes : end * gene_bytes]
        b = rows[i + 1, start * gene_bytes : end * gene_bytes]
        for j in range(len(a)):
            a[j], b[j] = b[j], a[j]


@kernel
def exchange_at_random(genes: Array, pairs: Array, key: int) -> None:
    """Swap each gene with probability 1/2."""
    words = np.empty(genes.shape[1] // 8 + 1, np.uint64)
    coins = words.view(np.uint8)
    for i in pairs:
        for w in range(len(words)):
            words[w] = bits_at(key, i * len(words) + w)
        a, b = genes[i], genes[i + 1]
        for j in range(len(a)):
            x, y, swapped = a[j], b[j], coins[j] < 128
            a[j], b[j] = (y if swapped else x), (x if swapped else y)


@helper
def _gap(rng: Array, scale: float) -> int:
    """How many genes pass before the next hit: a geometric draw."""
    return int(min(math.log(1.0 - uniform(rng)) * scale, 1e15))


@kernel
def pick_sites(rows: int, width: int, per_candidate: float, per_gene: float, key: int) -> Array:
    """Flat positions to mutate. With `per_gene` below 0, one in each chosen candidate."""
    rng = stream(key)
    expected = rows * max(width * per_gene, 1.0)
    sites = np.empty(int(expected + 12 * math.sqrt(expected) + 100), np.int64)
    if per_gene == 0:
        return sites[:0]
    scale = 1.0 / math.log1p(-abs(per_gene))
    found, column = 0, _gap(rng, scale)
    for row in range(rows):
        if per_candidate < 1 and uniform(rng) >= per_candidate:
            continue
        if per_gene < 0:
            sites[found] = row * width + below(rng, width)
            found += 1
            continue
        while column < width and found < len(sites):
            sites[found] = row * width + column
            found += 1
            column += 1 + _gap(rng, scale)
        column -= width
    return sites[:found]


@kernel
def copy_rows(target: Array, slots: Array, source: Array, rows: Array) -> None:
    """target[slots] = source[rows] on bytes, without the copy in between."""
    for k in range(len(slots)):
        to, origin = target[slots[k]], source[rows[k]]
        for j in range(len(to)):
            to[j] = origin[j]
