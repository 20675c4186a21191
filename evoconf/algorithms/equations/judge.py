"""Weighs accuracy against size on the real target, and keeps the formulas worth showing."""

import math
from dataclasses import dataclass, replace

import numpy as np

from evoconf.algorithms.equations.explorer import Language
from evoconf.algorithms.equations.pool import LINEAR_TERM, complexities
from evoconf.algorithms.equations.tidying import cleared, normalised, snapped
from evoconf.algorithms.equations.views import WAVES
from evoconf.core.population import Array
from evoconf.core.state import State
from evoconf.kernels import tree_codes as codes
from evoconf.trees.algebra import Sum, is_linear
from evoconf.trees.expression import Node, to_genes
from evoconf.trees.fitting import Sample, Survey
from evoconf.trees.rows import Rows
from evoconf.trees.tape import Reading, to_tape

_MOST_EVIDENCE = 1000  # rows; more would pay for detail that nobody wants to read
_PER_WAVE = 1.5  # a frequency is picked from many, and some one of them always fits the noise
_PROBES = 1024


@dataclass
class Equation(State):
    tape: Array
    size: int  # nodes of its tree
    cost: float
    loss: float
    length: float  # of describing the formula and then its errors: the shortest wins
    tidy: bool = False


class Judge:
    def __init__(self, rows: Rows, table: Rows, language: Language, depth: int) -> None:
        """`rows` are those of the `table` that formulas are fitted to."""
        self._table = table if len(table) > len(rows) else None
        self.sample, self.language, self.depth = rows.sample(), language, depth
        self._probes = _between(rows)
        low, high = rows.target.min(), rows.target.max()
        self._plausible = low - (high - low), high + (high - low)

    def tree(self, equation: Equation) -> Node:
        return self.language.vocabulary.spell(normalised(Reading(equation.tape).model))

    def admit(self, front: list[Equation], models: list[Sum]) -> list[Equation]:
        """The front with these models on it if they deserve that, the winner first."""
        for model in models:
            survey = self.sample.survey(to_tape(model), 12, 1e-3)
            if survey.loss < 1e-10:
                survey = self.sample.survey(survey.tape, 100)
            if survey.loss < np.inf and (equation := self._assess(survey, front)):
                front = _unbeaten([*front, equation])
        if front and not front[0].tidy:
            front = _unbeaten([self.tidied(front[0]), *front[1:]])
        return front

    def tidied(self, equation: Equation) -> Equation:
        if equation.tidy:
            return equation
        survey = snapped(self.sample, normalised(Reading(equation.tape).model))
        # Rounded constants were fitted all the same, so the description is no shorter.
        loss = max(survey.loss, self.sample.exact)
        tidy = Equation(survey.tape, equation.size, equation.cost, loss, equation.length, True)
        tree = self.tree(tidy)
        if tree.size <= equation.size and tree.depth <= self.depth and loss < 2 * equation.loss:
            tidy.size = tree.size
            return tidy
        return replace(equation, tidy=True)

    def _assess(self, survey: Survey, front: list[Equation]) -> Equation | None:
        model, loss = Reading(survey.tape).model, max(survey.loss, self.sample.exact)
        cost = complexities(survey.tape, np.array([0, len(survey.tape)])).item()
        equation = Equation(survey.tape, 0, cost, loss, 0.0)
        if loss <= self.sample.exact:
            survey = snapped(self.sample, normalised(cleared(model)))
            equation.tape, equation.tidy = survey.tape, True
            equation.length = self.sample.count * math.log(loss) + _clutter(self.tree(equation))
        else:
            equation.length = self._length(survey, model, cost)
        tree = self.tree(equation)
        equation.size = tree.size
        allowed = equation.size <= self.language.nodes and tree.depth <= self.depth
        if not allowed or not any(one is equation for one in _unbeaten([*front, equation])):
            return None
        sound = loss < 1e-6 or self._behaves(equation.tape)
        return equation if sound and self._holds_throughout(tree, loss) else None

    def _holds_throughout(self, tree: Node, loss: float) -> bool:
        """Whether the rows that were not fitted bear the formula out."""
        if self._table is None:
            return True
        mse = self._table.errors(to_genes([tree], tree.size))[0, 1]
        return bool(
            np.isfinite(mse) if tree.size == 1 else mse <= 1e4 * loss * self._table.variance
        )

    def _length(self, survey: Survey, model: Sum, cost: float) -> float:
        """Errors are those of leaving each row out, so a part that serves one row earns nothing."""
        leverage = np.minimum((survey.basis**2).sum(axis=0), 0.95)
        loss = max(float(((survey.residuals / (1 - leverage)) ** 2).sum()), self.sample.exact)
        rows = min(self.sample.count, _MOST_EVIDENCE)
        errors = max(rows - len(survey.basis), 1) / 2 * math.log(loss)
        # A search tries countless intricate forms, but there are few ways to pick linear terms.
        linear, inputs = sum(map(is_linear, model)), len(self.sample.inputs)
        waves = np.isin(survey.tape[:, codes.CODE], list(WAVES)).sum()
        intricacy = cost - LINEAR_TERM * linear + _PER_WAVE * waves
        picking = math.log(math.comb(inputs, min(linear, inputs)))
        return errors + picking + intricacy * max(2.5, 0.7 * math.log(rows))

    def _behaves(self, tape: Array) -> bool:
        """Whether it is free of poles and gaps near the rows, where new rows are likely to fall."""
        values = self._probes.survey(tape).values[0]
        return bool(self._plausible[0] <= values.min() and values.max() <= self._plausible[1])


def _clutter(tree: Node) -> float:
    """Nodes, and a third for each digit of a constant, up to nine."""
    numbers = [abs(node.value) for node in tree.walk() if node.code == codes.CONSTANT]
    return tree.size + sum(len(f"{n:.8e}".partition("e")[0].rstrip("0")) - 1 for n in numbers) / 3


def _between(rows: Rows) -> Sample:
    """Points on the lines through pairs of rows, within the range of every input."""
    rng = np.random.default_rng(0)
    one, other = (rows.inputs[:, rng.integers(len(rows), size=_PROBES)] for _ in range(2))
    points = one + rng.uniform(-0.2, 0.5, _PROBES) * (other - one)
    low, high = rows.inputs.min(axis=1, keepdims=True), rows.inputs.max(axis=1, keepdims=True)
    return Sample(points.clip(low, high), np.ones(_PROBES), np.ones(_PROBES))


def _unbeaten(equations: list[Equation]) -> list[Equation]:
    """The winner, then by size those that are more accurate than every smaller one."""
    winner = min(equations, key=lambda one: (one.length, one.size))
    kept, least = [winner], math.inf
    for equation in sorted(equations, key=lambda one: (one.size, one.loss)):
        if equation.loss < least * (1 - 1e-4):
            least = equation.loss
            if equation is not winner:
                kept.append(equation)
    return kept
