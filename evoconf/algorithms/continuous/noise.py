"""Telling how exact the scores are, and searching when they are noisy."""

import math
from dataclasses import dataclass, field

import numpy as np

from evoconf.algorithms.cmaes import usual_population
from evoconf.algorithms.continuous.samples import Method, Samples
from evoconf.algorithms.continuous.strategy import Strategy
from evoconf.algorithms.continuous.terrain import Terrain
from evoconf.core.population import Array

TWIN_DISTANCE = 1e-13
_CALM_GENERATIONS = 4


def rounding(outputs: list[Array]) -> float:
    """The relative error of outputs that were printed with few digits or held as float32; else 0."""
    digits = 16
    for column in outputs:
        values = np.hstack([np.ravel(row)[:8] for row in column[:16]])
        values = np.unique(np.abs(values[np.isfinite(values) & (values != np.rint(values))]))
        if len(values) > 3:
            written = max(np.format_float_scientific(value).index("e") - 1 for value in values)
            digits = min(digits, written, 7 if (values.astype(np.float32) == values).all() else 16)
    return 10.0**-digits if digits < 13 else 0.0


def scatter(design: Samples, twins: int) -> float:
    """How far the last `twins` costs are from the ones before them, beside the design's own spread."""
    costs = np.sort(design.cost[np.isfinite(design.cost)])
    gaps = np.abs(design.cost[-twins:] - design.cost[-2 * twins : -twins])
    if not len(gaps := gaps[np.isfinite(gaps)]):
        return math.nan
    return float(gaps.max() / (costs[len(costs) // 2] - costs[0] + gaps.max() + 1e-300))


@dataclass
class Averaging(Method):
    """CMA-ES whose population grows whenever noise hides its progress.

    The first point of each batch is its best guess: the mean, averaged since it last gained.
    """

    strategy: Strategy
    means: list[Array] = field(default_factory=list)
    levels: list[float] = field(default_factory=list)  # each generation's median cost
    done: bool = False

    @staticmethod
    def around(terrain: Terrain, point: Array, sigma: float, diagonal: bool) -> "Averaging":
        population = 4 * math.ceil(usual_population(terrain.size) / 3) - 1
        return Averaging(Strategy.around(terrain, point, sigma, population, diagonal))

    def ask(self, terrain: Terrain, rng: np.random.Generator) -> Array:
        strategy = self.strategy
        self.means.append(strategy.gaussian.mean)
        recent = np.mean(self.means[-1 - len(self.means) // 5 :], axis=0)
        self.means = self.means[-200:]
        guess = strategy.centre(terrain, recent)
        return terrain.repair(np.concatenate([guess, strategy.draw(terrain, rng)]))

    def tell(self, terrain: Terrain, scored: Samples, rng: np.random.Generator) -> None:
        strategy, drawn = self.strategy, scored.take(slice(1, None))
        strategy.learn(terrain, drawn.cost, drawn.violation)
        self.done = strategy.collapsed()
        self.levels.append(float(np.sort(drawn.cost)[len(drawn) // 2]))
        span = _CALM_GENERATIONS + terrain.size // 3
        if len(self.levels) < 2 * span:
            return
        before, after = self.levels[-2 * span : -span], self.levels[-span:]
        if (
            not np.mean(before) - np.mean(after)
            > np.std(np.diff(self.levels[-2 * span :])) / span**0.5
        ):
            strategy.population = min(strategy.population * 3 // 2, terrain.most_rows, 4095)
            self.levels = self.levels[-span:]
