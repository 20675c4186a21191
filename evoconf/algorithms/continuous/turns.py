"""A turn is a chain of methods, each of which begins at the best point of the turn so far."""

import math
from dataclasses import dataclass, field

import numpy as np

from evoconf.algorithms.cmaes import usual_population
from evoconf.algorithms.continuous import assisted
from evoconf.algorithms.continuous.descent import Descent
from evoconf.algorithms.continuous.evolution import Adaptation, Crossing
from evoconf.algorithms.continuous.lines import Lines
from evoconf.algorithms.continuous.neighbours import Neighbours, has_neighbours
from evoconf.algorithms.continuous.samples import Method, Samples
from evoconf.algorithms.continuous.starts import Draw
from evoconf.algorithms.continuous.strategy import MOST_FULL, Strategy
from evoconf.algorithms.continuous.terrain import Terrain
from evoconf.core.population import Array
from evoconf.core.state import State

STAGES = {
    "opening": ["descent", "neighbours", "lines if separable", "polish"],
    "near": ["small CMA-ES", "polish"],
    "wide": ["large CMA-ES", "polish", "neighbours"],
    "descents": ["draw", "descent", "neighbours if ahead"],
    "hops": ["hop", "descent", "neighbours"],
    "lines": ["lines", "polish"],
    "crossing": ["differential evolution", "polish", "neighbours"],
}
_MOST_BOLD = 20  # variables; with more, there are too many directions to tame one by one
FRESH = ("wide", "descents", "crossing")  # these owe nothing to the best point


@dataclass(frozen=True)
class Situation:
    best: Samples
    step: float  # of finite differences
    budget: float
    left: float  # of the budget; inf once it is spent, since then the run has been extended


@dataclass
class Turn(State):
    kind: str
    number: int  # among those of its kind
    stages: list[str]
    found: Samples | None = None
    polished: bool = False  # a descent has ended at `found`
    method: Method | None = None
    points: Array | None = None  # the part of the method's batch that is not scored yet
    scored: list[Samples] = field(default_factory=list)

    def waiting(self, terrain: Terrain, now: Situation, rng: np.random.Generator) -> Array:
        """The points to score next; none when the last stage is done."""
        if self.points is not None:
            return self.points
        while self.method is None or self.method.done:
            if not self.stages:
                return np.empty((0, terrain.size))
            self.method = self._begin(self.stages.pop(0), terrain, now, rng)
        leads = self.found is not None and self.found.standing() <= now.best.standing()
        self.method.rival = math.inf if leads or now.best.violation[0] else now.best.cost.item()
        self.points = self.method.ask(terrain, rng)
        return self.points

    def tell(self, terrain: Terrain, part: Samples, rng: np.random.Generator) -> Samples:
        """Take the scores of the first of those points. Returns the best of the turn."""
        assert self.method is not None and self.points is not None
        row = part.order()[:1]
        if self.found is None or part.standing(row[0]) < self.found.standing():
            self.found, self.polished = part.take(row), False
        self.points = self.points[len(part) :]
        self.scored.append(part)
        if not len(self.points):
            self.method.tell(terrain, Samples.join(self.scored), rng)
            self.points, self.scored = None, []
            if isinstance(self.method, Descent):  # these two models may stop short of the bottom
                self.polished = not (self.method.stepper.squares or self.method.stepper.bold)
        return self.found

    def _begin(
        self, stage: str, terrain: Terrain, now: Situation, rng: np.random.Generator
    ) -> Method | None:
        start, size = self.found or now.best, terrain.size
        ahead = start.standing() <= now.best.standing()
        usual = max(usual_population(size), terrain.batch)
        by_magnitude = self.kind == "descents" and self.number % 4 in (
            (0, 1, 2) if start.residuals.size else (3,)
        )
        match stage:
            case "draw":
                return Draw(None, by_magnitude)
            case "hop":
                return Draw(now.best, False)
            case "descent":
                return Descent.start(
                    terrain,
                    start,
                    now.step,
                    relative=by_magnitude,
                    bold=self.kind == "opening" and size <= _MOST_BOLD,
                )
            case "polish" if not self.polished and (
                ahead or terrain.constrained or start.residuals.size
            ):
                return Descent.start(
                    terrain, start, now.step, squares=self.kind != "opening", relaxed=False
                )
            case "neighbours" | "neighbours if ahead" if has_neighbours(terrain) and (
                ahead or stage == "neighbours"
            ):
                return Neighbours.of(terrain, start, now.step)
            case "lines" | "lines if separable" if (
                now.budget >= 200 * size and not terrain.equalities
            ):
                return Lines.through(terrain, start, 70, stage == "lines", rng)
            case "small CMA-ES":
                sigma = 0.1 * 0.03 ** rng.random() if self.number else 0.15
                return _adaptation(terrain, now, start.points[0], sigma, usual)
            case "large CMA-ES":
                affordable = max(2 * usual, now.left / (15 * size + 40))
                population = min(usual * 4 * 2 ** (self.number % 8), affordable)
                middle = (terrain.sample(1, rng) + terrain.lower + 0.5) / 2
                middle = np.where(terrain.grouped, terrain.snap(middle), middle)[0]
                return _adaptation(terrain, now, middle, 0.25, int(population))
            case "differential evolution":
                members = min(
                    max(2 * usual, min(8 * size, 200)) * 2 ** (self.number % 6), terrain.most_rows
                )
                evaluations = members * min(60 + 8 * size, 400)
                return Crossing(
                    members,
                    int(
                        min(
                            evaluations,
                            max(now.left, evaluations)
                            if now.left == math.inf
                            else max(now.left / 3, evaluations / 4),
                        )
                    ),
                )
        return None


def _adaptation(
    terrain: Terrain, now: Situation, point: Array, sigma: float, population: int
) -> Method | None:
    if terrain.nominal.all():
        return None
    population = min(population, terrain.most_rows)

    scarce = terrain.thrifty and (now.budget <= 300 * terrain.size or now.budget == math.inf)
    plain = terrain.continuous.all() and not terrain.constrained and not terrain.groups
    strategy = Strategy.around(terrain, point, sigma, population, terrain.size > MOST_FULL)
    if scarce and plain and terrain.size <= assisted.MOST_VARIABLES:
        return assisted.Assisted.of(strategy)
    return Adaptation(strategy)
