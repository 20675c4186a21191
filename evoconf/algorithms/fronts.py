"""Pareto fronts and their hypervolume."""

from functools import cache

import numpy as np

from evoconf import kernels
from evoconf.core.population import Array, Population

_RAYS = 1024


def by_columns(costs: Array) -> Array:
    """The order of the rows by their first cost, then their second, and so on."""
    return np.lexsort(costs.T[::-1])


def front_numbers(costs: Array, copies_lose: bool = False) -> Array:
    """0 for the points that nothing dominates, 1 for those that only they dominate, and so on."""
    return kernels.pareto.front_numbers(costs, by_columns(costs), copies_lose)


def first_front(population: Population) -> Population:
    """One member for each best trade-off, in order; if none is feasible, the nearest to it."""
    feasible = np.flatnonzero(population.violation == 0)
    if not len(feasible):
        return population.take(np.array([population.best_row()]))
    front = feasible[front_numbers(population.costs[feasible], copies_lose=True) == 0]
    return population.take(front[by_columns(population.costs[front])])


def reference_point(costs: Array) -> Array:
    """A tenth of the range beyond the worst."""
    spread = np.ptp(costs, axis=0)
    return costs.max(axis=0) + 0.1 * np.where(spread > 0, spread, 1)


def hypervolume(costs: Array, reference: Array) -> float:
    """The volume that the points dominate below `reference`.

    Exact up to three objectives. Beyond, it is estimated along fixed rays from the reference.
    """
    objectives = len(reference)
    if objectives <= 3:
        levels = np.sort(costs[:, 2]) if objectives == 3 else reference
        return kernels.pareto.hypervolume(costs, by_columns(costs), levels, reference)
    gaps = reference - costs[(costs < reference).all(axis=1)]
    if not len(gaps):
        return 0.0
    box = gaps.max(axis=0)
    reaches = kernels.pareto.reaches(gaps / box, _inverse_rays(objectives))
    return float(box.prod() * (reaches**objectives).mean())


@cache
def _inverse_rays(objectives: int) -> Array:
    """Through points spread evenly over the far faces of the unit box."""
    points = np.random.default_rng(0).random((objectives, _RAYS))
    return points.max(axis=0) / points
