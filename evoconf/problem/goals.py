"""The recipe's defines, objectives and constraints: as written, and compiled."""

from collections.abc import Mapping
from dataclasses import dataclass

from evoconf.core.errors import KeyPath, RecipeError
from evoconf.core.findings import Findings
from evoconf.core.population import Shape
from evoconf.formula.graph import BROKEN, Node, describe, source
from evoconf.formula.handles import Symbol
from evoconf.formula.scope import Formula, Scope
from evoconf.problem.constraints import Constraint


@dataclass(frozen=True)
class Written:
    """A formula, with its name and its place in the recipe."""

    name: str
    formula: Formula
    path: KeyPath
    sign: float = 1  # of an objective: -1 when it is maximised
    tolerance: float | None = None  # of a constraint


@dataclass(frozen=True)
class Objective:
    name: str
    node: Node
    sign: float  # cost = sign * value


@dataclass(frozen=True)
class Goals:
    objectives: list[Objective]
    constraints: list[Constraint]
    defines: dict[str, Symbol]


@dataclass(frozen=True)
class Statement:
    defines: dict[str, Written]
    objectives: list[Written]
    constraints: list[Written]


class _Unready(Exception):
    """A formula met a define that must be compiled first."""

    def __init__(self, name: str) -> None:
        self.name = name


class RecipeScope(Scope):
    """Compiles each define when it is first used, and gathers the mistakes of all formulas."""

    def __init__(self, statement: Statement, symbols: Mapping[str, Symbol] | None = None) -> None:
        super().__init__(symbols)
        self.statement = statement
        self.findings = Findings()
        self.later_fields: list[str] = []  # declared, but not laid out yet
        self._compiling: list[str] = []

    def add_outputs(self, shapes: Mapping[str, Shape | None]) -> None:
        self.symbols.update({name: source(name, shape) for name, shape in shapes.items()})

    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.symbols, *self.statement.defines]))

    def lookup(self, name: str) -> Symbol:
        if name in self.statement.defines and name not in self.symbols:
            if name in self._compiling:
                circle = [*self._compiling[self._compiling.index(name) :], name]
                raise RecipeError(f"defines depend on each other: {' -> '.join(circle)}")
            if self._compiling:
                raise _Unready(name)
            self._define(name)
        if name in self.later_fields:
            raise RecipeError(f"'{name}' is not declared yet; a field can use only earlier ones")
        return super().lookup(name)

    def _define(self, first: str) -> None:
        """With a stack of its own, so that a long chain of defines needs no recursion."""
        self._compiling = [first]
        while self._compiling:
            written = self.statement.defines[self._compiling[-1]]
            symbol: Symbol = BROKEN
            try:
                with self.findings.under(*written.path):
                    symbol = self.symbol(written.formula)
            except _Unready as unready:
                self._compiling.append(unready.name)
            else:
                self.symbols[self._compiling.pop()] = symbol

    def goals(self) -> Goals:
        defines = {name: self.lookup(name) for name in self.statement.defines}
        objectives, constraints = [], []
        for written in self.statement.objectives:
            with self.findings.under(*written.path):
                node = self.node(written.formula)
                if node.size != 1:
                    raise RecipeError(
                        f"an objective must be a single number, not {describe(node.shape)}; "
                        "reduce it with sum(), mean() or max()"
                    )
                objectives.append(Objective(written.name, node, written.sign))
        for written in self.statement.constraints:
            with self.findings.under(*written.path):
                node = self.node(written.formula)
                constraints.append(Constraint.of(written.name, node, written.tolerance))
        return Goals(objectives, constraints, defines)
