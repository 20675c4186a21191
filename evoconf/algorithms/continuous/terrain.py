"""What the methods of a hybrid search know of a problem."""

from functools import cached_property
from typing import Any

import numpy as np

from evoconf.algorithms.continuous import structure
from evoconf.algorithms.continuous.samples import Samples
from evoconf.algorithms.continuous.space import Space
from evoconf.core.population import Array, Population
from evoconf.formula.graph import walk
from evoconf.formula.program import Program
from evoconf.problem.problem import Problem
from evoconf.problem.stage import Probe

# Not identifiers, so no output can have these names.
MARGINS, RESIDUALS = "smooth margins", "least-squares residuals"

_REPAIR_STEP = 1e-7
_REPAIR_ROUNDS = 12


class Terrain(Space):
    def __init__(self, problem: Problem, batch: int) -> None:
        super().__init__(problem.genome)
        self.batch = batch  # the fewest points worth asking for at once
        goals = problem.goals
        self.constrained = bool(goals.constraints)
        self.probes: dict[str, Probe] = {}
        if self.constrained:
            self.probes[MARGINS] = lambda shaped: structure.margins(shaped.constraints)
        if goals.objectives[0].node.pending or structure.residuals(goals).size:
            self.probes[RESIDUALS] = structure.residuals
        carried = [probe(goals).size for probe in self.probes.values() if not problem.runner]
        self.most_rows = max(16, self.most_rows * self.size // (self.size + sum(carried)))
        self._known = [one for one in goals.constraints if not one.node.pending]
        # With an evaluator, a point that breaks one of these is not scored at all.
        self.screened = bool(problem.runner and self._known)
        equality = any(node.op == "eq" for one in self._known for node in walk([one.node]))
        self._movable = np.flatnonzero(self.continuous)
        self._repairs = (self.screened or equality) and 0 < len(self._movable) <= 500

    def samples(self, scored: Population, widths: dict[str, int]) -> Samples:
        """`widths` remembers each probe's length; a row of another length counts as unknown."""
        probed = [_dense(scored, name, widths) for name in (MARGINS, RESIDUALS)]
        return Samples(self.points(scored.genes), scored.cost.copy(), scored.violation, *probed)

    @cached_property
    def _program(self) -> Program:
        return Program([structure.margins(self._known)])

    def known_margins(self, points: Array) -> Array:
        """Of the constraints that need no evaluator."""
        return self._program(self.genes(points), len(points))[0]

    def allowed(self, points: Array) -> Array:
        """(k,): false for a point that would not reach the evaluator."""
        if not self.screened:
            return np.ones(len(points), bool)
        return (self.known_margins(points) >= 0).all(axis=1)

    def repair(self, points: Array, room: float = 1e-9) -> Array:
        """Move points to `room` inside the constraints that need no evaluator, by Newton's method.

        Chance alone never meets an equality, and a screened point would teach nothing.
        """
        if not self._repairs:
            return points
        points = self.clip(points)
        chunk = max(1, self.most_rows // len(self._movable))
        for start in range(0, len(points), chunk):
            rows = np.arange(start, min(start + chunk, len(points)))
            for _ in range(_REPAIR_ROUNDS):
                margins = self.known_margins(points[rows])
                broken = (margins < 0).any(axis=1) & np.isfinite(margins).all(axis=1)
                if not len(rows := rows[broken]):
                    break
                points[rows] = self._newton_step(points[rows], margins[broken], room)
        return points

    def _newton_step(self, points: Array, margins: Array, room: float) -> Array:
        free, size = self._movable, len(self._movable)
        points = self.snap(points) if self.groups else points
        at_top = points[:, free] + _REPAIR_STEP > self.upper[free]
        nudge = np.where(at_top, -_REPAIR_STEP, _REPAIR_STEP)
        nudged = np.repeat(points[:, None], size, axis=1)
        nudged[:, np.arange(size), free] += nudge
        beside = self.known_margins(nudged.reshape(-1, self.size)).reshape(len(points), size, -1)
        slopes = np.nan_to_num((beside - margins[:, None]) / nudge[..., None], posinf=0, neginf=0)
        norms = np.maximum(np.linalg.norm(slopes, axis=1), 1e-300)
        # The two margins of an equality face each other: aim no deeper than they allow.
        distance, slopes = margins / norms, slopes / norms[:, None]
        wanted = (distance < room) & (norms > 1e-300)
        lack = np.where(wanted, room - distance, 0)
        push = np.einsum("knm,km->kn", slopes, lack)
        stuck = np.where(push > 0, at_top, points[:, free] <= self.lower[free])
        slopes = slopes * wanted[:, None] * ~stuck[..., None]
        gram = slopes @ slopes.transpose(0, 2, 1) + 1e-9 * np.eye(size)
        points[:, free] += np.linalg.solve(gram, slopes @ lack[..., None])[..., 0]
        return self.clip(points)


def _dense(scored: Population, name: str, widths: dict[str, int]) -> Array:
    column: Any = scored.values.get(name)
    if column is None:
        return np.empty((len(scored), 0))
    if name not in widths:
        widths[name] = next((len(row) for row in column if np.ndim(row)), 0)
    if column.shape[1:] == (widths[name],):
        return np.ascontiguousarray(column, float)
    dense = np.full((len(scored), widths[name]), np.nan)
    for i, row in enumerate(column):
        if np.shape(row) == (widths[name],):
            dense[i] = row
    return dense
