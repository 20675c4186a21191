"""Tabu searches that price every move incrementally. Each row ends as the best point it met."""

import numpy as np

from evoconf.kernels.compiler import Array, helper, kernel
from evoconf.kernels.random import below, stream


@helper
def _shift(
    prices: Array, flows: Array, distances: Array, place: int, other: int, new: int, old: int
) -> None:
    """Update prices[i, a] after `place` takes item `new` for `old`, and `other` the reverse.

    flows[1] and distances[1] are the transposes. A last row of zeros stands for nobody.
    """
    for side in range(2):
        gained, lost = distances[side, new], distances[side, old]
        for i in range(len(prices)):
            flow, row = flows[side, place, i] - flows[side, other, i], prices[i]
            if flow != 0:
                for item in range(len(row)):
                    row[item] += flow * (gained[item] - lost[item])


@kernel
def swaps(
    genes: Array, flows: Array, distances: Array, costs: Array, between: Array, steps: int, key: int
) -> None:
    """Taillard's robust tabu search (1991): a descent, then `steps` more swaps.

    A swap of places i, j holding a, b also costs between[0, i, j] * between[1, a, b].
    """
    rng, size = stream(key), genes.shape[1]
    banned, own = np.empty((size, size), np.int64), np.empty(size)
    for row in range(len(genes)):
        order, prices = genes[row].astype(np.uint32), costs.copy()
        for place in range(size):
            _shift(prices, flows, distances, place, size, order[place], size)
        banned[:] = -1
        cost, best, spare, step = 0.0, 0.0, steps, 0
        while step < steps + 20 * size:
            step += 1
            for i in range(size):
                own[i] = prices[i, order[i]]
            change, x, y = np.inf, 0, 0
            for i in range(size):
                a = order[i]
                for j in range(i):
                    b = order[j]
                    delta = prices[i, b] + prices[j, a] - own[i] - own[j]
                    delta += between[0, i, j] * between[1, a, b]
                    if delta < change and (
                        banned[i, b] < step or banned[j, a] < step or cost + delta < best
                    ):
                        change, x, y = delta, i, j
            if change >= 0 or spare < steps:
                spare -= 1
            if spare < 0 or x == y:
                break
            a, b = order[x], order[y]
            banned[x, a] = step + 1 + below(rng, size)
            banned[y, b] = step + 1 + below(rng, size)
            order[x], order[y], cost = b, a, cost + change
            _shift(prices, flows, distances, x, y, b, a)
            if cost < best:
                best = cost
                for i in range(size):
                    genes[row, i] = order[i]


@helper
def _violations(
    rows: Array, reach: Array, excess: Array, weights: Array, way: Array, out: Array
) -> float:
    """The weighted violation now; `out` gets what it would be after each flip."""
    now = 0.0
    out[:] = 0.0
    for i in range(len(rows)):
        if excess[i] + reach[i] > 0:
            row, over, weight = rows[i], excess[i], weights[i]
            now += weight * max(over, 0.0)
            for j in range(len(out)):
                moved = over + way[j] * row[j]
                out[j] += weight * (moved if moved > 0 else 0.0)
    return now


@helper
def _rate(
    change: Array, after: Array, use: Array, way: Array, now: float, thrift: float, out: Array
) -> None:
    """Lower is better: regain feasibility cheaply; else gain most for the resources used.

    `thrift` is the worth of resources that a repair frees beyond those it must.
    """
    for j in range(len(out)):
        delta, relief, spent = change[j] * way[j], now - after[j], use[j] * way[j]
        freed = relief + thrift * (-spent - relief if -spent > relief else 0.0)
        repair = delta / freed if delta > 0 else delta * freed
        spent = spent if spent > after[j] else after[j]
        advance = delta / (spent + 1e-9) if delta < 0 else delta
        out[j] = (repair if relief > 0 else 1e200 * (1 + after[j])) if now > 0 else advance


@helper
def _flip(j: int, way: Array, change: Array, excess: Array, pairs: Array, rows: Array) -> None:
    sign = way[j]
    way[j] = -sign
    for i in range(len(excess)):
        excess[i] += sign * rows[i, j]
    for k in range(len(pairs)):
        change[k] += sign * pairs[j, k]


@kernel
def flips(
    genes: Array, linear: Array, pairs: Array, rows: Array, limits: Array, reach: Array,
    prices: Array, use: Array, steps: int, key: int,
) -> None:  # fmt: skip
    """One-flip tabu search that oscillates across the constraints' edge (Glover and Kochenberger).

    `reach` is each row's largest coefficient, `prices` its weight, and `use` is prices @ rows.
    """
    rng, size = stream(key), genes.shape[1]
    way, after, rating = np.empty(size), np.empty(size), np.empty(size)
    banned = np.empty(size, np.int64)
    for row in range(len(genes)):
        change, excess, weights = linear.copy(), np.empty(len(limits)), prices.copy()
        for i in range(len(limits)):  # either side of rounding, since the formula may take either
            excess[i] = reach[i] * (1e-10 if row % 2 and reach[i] % 1 else -1e-10) - limits[i]
        way[:], banned[:] = 1.0, -1
        for j in range(size):
            if genes[row, j]:
                _flip(j, way, change, excess, pairs, rows)
        cost, best, spare, thrift = 0.0, np.inf, steps, below(rng, 3) / 2
        for step in range(steps + 2 * size):
            now = _violations(rows, reach, excess, weights, way, after)
            _rate(change, after, use, way, now, thrift, rating)
            best = min(best, cost) if step == 0 and now == 0 else best
            pick, lowest, record, j = -1, np.inf, -1, below(rng, size)
            for _ in range(size):
                j = j + 1 if j + 1 < size else 0
                gains = (cost + change[j] * way[j] < best) & (after[j] == 0)
                if gains:
                    best, record = cost + change[j] * way[j], j
                if (rating[j] < lowest) & ((banned[j] < step) | gains):
                    pick, lowest = j, rating[j]
            if record >= 0:
                for k in range(size):
                    genes[row, k] = (way[k] < 0) != (k == record)
            if (best < np.inf and record < 0) or spare < steps:
                spare -= 1
            if spare < 0 or pick < 0:
                break
            if now > 0 and after[pick] >= now:  # stuck outside: the broken rows matter more
                for i in range(len(excess)):
                    weights[i] += prices[i] if excess[i] > 0 else 0.0
            cost += change[pick] * way[pick]
            _flip(pick, way, change, excess, pairs, rows)
            banned[pick] = (
                step + 1 + below(rng, min(size // 2, 10 if len(rows) else 10 + size // 8))
            )
