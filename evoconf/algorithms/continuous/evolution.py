"""CMA-ES and differential evolution as methods of a hybrid search."""

import math
from dataclasses import dataclass

import numpy as np

from evoconf.algorithms.continuous.differential import Differential
from evoconf.algorithms.continuous.samples import Method, Samples
from evoconf.algorithms.continuous.strategy import Strategy
from evoconf.algorithms.continuous.terrain import Terrain
from evoconf.core.population import Array


@dataclass
class Adaptation(Method):
    strategy: Strategy
    rival: float = math.inf
    done: bool = False

    def ask(self, terrain: Terrain, rng: np.random.Generator) -> Array:
        return terrain.repair(self.strategy.draw(terrain, rng))

    def tell(self, terrain: Terrain, scored: Samples, rng: np.random.Generator) -> None:
        self.strategy.learn(terrain, scored.cost, scored.violation, self.rival)
        self.done = self.strategy.done


@dataclass
class Crossing(Method):
    """Differential evolution whose population shrinks evenly over a number of evaluations."""

    population: int
    evaluations: int
    members: Differential | None = None
    spent: int = 0
    done: bool = False

    def ask(self, terrain: Terrain, rng: np.random.Generator) -> Array:
        if self.members is None:
            return terrain.repair(terrain.sample(self.population, rng))
        return terrain.repair(self.members.trials(terrain, rng))

    def tell(self, terrain: Terrain, scored: Samples, rng: np.random.Generator) -> None:
        self.spent += len(scored)
        if self.members is None:
            self.members = Differential.of(scored.points, scored.cost, scored.violation)
            return
        members, fewest = self.members, max(6, terrain.batch)
        members.select(scored.points, scored.cost, scored.violation, rng)
        left = max(0, 1 - self.spent / self.evaluations)
        if (size := round(fewest + left * (self.population - fewest))) < len(scored):
            members.shrink(size)
        level = np.ptp(members.cost) <= 1e-10 * abs(members.cost[0]) and not np.ptp(
            members.violation
        )
        self.done = bool(level or not left)
