"""Spreads independent pieces of work over the cores. Kernels and NumPy release the interpreter."""

import os
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from evoconf.core.state import kernel_key

Piece = TypeVar("Piece")
Answer = TypeVar("Answer")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_parallel(work: Callable[[Piece], Answer], pieces: Sequence[Piece]) -> list[Answer]:
    """How the work is cut into pieces must not depend on the cores, or results would."""
    threads = min(cores(), len(pieces), 8)
    if threads < 2:
        return [work(piece) for piece in pieces]
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, pieces))


def over_slabs(
    work: Callable[[int, int, np.random.Generator], None],
    edges: Sequence[int],
    rng: np.random.Generator,
) -> None:
    """`work(start, end, rng)` between each two edges, every slab with a generator of its own."""
    keys = [kernel_key(rng) for _ in edges[1:]]
    in_parallel(
        lambda i: work(edges[i], edges[i + 1], np.random.default_rng(keys[i])), range(len(keys))
    )
