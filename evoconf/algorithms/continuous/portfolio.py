"""Shares the effort between kinds of turn, in favour of those that keep up with the best."""

import math
from dataclasses import dataclass, field

import numpy as np

from evoconf.algorithms.continuous.descent import Descent
from evoconf.algorithms.continuous.neighbours import Neighbours, has_neighbours
from evoconf.algorithms.continuous.repair import facing_pairs
from evoconf.algorithms.continuous.samples import Samples, Standing, clearly_better
from evoconf.algorithms.continuous.surrogate import Surrogate
from evoconf.algorithms.continuous.terrain import Terrain
from evoconf.algorithms.continuous.turns import FRESH, STAGES, Situation, Turn
from evoconf.core.population import Array
from evoconf.core.state import State

CLEAR_GAIN = 1e-7
_BATCH_EFFORT = 4  # when time is what counts, a batch costs as much as this many more of points
_SLICE = 20  # batches, after which a long run must wait for the other kinds
_TURN_EFFORT = 20  # so that turns with nothing to do cannot take over


def _has_thin_band(design: Samples) -> bool:
    """Whether two margins leave hardly any room between them, as those of an equality do."""
    margins = design.margins[np.isfinite(design.margins).all(axis=1)]
    if len(margins) < 3:
        return False
    pairs = margins[:, facing_pairs((margins[1:] - margins[0]).T)]
    return bool((pairs[0].sum(axis=1) < 1e-3 * np.ptp(pairs[..., 0], axis=0)).any())


@dataclass
class Account(State):
    """What one kind of turn has cost and found."""

    turns: int = 0
    effort: float = 0
    best: Standing = (math.inf, math.inf)
    turn: Turn | None = None  # under way
    record: Standing = (math.inf, math.inf)  # the best of all kinds, when that turn began


@dataclass
class Portfolio(State):
    best: Samples
    budget: float
    step: float  # of finite differences
    spent: int
    accounts: dict[str, Account]
    kind: str = "opening"
    asked: dict[str, int] = field(default_factory=dict)  # each kind's part of the batch
    batches: int = 0  # since the kind was chosen
    agreeing: int = 0  # fresh turns that ended at the best point
    dissenting: int = 0

    @staticmethod
    def after(
        design: Samples, terrain: Terrain, budget: float, surrogate: int, step: float
    ) -> "Portfolio":
        opening = Turn("opening", 0, list(STAGES["opening"]), design.best())
        if design.residuals.size and terrain.continuous.all():
            surrogate = min(surrogate, 4 * terrain.size + 8)  # residuals tell a descent far more
        if not terrain.equalities and _has_thin_band(design):
            surrogate = 0  # only Newton's method will meet it
        if len(design) < surrogate:
            opening.method = Surrogate(design, surrogate, noisy=False)
        accounts = {kind: Account() for kind in STAGES} | {"opening": Account(turn=opening)}
        return Portfolio(design.best(), budget, step, len(design), accounts)

    @property
    def measuring(self) -> bool:
        """Whether the batch is one of finite differences, and so all but one point."""
        turn = self.accounts[self.kind].turn
        method = turn.method if turn else None
        method = method.descent if isinstance(method, Neighbours) else method
        return isinstance(method, Descent) and method.slopes is not None

    @property
    def unanimous(self) -> bool:
        tried_wide = self.accounts["wide"].effort > 0
        needed = 10 if self.best.points.size <= 30 else 4  # with more variables, each takes long
        return tried_wide and self.agreeing >= needed + 4 * self.dissenting

    def ask(self, terrain: Terrain, rng: np.random.Generator) -> Array:
        """The batch of one turn. Places that would leave workers idle go to the next in line."""
        if self.batches >= _SLICE and self.kind != "opening":
            self._choose(terrain)
        while not len(points := self._waiting(self.kind, terrain, rng)):
            self._choose(terrain)
        self.asked = {self.kind: len(points)}
        if terrain.parallel and len(points) % terrain.batch:
            for kind in self._queue(terrain):
                if kind != self.kind and (spare := -len(points) % terrain.batch):
                    extra = self._waiting(kind, terrain, rng)[:spare]
                    points, self.asked[kind] = np.concatenate([points, extra]), len(extra)
        return points

    def _waiting(self, kind: str, terrain: Terrain, rng: np.random.Generator) -> Array:
        """The points that a kind's turn wants scored; none if the turn has just ended."""
        account = self.accounts[kind]
        if account.turn is None:
            account.turn = Turn(kind, account.turns, list(STAGES[kind]))
            account.record = self.best.standing()

        points = account.turn.waiting(
            terrain, Situation(self.best, self.step, self.budget, self.spent), rng
        )
        if not len(points):
            self._close(account, account.turn)
        return points

    def tell(self, terrain: Terrain, scored: Samples, rng: np.random.Generator) -> None:
        screened = np.isinf(scored.cost) & np.isfinite(scored.violation)
        self.spent += int(np.count_nonzero(~screened))
        self.batches, start = self.batches + 1, 0
        self.accounts[self.kind].effort += 0 if terrain.thrifty else _BATCH_EFFORT * terrain.batch
        for kind, count in self.asked.items():
            account = self.accounts[kind]
            if not count or account.turn is None:
                continue
            part = scored if count == len(scored) else scored.take(slice(start, start + count))
            account.effort, start = account.effort + count, start + count
            found = account.turn.tell(terrain, part, rng)
            if found.standing() < self.best.standing():
                if clearly_better(found.standing(), self.best.standing(), CLEAR_GAIN):
                    self.agreeing = 0
                self.best = found

    def _close(self, account: Account, turn: Turn) -> None:
        account.turn, account.turns = None, account.turns + 1
        account.effort += _TURN_EFFORT
        if (found := turn.found) is None:
            return
        if turn.kind in FRESH or clearly_better(found.standing(), account.record, CLEAR_GAIN):
            account.best = min(account.best, found.standing())
        if turn.kind in FRESH:
            # By place, since equal costs in different places may be a plateau far from the optimum.
            if np.abs(found.points - self.best.points).max() < 1e-3 and not found.violation[0]:
                self.agreeing += 1
            else:
                self.dissenting += 1

    def _choose(self, terrain: Terrain) -> None:
        self.kind, self.batches = self._queue(terrain)[0], 0

    def _queue(self, terrain: Terrain) -> list[str]:
        """The kinds, first the one that has had least of its share."""
        shares = self._shares(terrain)
        for kind in shares:
            account = self.accounts[kind]
            judged = account.turns >= (4 if kind == "descents" else 1)
            if judged and clearly_better(self.best.standing(), account.best, CLEAR_GAIN):
                shares[kind] *= 0.3
        head_start = 10 * terrain.size + 20 * terrain.batch
        return sorted(
            shares, key=lambda kind: (self.accounts[kind].effort + head_start) / shares[kind]
        )

    def _shares(self, terrain: Terrain) -> dict[str, float]:
        each = self.budget / terrain.size
        structured = terrain.constrained or self.best.residuals.size
        shares = {"near": 0.2, "descents": 3 if structured else 0.6, "wide": 1, "lines": 0.08}
        if not self.accounts["near"].turns and not structured:
            shares["near"] = 20 if terrain.thrifty else 1
        if each >= (200 if has_neighbours(terrain) or terrain.constrained else 5000):
            shares["crossing"] = 0.7 if has_neighbours(terrain) else 0.4
        if has_neighbours(terrain) or structured:
            shares["hops"] = 3 if terrain.groups else 1
        if terrain.equalities and not terrain.thrifty:  # each point must be repaired, which is slow
            shares |= {
                kind: shares[kind] / 10 for kind in ("near", "wide", "crossing") if kind in shares
            }
        return shares
