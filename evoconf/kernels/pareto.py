"""Non-dominated sorting and hypervolume. Costs are minimised; `order` sorts them by column."""

import numpy as np

from evoconf.kernels.compiler import Array, helper, kernel


@helper
def _dominates(costs: Array, earlier: int, later: int, copies_lose: bool) -> bool:
    better = copies_lose or costs[earlier, 0] < costs[later, 0]
    for m in range(1, costs.shape[1]):
        if costs[earlier, m] > costs[later, m]:
            return False
        better |= costs[earlier, m] < costs[later, m]
    return better


@kernel
def front_numbers(costs: Array, order: Array, copies_lose: bool) -> Array:
    """Each point's front, from 0, by binary search over the fronts (Zhang et al., 2015).

    With two objectives only a front's latest point can dominate, so the sort is n log n.
    With `copies_lose`, a point counts as dominated by an equal one before it.
    """
    numbers = np.empty(len(costs), np.int64)
    latest, previous = np.empty(len(costs), np.int64), np.empty(len(costs), np.int64)
    fronts = 0
    for point in order:
        low, high = 0, fronts
        while low < high:
            middle = (low + high) // 2
            member = latest[middle]
            while member >= 0 and not _dominates(costs, member, point, copies_lose):
                member = previous[member] if costs.shape[1] > 2 else -1
            low, high = (middle + 1, high) if member >= 0 else (low, middle)
        previous[point] = latest[low] if low < fronts else -1
        numbers[point], latest[low], fronts = low, point, max(fronts, low + 1)
    return numbers


@helper
def _area(costs: Array, order: Array, reference: Array, ceiling: float) -> float:
    """Of the first two objectives, over the points whose last cost is at most `ceiling`."""
    area, lowest = 0.0, reference[1]
    for point in order:
        x, y = costs[point, 0], costs[point, 1]
        if costs[point, -1] <= ceiling and x < reference[0] and y < lowest:
            area += (reference[0] - x) * (lowest - y)
            lowest = y
    return area


@kernel
def hypervolume(costs: Array, order: Array, levels: Array, reference: Array) -> float:
    """Exact, for two objectives or for three; `levels` is then the third, sorted."""
    if costs.shape[1] == 2:
        return _area(costs, order, reference, reference[1])
    volume, top = 0.0, reference[2]
    for level in levels[::-1]:
        if level < top:
            volume += (top - level) * _area(costs, order, reference, level)
            top = level
    return volume


@kernel
def reaches(gaps: Array, inverse_rays: Array) -> Array:
    """How far each ray from the reference point stays dominated; rays are columns."""
    longest, lengths = np.zeros(inverse_rays.shape[1]), np.empty(inverse_rays.shape[1])
    for i in range(len(gaps)):
        lengths[:] = np.inf
        for m in range(gaps.shape[1]):
            gap, ray = gaps[i, m], inverse_rays[m]
            for k in range(len(lengths)):
                lengths[k] = min(lengths[k], gap * ray[k])
        for k in range(len(lengths)):
            longest[k] = max(longest[k], lengths[k])
    return longest
