"""A turn is a chain of methods, each of which begins at the best point of the turn so far."""

import math
from dataclasses import dataclass, field

import numpy as np

from evoconf.algorithms.cmaes import usual_population, usual_sigma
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
_MOST_SLOPES = 20_000  # variables; with more, the default limit ends before one gradient does
_MOST_BOLD = 20  # variables; with more, there are too many directions to tame one by one
FRESH = ("wide", "descents", "crossing")  # these owe nothing to the best point


@dataclass(frozen=True)
class Situation:
    best: Samples
    step: float  # of finite differences
    budget: float
    spent: int

    @property
    def left(self) -> float:
        """A run that goes on beyond its budget has been extended, by who knows how much."""
        return self.budget - self.spent if self.spent < self.budget else math.inf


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
        # While CMA-ES learns a narrow valley it looks as if it had stalled, so one run may finish.
        spared = leads or now.best.violation[0] or (self.kind, self.number) == ("near", 0)
        self.method.rival = math.inf if spared else now.best.cost.item()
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
        """None for a stage that would be a waste."""
        start, size = self.found or now.best, terrain.size
        ahead, fit = start.standing() <= now.best.standing(), bool(start.residuals.size)
        opening = self.kind == "opening"
        by_magnitude = self.kind == "descents" and self.number % 4 in ((0, 1, 2) if fit else (3,))
        slopes = size < min(now.budget / 1.5, _MOST_SLOPES if now.budget == math.inf else math.inf)
        match stage:
            case "draw":
                return Draw(None, by_magnitude)
            case "hop":
                return Draw(now.best, by_magnitude=False)
            case "descent" if slopes:
                bold = opening and size <= _MOST_BOLD
                return Descent.start(terrain, start, now.step, relative=by_magnitude, bold=bold)
            case "polish" if slopes and not self.polished and (ahead or fit or terrain.constrained):
                return Descent.start(terrain, start, now.step, squares=not opening, relaxed=False)
            case "neighbours" if has_neighbours(terrain):
                return Neighbours.of(terrain, start, now.step)
            case "neighbours if ahead" if ahead:
                return self._begin("neighbours", terrain, now, rng)
            case "lines" | "lines if separable" if slopes and now.budget >= 200 * size:
                return (
                    None
                    if terrain.equalities
                    else Lines.through(terrain, start, stage == "lines", rng)
                )
            case "small CMA-ES":
                sigma = 0.1 * 0.03 ** rng.random() if self.number else 0.6 * usual_sigma(size)
                return _adaptation(terrain, now, start.points[0], sigma, _usual(terrain))
            case "large CMA-ES":
                return _large_adaptation(terrain, now, self.number, rng)
            case "differential evolution":
                return _crossing(terrain, now, self.number)
        return None


def _usual(terrain: Terrain) -> int:
    return max(usual_population(terrain.size), terrain.batch)


def _adaptation(
    terrain: Terrain, now: Situation, point: Array, sigma: float, population: int
) -> Method | None:
    if terrain.nominal.all():
        return None
    size, population = terrain.size, min(population, terrain.most_rows)
    strategy = Strategy.around(terrain, point, sigma, population, diagonal=size > MOST_FULL)
    scarce = terrain.thrifty and (now.spent if now.left == math.inf else now.budget) <= 300 * size
    plain = terrain.continuous.all() and not terrain.constrained and not terrain.groups
    if scarce and plain and size <= assisted.MOST_VARIABLES:
        return assisted.Assisted.of(strategy)
    return Adaptation(strategy)


def _large_adaptation(
    terrain: Terrain, now: Situation, number: int, rng: np.random.Generator
) -> Method | None:
    """Each has twice the population of the last, if the budget lets that converge."""
    affordable = max(2 * _usual(terrain), now.left / (15 * terrain.size + 40))
    population = int(min(_usual(terrain) * 4 * 2 ** (number % 8), affordable))
    middle = (terrain.sample(1, rng) + terrain.lower + 0.5) / 2
    middle = np.where(terrain.grouped, terrain.snap(middle), middle)[0]
    return _adaptation(terrain, now, middle, usual_sigma(terrain.size), population)


def _crossing(terrain: Terrain, now: Situation, number: int) -> Method:
    members = max(2 * _usual(terrain), min(8 * terrain.size, 200)) * 2 ** (number % 6)
    members = min(members, terrain.most_rows)
    wanted = members * min(60 + 8 * terrain.size, 400)
    return Crossing(members, int(min(wanted, max(now.left / 3, wanted / 4))))
