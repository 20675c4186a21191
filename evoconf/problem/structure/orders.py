"""Objectives over a permutation that are a tour or an assignment, however they are spelled.

Each guess is fitted to the terms' values on chosen permutations, then tested on random ones.
"""

from dataclasses import dataclass

import numpy as np

from evoconf.core.population import Array
from evoconf.formula.graph import Node
from evoconf.genomes.base import Block
from evoconf.problem.problem import Problem
from evoconf.problem.structure.terms import core_objective, terms, values

_MOST_ITEMS = 20_000
_MOST_ELEMENTS = 10**9  # computed while fitting a guess
_TRIALS = 12


@dataclass(frozen=True)
class Tour:
    """A round trip. A path has one more city than genes: the last, where it starts and ends."""

    distances: Array


@dataclass(frozen=True)
class Assignment:
    """The sum of flows[i, j] * distances[p[i], p[j]], and of costs[i, p[i]]."""

    flows: Array
    distances: Array
    costs: Array


def _terms(problem: Problem, block: Block) -> list[tuple[Array, Node]]:
    objective = core_objective(problem)
    constrained = any(block.name in one.node.needs for one in problem.goals.constraints)
    if objective is None or constrained or not 5 <= block.width <= _MOST_ITEMS:
        return []
    found = terms(*objective, block) or []
    affordable = all(block.width * node.size <= _MOST_ELEMENTS for _, node in found)
    return found if affordable else []


def _trials(size: int) -> Array:
    orders = np.tile(np.arange(size, dtype=np.int32), (_TRIALS, 1))
    return np.random.default_rng(0).permuted(orders, axis=1)


def _total(found: list[tuple[Array, Node]], block: Block, orders: Array) -> Array:
    parts = [(values(node, block, orders) * weight) for weight, node in found]
    return np.sum([part.reshape(len(orders), -1).sum(axis=1) for part in parts], axis=0)


def _agree(predicted: Array, actual: Array) -> bool:
    """Equal, up to a constant and rounding."""
    return bool(np.ptp(predicted - actual) <= 1e-10 * np.abs(actual).max())


def _shifts(size: int) -> Array:
    return ((np.arange(size) + np.arange(size)[:, None]) % size).astype(np.int32)


def _every_leg(size: int) -> Array:
    """Orders in which every item is followed by every other once: a row-complete Latin square."""
    even = size + size % 2
    steps = np.arange(1, even + 1) // 2
    zigzag = np.where(np.arange(even) % 2, steps, -steps)
    orders = ((zigzag + np.arange(even)[:, None]) % even).astype(np.int32)
    return orders[orders < size].reshape(even, size)


def _legs(weight: Array, node: Node, block: Block) -> Array | None:
    """The distances, if the term is a tour's length or a vector of its legs."""
    size = block.width
    if node.op == "tour_length" and node.args[0].op == "field":
        return weight * np.asarray(node.args[1].value)[:size, :size]
    if node.shape[:1] not in ((size,), (size - 1,)):
        return None

    def legs(orders: Array) -> Array:
        return (values(node, block, orders) * weight).reshape(len(orders), node.shape[0], -1).sum(2)

    orders, trials = _every_leg(size), _trials(size)
    seen, expected = legs(orders), legs(trials)
    for inner in (slice(size - 1), slice(1 - size, None)):  # the closing leg is last, or first
        distances = np.zeros((size, size))
        distances[orders[:, :-1], orders[:, 1:]] = seen[:, inner]
        if _agree(distances[trials[:, :-1], trials[:, 1:]], expected[:, inner]):
            return distances
    return None


def find_tour(problem: Problem, block: Block) -> Tour | None:
    found, size = _terms(problem, block), block.width
    legs = [one for weight, node in found if (one := _legs(weight, node, block)) is not None]
    if not legs or not np.isfinite(distances := np.ascontiguousarray(sum(legs), float)).all():
        return None

    def beyond_path(orders: Array) -> Array:
        return _total(found, block, orders) - distances[orders[:, :-1], orders[:, 1:]].sum(axis=1)

    trials = _trials(size)
    actual, first, last = _total(found, block, trials), trials[:, 0], trials[:, -1]
    path = distances[trials[:, :-1], trials[:, 1:]].sum(axis=1)
    if _agree(path + distances[last, first], actual):
        return Tour(distances)
    # Or each end adds a cost of its own, as from and to a depot. Row i of `shifts` runs from
    # i to i - 1, and with its last two items swapped, to i - 2.
    shifts = _shifts(size)
    rest, swapped = beyond_path(shifts), beyond_path(shifts[:, [*range(size - 2), -1, -2]])
    home = np.cumsum(np.roll(rest - swapped, -1))
    out = rest - np.roll(home, 1)
    if not _agree(path + out[first] + home[last], actual):
        return None
    with_depot = np.pad(distances, (0, 1))
    # A constant at either end changes no move's gain; this one makes equal ends symmetric.
    with_depot[size, :size], with_depot[:size, size] = out - out.min(), home - home.min()
    return Tour(with_depot)


def find_assignment(problem: Problem, block: Block) -> Assignment | None:
    found, size = _terms(problem, block), block.width
    pairwise = [(weight, node) for weight, node in found if node.shape == (size, size)]
    single = [(weight, node) for weight, node in found if node.shape == (size,)]
    if not found or len(pairwise) > 1 or len(pairwise) + len(single) < len(found):
        return None
    flows, distances, costs = np.zeros((3, size, size))
    shifts, trials, places = _shifts(size), _trials(size), np.arange(size)
    for weight, node in pairwise:
        flows[:], distances[:] = weight, values(node, block, shifts[:1])[0]
    for weight, node in single:
        costs[places, shifts] += weight * values(node, block, shifts)
    predicted = [(flows * distances[p][:, p]).sum() + costs[places, p].sum() for p in trials]
    if not _agree(np.array(predicted), _total(found, block, trials)):
        return None
    return Assignment(flows, distances, costs)
