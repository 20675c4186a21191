"""The formulas that score a batch, run together as one program."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from evoconf.core.population import Array, Shape
from evoconf.formula.graph import Node, anywhere, either
from evoconf.formula.program import Program
from evoconf.problem.constraints import Constraint
from evoconf.problem.goals import Goals, Objective

# Picks a value that a search wants with every score, such as residuals or margins.
Probe = Callable[[Goals], Node]


@dataclass
class Measured:
    costs: Array  # (n, objectives)
    shortfalls: Array  # (n, constraints), unscaled
    faulty: Array | None  # (n,) bool
    probes: dict[str, Array]


class Stage:
    def __init__(
        self,
        objectives: Sequence[Objective],
        constraints: Sequence[Constraint],
        probes: Mapping[str, Node],
        guarded: Sequence[Node] = (),
    ) -> None:
        self._signs = [objective.sign for objective in objectives]
        self._constraints, self._probes = len(constraints), list(probes)
        values = [objective.node for objective in objectives]
        checked = [*values, *(constraint.node for constraint in constraints), *guarded]
        fault = either(anywhere(node.fault) for node in checked)
        self.fault_cause = " or ".join(sorted(fault.detail)) if fault else ""
        shortfalls = [constraint.shortfall for constraint in constraints]
        self._program = Program([*values, *shortfalls, *probes.values(), *filter(None, [fault])])

    def __call__(self, sources: Mapping[str, Array], count: int) -> Measured:
        results = iter(self._program(sources, count))
        costs, shortfalls = (
            np.empty((count, len(self._signs))),
            np.empty((count, self._constraints)),
        )
        for column, sign in enumerate(self._signs):
            np.multiply(next(results).ravel(), float(sign), out=costs[:, column])
        for column in range(self._constraints):
            shortfalls[:, column] = next(results)
        probes = {name: next(results) for name in self._probes}
        return Measured(costs, shortfalls, next(results, None), probes)


def by_shape(
    outputs: Mapping[str, Array], rows: Array
) -> Iterator[tuple[tuple[Shape, ...], Array, dict[str, Array]]]:
    """Split `rows` into groups whose outputs have the same shapes: (shapes, rows, outputs)."""
    if not len(rows):
        return
    if all(column.dtype != object for column in outputs.values()):
        shapes = tuple(column.shape[1:] for column in outputs.values())
        yield shapes, rows, {name: column[rows] for name, column in outputs.items()}
        return
    groups: dict[tuple[Shape, ...], list[int]] = {}
    for row in rows.tolist():
        groups.setdefault(tuple(np.shape(c[row]) for c in outputs.values()), []).append(row)
    for shapes, members in groups.items():
        dense = {name: np.array(list(column[members]), float) for name, column in outputs.items()}
        yield shapes, np.array(members), dense
