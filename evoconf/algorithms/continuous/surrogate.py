"""Bayesian optimisation, for the first calls of a small budget."""

from dataclasses import dataclass, field

import numpy as np

from evoconf.algorithms.continuous.belief import Belief, features_of
from evoconf.algorithms.continuous.samples import Method, Samples
from evoconf.algorithms.continuous.terrain import Terrain
from evoconf.core.population import Array

_POOL = 300  # points that the models rate at a time


@dataclass
class Surrogate(Method):
    samples: Samples
    evaluations: int  # it is done when it has seen this many
    noisy: bool
    scales: dict[str, Array] = field(default_factory=dict)
    done: bool = False

    def ask(self, terrain: Terrain, rng: np.random.Generator) -> Array:
        if np.isfinite(self.samples.cost).sum() < 3:
            return terrain.repair(terrain.sample(terrain.batch, rng))
        belief = Belief(terrain, self.samples, self.noisy, self.scales)
        around = _scatter(terrain, belief, belief.leaders, 0.5, rng)
        pool = _usable(terrain, np.concatenate([terrain.sample(_POOL // 3, rng), around]))
        for reach in (0.2, 0.05, 0.01, 0.002):
            features = features_of(terrain, pool)
            (means, doubt), safety = belief.cost.predict(features), belief.log_safety(features)
            daring = np.argsort(-belief.promise(means[:, 0], doubt, safety, trusting=False))
            safe = np.argsort(-belief.promise(means[:, 0], doubt, safety, trusting=True))
            seeds = np.concatenate([pool[daring[:6]], pool[safe[:3]], belief.leaders[:1]])
            kept = pool[np.union1d(daring[: _POOL // 4], safe[:5])]
            around = _scatter(terrain, belief, seeds, reach, rng)
            pool = _usable(terrain, np.concatenate([kept, around]))
        return self._choose(terrain, belief, pool)

    def _choose(self, terrain: Terrain, belief: Belief, pool: Array) -> Array:
        """The likeliest best point, then others that each remove the doubt around themselves."""
        features = features_of(terrain, pool)
        seen = {row.tobytes() for row in features_of(terrain, self.samples.points)}
        distinct = {row.tobytes(): i for i, row in enumerate(features)}
        rows = [i for key, i in distinct.items() if self.noisy or key not in seen] or [0]
        pool, features = pool[rows], features[rows]
        means, covariance = belief.cost.predict(features)[0][:, 0], belief.cost.covariance(features)
        safety, noise = belief.log_safety(features), np.exp(belief.cost.scales[-1])
        picks: list[int] = []
        for _ in range(min(terrain.batch, len(pool))):
            doubt = np.maximum(covariance.diagonal(), 1e-14)
            promise = np.nan_to_num(
                belief.promise(means, doubt, safety, trusting=not picks), nan=-1e300
            )
            promise[picks] = -np.inf
            picks.append(pick := int(promise.argmax()))
            covariance = covariance - np.outer(
                covariance[pick], covariance[pick] / (doubt[pick] + noise)
            )
            if belief.best is not None and safety[pick] > np.log(0.5):
                belief.best = min(belief.best, means[pick])
        return pool[picks]

    def tell(self, terrain: Terrain, scored: Samples, rng: np.random.Generator) -> None:
        self.samples = Samples.join([self.samples, scored])
        calls = np.count_nonzero(~self.samples.screened)
        self.done = bool(calls >= self.evaluations or len(self.samples) > 2 * self.evaluations)


def _scatter(
    terrain: Terrain, belief: Belief, seeds: Array, reach: float, rng: np.random.Generator
) -> Array:
    """Points around the seeds, which differ from them in some coordinates."""
    points, scales = seeds[rng.integers(len(seeds), size=_POOL)], belief.cost.scales[:-1]
    lengths = np.exp(scales - scales.mean()).clip(0.3, 3)
    steps = reach * 0.1 ** rng.random((_POOL, 1)) * lengths * rng.standard_normal(points.shape)
    if not terrain.continuous.all():
        hops = rng.random(points.shape) < 0.5 / np.count_nonzero(~terrain.continuous)
        anywhere = terrain.lower + rng.random(points.shape) - points
        next_value = np.sign(steps) * terrain.spacing(seeds[0])
        steps = steps * ~terrain.nominal + hops * np.where(terrain.nominal, anywhere, next_value)
    changed = rng.random(points.shape) < np.maximum(rng.random((_POOL, 1)), 2 / terrain.size)
    return terrain.clip(points + steps * changed)


def _usable(terrain: Terrain, pool: Array) -> Array:
    pool = terrain.snap(terrain.repair(pool))
    allowed = terrain.allowed(pool)
    return pool[allowed] if allowed.any() else pool
