"""Decides which method runs next."""

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from evoconf.algorithms.cmaes import usual_population
from evoconf.algorithms.continuous import assisted
from evoconf.algorithms.continuous.descent import FINEST_STEP, Descent
from evoconf.algorithms.continuous.evolution import Adaptation, Crossing
from evoconf.algorithms.continuous.lines import Lines
from evoconf.algorithms.continuous.neighbours import Neighbours, has_neighbours
from evoconf.algorithms.continuous.noise import Averaging
from evoconf.algorithms.continuous.samples import Method, Samples, Standing, clearly_better
from evoconf.algorithms.continuous.starts import Draw
from evoconf.algorithms.continuous.strategy import Strategy
from evoconf.algorithms.continuous.surrogate import Surrogate
from evoconf.algorithms.continuous.terrain import Terrain
from evoconf.core.population import Array
from evoconf.core.state import State

if TYPE_CHECKING:
    from evoconf.algorithms.hybrid import Hybrid

_MOST_FULL = 100  # variables with a full covariance
_BATCH_EFFORT = 4  # what a batch costs besides its points, in batches' worth of them
_NOTHING: Standing = (math.inf, math.inf)


@dataclass
class Account(State):
    """What one kind of turn has cost and found."""

    turns: int = 0
    effort: float = 0
    best: Standing = _NOTHING


@dataclass
class Portfolio(Method):
    """Takes turns of several kinds. A turn is a chain of stages, each a run of one method that
    begins at the best point of the turn so far."""

    best: Samples
    found: Samples | None  # the best of this turn
    stages: list[str]
    step: float = FINEST_STEP
    noisy: bool = False
    kind: str = "opening"
    method: Method | None = None
    accounts: dict[str, Account] = field(default_factory=dict)
    record: Standing = _NOTHING  # when this turn began
    spent: int = 0
    confirmations: int = 0  # turns from fresh points that ended level with the best
    dissent: int = 0  # and those that ended elsewhere

    @staticmethod
    def after(
        design: Samples, terrain: Terrain, settings: "Hybrid", step: float, noisy: bool
    ) -> "Portfolio":
        ample = not settings.budget or settings.budget >= 200 * terrain.size
        stages = ["descend", "neighbours", "lines" if ample else "", "polish", "near", "polish"]
        portfolio = Portfolio(design.best(), design.best(), stages, step, spent=len(design))
        if noisy:
            portfolio.stages, portfolio.noisy = ["average"], True
        smooth_fit = design.residuals.size and terrain.continuous.all() and not noisy
        if len(design) < settings.surrogate and not smooth_fit:
            portfolio.method = Surrogate(design, settings.surrogate, noisy)
        return portfolio

    def prepare(self, terrain: Terrain, settings: "Hybrid", rng: np.random.Generator) -> None:
        """Make sure that a method is ready to be asked."""
        while self.method is None or self.method.done:
            if self.noisy and not terrain.nominal.all():
                self.stages = ["average"]
            if not self.stages:
                self._close_turn()
                self._open_turn(terrain, settings)
            self.method = self._stage(self.stages.pop(0), terrain, settings, rng)

    def ask(self, terrain: Terrain, rng: np.random.Generator) -> Array:
        assert self.method is not None
        return self.method.ask(terrain, rng)

    def tell(self, terrain: Terrain, scored: Samples, rng: np.random.Generator) -> None:
        assert self.method is not None
        self.spent += len(scored)
        overhead = _BATCH_EFFORT * terrain.batch if terrain.batch > 8 else 0
        self._account(self.kind).effort += len(scored) + overhead
        row = scored.order()[:1]
        if self.found is None or scored.standing(row[0]) < self.found.standing():
            self.found = scored.take(row)
            if self.found.standing() < self.best.standing():
                self.best = self.found
        self.method.tell(terrain, scored, rng)
        if self.noisy:  # the best score is mostly luck, and the method's guess comes first
            self.found = scored.take([0])
        elif isinstance(self.method, Draw):
            self.found = self.method.chosen

    def _account(self, kind: str) -> Account:
        return self.accounts.setdefault(kind, Account())

    def _close_turn(self) -> None:
        account = self._account(self.kind)
        account.turns += 1
        if self.found is None:
            return
        found = self.found.standing()
        if self.kind in ("descents", "wide", "crossing") or clearly_better(found, self.record):
            account.best = min(account.best, found)
        if clearly_better(found, self.record, 1e-7):
            self.confirmations = 0
        elif self.kind in ("descents", "wide", "crossing"):
            level = not clearly_better(self.best.standing(), found, 1e-7)
            self.confirmations += level
            self.dissent += not level

    def _open_turn(self, terrain: Terrain, settings: "Hybrid") -> None:
        budget, size = settings.budget or math.inf, terrain.size
        rough = has_neighbours(terrain) or terrain.constrained
        shares = {"wide": 1.0, "descents": 0.6, "near": 0.2, "lines": 0.1}
        if budget >= (200 if rough else 5000) * size:
            shares["crossing"] = 0.7 if rough else 0.4
        if has_neighbours(terrain):
            shares["hops"] = 0.7
        if self.best.residuals.size or terrain.constrained:
            shares["descents"] = 3.0
        opening = self._account("opening").effort

        def claim(kind: str) -> float:
            account = self._account(kind)
            behind = account.turns >= (4 if kind == "descents" else 1) and clearly_better(
                self.best.standing(), account.best, 1e-7
            )
            head_start = 0.1 * opening if kind != "descents" else 0
            return (account.effort + head_start + 20 * account.turns) / (
                shares[kind] * (0.3 if behind else 1)
            )

        self.kind = min(shares, key=claim)
        self.record, self.found = self.best.standing(), None
        self.stages = {
            "wide": ["wide", "polish", "neighbours"],
            "descents": ["draw", "descend", "neighbours if best"],
            "near": ["near", "polish"],
            "lines": ["all lines", "polish"],
            "crossing": ["crossing", "polish", "neighbours"],
            "hops": ["hop", "neighbours"],
        }[self.kind]

    def _stage(
        self, name: str, terrain: Terrain, settings: "Hybrid", rng: np.random.Generator
    ) -> Method | None:
        start, turns = self.found or self.best, self._account(self.kind).turns
        rival = math.inf if self.record[0] else self.record[1]
        leads = not clearly_better(self.best.standing(), start.standing(), 1e-7)
        left = (settings.budget or math.inf) - self.spent
        usual = max(usual_population(terrain.size), terrain.batch)
        match name:
            case "average" if not terrain.nominal.all():
                sigma = 0.1 if isinstance(self.method, Surrogate) else 0.2
                return Averaging.around(terrain, start.points[0], sigma, terrain.size > _MOST_FULL)
            case "draw" | "hop":
                return Draw(
                    self.best if name == "hop" else None, by_magnitude=self._by_magnitude(turns)
                )
            case "descend":
                relative = self.kind == "descents" and self._by_magnitude(turns)
                descent = Descent.start(terrain, start, self.step, relative=relative)
                descent.rival = rival
                return descent
            case "polish" if clearly_better(start.standing(), self._polished, 1e-13) or (
                terrain.constrained and not leads
            ):
                descent = Descent.start(
                    terrain, start, self.step, squares=self.kind != "opening", relaxed=False
                )
                descent.rival = rival
                return descent
            case "neighbours" | "neighbours if best" if has_neighbours(terrain):
                if name == "neighbours" or clearly_better(start.standing(), self.record):
                    return Neighbours.of(terrain, start, self.step)
            case "lines" | "all lines":
                return Lines.through(terrain, start, 70, name == "all lines", rng)
            case "near":
                sigma = 0.15 if self.kind == "opening" else 0.1 * 0.03 ** rng.random()
                return self._adaptation(terrain, settings, start.points[0], sigma, usual, rival)
            case "wide":
                population = int(usual * 4 * 2 ** (turns % 8))
                if left > 0:
                    population = min(population, max(2 * usual, left / (15 * terrain.size + 40)))
                middle = (terrain.sample(1, rng)[0] + terrain.lower + 0.5) / 2
                middle = np.where(terrain.grouped, terrain.snap(middle[None])[0], middle)
                return self._adaptation(terrain, settings, middle, 0.25, int(population), rival)
            case "crossing":
                population = min(
                    max(2 * usual, min(8 * terrain.size, 200)) * 2 ** (turns % 6), terrain.most_rows
                )
                evaluations = population * min(60 + 8 * terrain.size, 400)
                return Crossing(population, int(min(evaluations, max(left, evaluations / 4))))
        return None

    @property
    def _polished(self) -> Standing:
        return self.record

    def _by_magnitude(self, turns: int) -> bool:
        return turns % 2 == 1 if self.best.residuals.size else turns % 4 == 3

    def _adaptation(
        self,
        terrain: Terrain,
        settings: "Hybrid",
        point: Array,
        sigma: float,
        population: int,
        rival: float,
    ) -> Method | None:
        if terrain.nominal.all():
            return None
        population = min(population, terrain.most_rows)
        strategy = Strategy.around(terrain, point, sigma, population, terrain.size > _MOST_FULL)
        thrifty = terrain.batch <= 8 and (settings.budget or 0) <= 300 * terrain.size
        plain = terrain.continuous.all() and not terrain.constrained and not terrain.groups
        if thrifty and plain and terrain.size <= assisted.MOST_VARIABLES:
            return assisted.Assisted.of(strategy, rival)
        return Adaptation(strategy, rival)
