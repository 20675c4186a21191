"""Bayesian optimisation, for the first calls of a small budget."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from evoconf.algorithms.continuous.kriging import Kriging, first_guess
from evoconf.algorithms.continuous.samples import Method, Samples
from evoconf.algorithms.continuous.terrain import Terrain
from evoconf.core.population import Array

_MOST_SAMPLES = 160  # in one model
_MOST_MARGINS = 24
_POOL = 300


def _log_chance(z: Array) -> Array:
    """Near the logarithm of the normal distribution function (Page, 1977)."""
    z = np.clip(z, -1e3, 1e3)
    return -np.logaddexp(0, -1.5976 * z * (1 + 0.04417 * z * z))


def _log_gain(gap: Array, deviation: Array) -> Array:
    """Near the logarithm of the expected improvement, even where that underflows."""
    z = np.clip(gap / deviation, -1e6, 1e6)
    near = np.exp(-z * z / 2) / math.sqrt(2 * math.pi)
    # For z below 0, the tail of the normal distribution by Mills' ratio.
    tail = 1 / (1 + 1.25 * np.abs(z) + z * z)
    return np.log(deviation) + np.where(
        z > 0, np.log(np.abs(z) + near * tail), -z * z / 2 + np.log(tail / math.sqrt(2 * math.pi))
    )


def _features(terrain: Terrain, points: Array) -> tuple[Array, Array]:
    """A column for each ordered coordinate and for each value of a choice, and their owners."""
    owners = np.repeat(
        np.arange(terrain.size), np.where(terrain.nominal, terrain.levels, 1).astype(int)
    )
    values = np.arange(len(owners)) - np.searchsorted(owners, owners)
    chosen = np.rint(points * terrain.width)[:, owners] == values
    features = np.where(terrain.nominal[owners], 0.5 * chosen, (points - terrain.lower)[:, owners])
    return np.where(
        terrain.active(points)[:, owners], features, 0.5 * ~terrain.nominal[owners]
    ), owners


@dataclass
class Surrogate(Method):
    samples: Samples
    evaluations: int  # it is done when it has seen this many
    noisy: bool
    cost_scales: Array | None = None
    margin_scales: Array | None = None
    done: bool = False

    def ask(self, terrain: Terrain, rng: np.random.Generator) -> Array:
        if np.isfinite(self.samples.cost).sum() < 3:
            return terrain.repair(terrain.sample(terrain.batch, rng))
        belief = _Belief(self, terrain)
        pool = np.concatenate(
            [terrain.sample(_POOL // 3, rng), belief.scatter(belief.leaders, 0.5, rng)]
        )
        for reach in (0.2, 0.05, 0.01, 0.002):
            pool = belief.usable(pool)
            promise, safe = belief.promise(pool)
            kept = np.union1d(np.argsort(-promise)[: _POOL // 4], np.argsort(-safe)[:5])
            seeds = pool[np.concatenate([np.argsort(-promise)[:6], np.argsort(-safe)[:3]])]
            pool = np.concatenate(
                [
                    pool[kept],
                    belief.scatter(np.concatenate([seeds, belief.leaders[:1]]), reach, rng),
                ]
            )
        return belief.choose(belief.usable(pool))

    def tell(self, terrain: Terrain, scored: Samples, rng: np.random.Generator) -> None:
        self.samples = Samples.join([self.samples, scored])
        self.done = (
            np.isfinite(self.samples.cost).sum() >= self.evaluations
            or len(self.samples) > 2 * self.evaluations
        )


class _Belief:
    """Models of the cost and the margins, fitted to the samples so far."""

    def __init__(self, search: Surrogate, terrain: Terrain) -> None:
        self._terrain, self._noisy, samples = terrain, search.noisy, search.samples
        self._seen = {row.tobytes() for row in _features(terrain, samples.points)[0] + 0.0}
        samples = samples.take(
            np.flatnonzero(np.isfinite(samples.cost) | np.isinf(samples.violation))
        )
        distances = np.linalg.norm(samples.points - samples.best().points, axis=1)
        samples = samples.take(np.argsort(distances, kind="stable")[:_MOST_SAMPLES])
        features, owners = _features(terrain, samples.points)
        prior, failed = first_guess(terrain.size, search.noisy), np.isinf(samples.cost)

        def fitted(rows: Array, values: Array, scales: Array | None) -> Kriging:
            start, steps = (prior, 20) if scales is None else (scales, 6)
            return Kriging.tuned(features[rows], owners, values[rows], start, prior, steps)

        costs = np.minimum(samples.cost, samples.cost[~failed].max())
        scales = prior if search.cost_scales is None else search.cost_scales
        heights = _warped(costs, lambda values: Kriging(features, owners, values, scales))
        self._cost = fitted(~failed, heights[:, None], search.cost_scales)
        search.cost_scales = self._cost.scales
        self._margins, self._failure = None, None
        known = np.isfinite(samples.margins).all(axis=1) & ~failed
        if known.sum() > 2 and (broken := (samples.margins[known] < 0).sum(axis=0)).any():
            margins = samples.margins[
                :,
                np.argsort(-broken, kind="stable")[: min(np.count_nonzero(broken), _MOST_MARGINS)],
            ]
            margins = np.arcsinh(margins / (np.median(np.abs(margins[known]), axis=0) + 1e-150))
            self._margins = fitted(known, margins, search.margin_scales)
            search.margin_scales = self._margins.scales
        if failed.any():
            self._failure = Kriging(
                features, owners, 1.0 - 2 * failed[:, None], np.append(prior[:-1] - 0.5, -4)
            )
        if search.noisy:
            heights = self._cost.predict(features)[0][:, 0]
        order = np.lexsort((heights, samples.violation))
        self.leaders = samples.points[order[:4]]
        self._best = heights[order[0]] if samples.violation[order[0]] == 0 else None

    def scatter(self, seeds: Array, reach: float, rng: np.random.Generator) -> Array:
        """Points around the seeds, which differ from them in some coordinates."""
        terrain, shape = self._terrain, (_POOL, self._terrain.size)
        points = seeds[rng.integers(len(seeds), size=_POOL)]
        lengths = np.exp(self._cost.scales[:-1] - self._cost.scales[:-1].mean()).clip(0.3, 3)
        steps = reach * 0.1 ** rng.random((_POOL, 1)) * lengths * rng.standard_normal(shape)
        if not terrain.continuous.all():
            hops = rng.random(shape) < 0.5 / np.count_nonzero(~terrain.continuous)
            other = np.where(
                terrain.nominal,
                terrain.lower + rng.random(shape) - points,
                np.sign(steps) * terrain.spacing(seeds[0]),
            )
            steps = steps * ~terrain.nominal + hops * other
        changed = rng.random(shape) < np.maximum(rng.random((_POOL, 1)), 2 / terrain.size)
        return terrain.clip(points + steps * changed)

    def usable(self, pool: Array) -> Array:
        pool = self._terrain.snap(self._terrain.repair(pool))
        allowed = self._terrain.allowed(pool)
        return pool[allowed] if allowed.any() else pool

    def _log_safety(self, features: Array) -> Array:
        """The logarithm of the chance that a point is feasible and does not fail."""
        total = np.zeros(len(features))
        for model in filter(None, (self._margins, self._failure)):
            means, doubt = model.predict(features)
            total += _log_chance(means / (np.sqrt(doubt)[:, None] * model.deviations)).sum(axis=1)
        return total

    def _scores(self, means: Array, doubt: Array, safety: Array) -> tuple[Array, Array]:
        if self._best is None:
            return safety + np.log(doubt) / 4, safety
        deviation = np.sqrt(doubt) * self._cost.deviations
        return _log_gain(self._best - means, deviation) + safety, _log_gain(
            self._best - means, 0.1 * deviation
        ) + 2 * safety

    def promise(self, pool: Array) -> tuple[Array, Array]:
        """How much each point is worth scoring: allowing for the model's doubt, and trusting it."""
        features = _features(self._terrain, pool)[0]
        means, doubt = self._cost.predict(features)
        return self._scores(means[:, 0], doubt, self._log_safety(features))

    def choose(self, pool: Array) -> Array:
        """A batch: each pick removes the doubt around itself, so that the next goes elsewhere."""
        features = _features(self._terrain, pool)[0] + 0.0
        distinct = {row.tobytes(): i for i, row in enumerate(features)}
        rows = [i for key, i in distinct.items() if self._noisy or key not in self._seen] or [0]
        pool, features = pool[rows], features[rows]
        means, covariance = self._cost.predict(features)[0][:, 0], self._cost.covariance(features)
        safety, picks = self._log_safety(features), list[int]()
        for turn in range(min(self._terrain.batch, len(pool))):
            scores = self._scores(means, np.maximum(covariance.diagonal(), 1e-14), safety)[
                turn == 0
            ]
            scores[picks] = -np.inf
            picks.append(pick := int(np.nan_to_num(scores, nan=-1e300).argmax()))
            column = covariance[pick].copy()
            covariance -= np.outer(
                column, column / (abs(column[pick]) + np.exp(self._cost.scales[-1]))
            )
            if self._best is not None and safety[pick] > -0.7:
                self._best = min(self._best, means[pick])
        return pool[picks]


def _warped(costs: Array, model: Callable[[Array], Kriging]) -> Array:
    """The costs, or the logarithm of their height above some floor: whichever is likeliest."""
    heights = costs / 2 - costs.min() / 2
    if not heights.any():
        return heights
    heights = np.minimum(heights / np.median(heights[heights > 0]), 1e100)
    floors = np.array([0.03, 0.2, 1, 5, 1e3])
    warped = np.log(heights[:, None] + floors)
    return warped[:, (np.log(model(warped).deviations) + warped.mean(axis=0)).argmin()]
