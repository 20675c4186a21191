"""Points to begin from."""

from dataclasses import dataclass

import numpy as np

from evoconf.algorithms.continuous.samples import Method, Samples
from evoconf.algorithms.continuous.terrain import Terrain
from evoconf.core.population import Array

_DECADES = 10


def design(terrain: Terrain, count: int, rng: np.random.Generator) -> Array:
    """The middle of the box, then a Latin hypercube."""
    strata = rng.permuted(np.tile(np.arange(count)[:, None], terrain.size), axis=0)
    points = terrain.lower + (strata + rng.random(strata.shape)) / count
    points[0] = np.where(terrain.nominal, points[0], terrain.lower + 0.5)
    if terrain.groups:
        points[1:, terrain.grouped] = terrain.sample(count, rng)[1:, terrain.grouped]
    return terrain.repair(points)


@dataclass
class Draw(Method):
    """A batch of random points, for the next method to begin at the best of."""

    around: Samples | None  # if given, only a few of its coordinates are drawn afresh
    by_magnitude: bool  # a range that nearly reaches 0 may be a guess, too wide by decades
    done: bool = False

    def ask(self, terrain: Terrain, rng: np.random.Generator) -> Array:
        # The best of many favours broad valleys, so at times it is the best of very few.
        count = min(
            terrain.most_rows,
            terrain.batch * 4 if self.by_magnitude else int(rng.choice([2, terrain.batch])),
        )
        points = terrain.sample(1 + terrain.batch // 16 if self.around else count, rng)
        if self.around:
            changed = rng.random(points.shape) < rng.uniform(1, 4) / max(6, terrain.size)
            changed[:, rng.integers(terrain.size)] = True
            points = np.where(changed, points, self.around.points)
        elif self.by_magnitude:
            nearest = terrain.clip(np.zeros(terrain.size))
            wide = (np.abs(nearest) < 0.01) & ~terrain.log & ~terrain.nominal & ~terrain.grouped
            shrink = 0.1 ** (_DECADES ** rng.random() * rng.random(points.shape))
            points = np.where(wide, nearest + (points - nearest) * shrink, points)
        return terrain.repair(points)

    def tell(self, terrain: Terrain, scored: Samples, rng: np.random.Generator) -> None:
        self.done = True
