"""How much of the effort each kind of turn is due."""

import math
from dataclasses import dataclass

from evoconf.algorithms.continuous.neighbours import has_neighbours
from evoconf.algorithms.continuous.samples import Samples, Standing, clearly_better
from evoconf.algorithms.continuous.terrain import Terrain
from evoconf.algorithms.continuous.turns import Turn
from evoconf.core.state import State

CLEAR_GAIN = 1e-7
_BEHIND = 0.3  # what is left of the share of a kind that has not matched the best


@dataclass
class Account(State):
    """What one kind of turn has cost and found."""

    turns: int = 0
    effort: float = 0
    best: Standing = (math.inf, math.inf)
    turn: Turn | None = None  # under way
    record: Standing = (math.inf, math.inf)  # the best of all kinds, when that turn began


def queue(
    accounts: dict[str, Account], terrain: Terrain, best: Samples, budget: float
) -> list[str]:
    """The kinds that suit the problem, first the one that has had least of its share."""
    discrete = has_neighbours(terrain)
    structured = terrain.constrained or best.residuals.size  # which only descent can make use of
    shares = {"near": 0.2, "descents": 3 if structured else 0.6, "wide": 1, "lines": 0.08}
    if accounts["opening"].turn:
        shares["opening"] = 3
    if not accounts["near"].turns and not structured:  # a small budget affords just one CMA-ES
        shares["near"] = 20 if terrain.thrifty else 1
    if budget >= (200 if discrete or terrain.constrained else 5000) * terrain.size:
        shares["crossing"] = 0.7 if discrete else 0.4
    if discrete or structured:
        shares["hops"] = 3 if terrain.groups else 1
    for kind in shares:
        judged = accounts[kind].turns >= (4 if kind == "descents" else 1)
        if judged and clearly_better(best.standing(), accounts[kind].best, CLEAR_GAIN):
            shares[kind] *= _BEHIND
        if kind in ("near", "wide", "crossing") and terrain.equalities and not terrain.thrifty:
            shares[kind] /= 10  # each of their points must be repaired, which is slow
    head_start = 10 * terrain.size + 20 * terrain.batch  # so that large shares go first
    return sorted(shares, key=lambda kind: (accounts[kind].effort + head_start) / shares[kind])
