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
        self.sample, self.language, self.depth = rows.sample(), language, depth
        self._table, self._probes = table, _between(rows)
        low, high = rows.target.min(), rows.target.max()
        self._plausible = low - (high - low), high + (high - low)

    def tree(self, equation: Equation) -> Node:
        return self.language.vocabulary.spell(Reading(equation.tape).model)

    def admit(self, front: list[Equation], models: list[Sum]) -> list[Equation]:
        """The front with these models on it if they deserve that, the winner first and tidy."""
        for model in models:
            survey = self.sample.survey(to_tape(model), 12, 1e-3)
            if survey.loss < 1e-10:
                survey = self.sample.survey(survey.tape, 100)
            if not survey.loss < np.inf:
                continue
            equation = self._assess(survey)
            extended = _unbeaten([*front, equation])
            if any(one is equation for one in extended) and self._is_sound(equation):
                front = extended
        return _unbeaten([self.tidied(front[0]), *front[1:]]) if front else []

    def tidied(self, equation: Equation) -> Equation:
        """Rounded constants were fitted all the same, so the description stays as long."""
        if not equation.tidy:
            model = Reading(equation.tape).model
            for form in (cleared(model), model):
                survey = snapped(self.sample, normalised(form))
                loss = max(survey.loss, self.sample.exact)
                tidy = replace(equation, tape=survey.tape, loss=loss, tidy=True)
                if loss <= equation.loss * (1 if equation.loss <= self.sample.exact else 1.1):
                    tidy.size = self.tree(tidy).size
                    if tidy.size <= equation.size + 1 and self._is_sound(tidy):
                        return tidy
        return replace(equation, tidy=True)

    def _assess(self, survey: Survey) -> Equation:
        model, loss = Reading(survey.tape).model, max(survey.loss, self.sample.exact)
        equation = Equation(to_tape(normalised(model)), 0, _cost(survey.tape), loss, 0.0)
        equation.size = self.tree(equation).size
        if loss > self.sample.exact:
            return replace(equation, length=self._length(survey, model, equation.cost))
        equation = self.tidied(equation)
        length = self.sample.count * math.log(loss) + _clutter(self.tree(equation))
        return replace(equation, cost=_cost(equation.tape), length=length)

    def _is_sound(self, equation: Equation) -> bool:
        """Whether the tree itself keeps the limits, and is borne out by every row of the table."""
        tree = self.tree(equation)
        if equation.size > self.language.nodes or tree.depth > self.depth:
            return False
        if equation.loss > 1e-6 and not self._behaves(equation.tape):
            return False
        mse = self._table.errors(to_genes([tree], equation.size))[0, 1]
        slack = 1.5 if len(self._table) == self.sample.count else 100
        return bool(
            mse <= slack * equation.loss * self.sample.variance
            or (equation.size == 1 and mse < np.inf)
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
        level = any(not term.factors for term in model)
        intricacy = cost - LINEAR_TERM * linear - level + _PER_WAVE * waves
        picking = math.log(math.comb(inputs, min(linear, inputs))) + 2 * (linear > 0)
        # With few rows to spare, chance fits get likely; this is the correction that AICc makes.
        scarcity = rows / max(rows - len(survey.basis) - 2, 0.5)
        return errors + picking + intricacy * scarcity * max(1.5, 0.7 * math.log(rows))

    def _behaves(self, tape: Array) -> bool:
        """Whether it is free of poles and gaps near the rows, where new rows are likely to fall."""
        values = self._probes.survey(tape).values[0]
        return bool(self._plausible[0] <= values.min() and values.max() <= self._plausible[1])


def _cost(tape: Array) -> float:
    return complexities(tape, np.array([0, len(tape)])).item()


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
