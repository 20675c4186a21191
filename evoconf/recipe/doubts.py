"""Warnings: things that a recipe may say, but that are seldom meant."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import reduce
from operator import or_

from evoconf.core.errors import Finding, KeyPath
from evoconf.formula.graph import Node, walk
from evoconf.formula.handles import parts_of
from evoconf.problem.goals import Written
from evoconf.problem.problem import Problem
from evoconf.recipe.rewording import AT_KEY

_GUARDS = ("where", "and", "or")  # the first argument decides whether the others count


def doubts(problem: Problem) -> Iterator[Finding]:
    goals, statement = problem.goals, problem.statement
    objectives = list(zip(statement.objectives, (g.node for g in goals.objectives), strict=True))
    limits = list(zip(statement.constraints, (g.node for g in goals.constraints), strict=True))
    for written, node in objectives:
        # A number written out, beside constraints, asks for any feasible candidate.
        if node.value is not None and (isinstance(written.formula, str) or not limits):
            message = "the objective is the same for every candidate, as it uses no field"
            yield _warning(message, written.path)
    for written, node in limits:
        if node.value is not None and not node.value.all():
            yield _warning("this constraint uses no field and never holds", written.path)
    for name in _unused_fields(problem, [node for _, node in objectives + limits]):
        yield _warning(f"nothing uses the field '{name}'", ("genome", name), AT_KEY)
    deciders = {name: _fields_in([test]) for name, test in problem.genome.conditions.items()}
    for written, node in objectives + limits if deciders else ():
        yield from (_unguarded(name, written) for name in _read_unguarded(node, deciders))


def _warning(message: str, path: KeyPath, offset: int | None = None) -> Finding:
    return Finding(message, path, offset, severity="warning")


def _fields_in(roots: list[Node]) -> set[str]:
    return {node.detail for node in walk(roots) if node.op == "field"}


def _unused_fields(problem: Problem, roots: list[Node]) -> list[str]:
    runner, genome = problem.runner, problem.genome
    for name in runner.defines if runner else ():
        roots += parts_of(problem.goals.defines[name])
    used = _fields_in([*roots, *genome.conditions.values()]).union(runner.fields if runner else ())
    return [name for name in genome.fields if name not in used]


def _read_unguarded(root: Node, deciders: dict[str, set[str]]) -> list[str]:
    """The conditional fields that `root` reads outside every branch that tests their deciders."""
    nodes = walk([root])
    fields = {node: node.detail for node in nodes if node.op == "field"}
    # Sets of conditional fields are bit masks, which keeps this linear for long formulas.
    bits = {name: 1 << i for i, name in enumerate(fields.values()) if deciders.get(name)}
    decided: dict[str, int] = defaultdict(int)
    for name, bit in bits.items():
        for decider in deciders[name]:
            decided[decider] |= bit
    protects: dict[Node, int] = {}  # were the node used as a test
    for node in nodes:
        own = -1 if node.pending else decided[fields.get(node, "")]
        protects[node] = reduce(or_, (protects[arg] for arg in node.args), own)
    exposed: dict[Node, int] = defaultdict(int, {root: -1})
    for node in reversed(nodes):
        guard = protects[node.args[0]] if node.op in _GUARDS else 0
        for position, arg in enumerate(node.args):
            exposed[arg] |= exposed[node] & ~guard if position else exposed[node]
    return [name for node, name in fields.items() if exposed[node] & bits.get(name, 0)]


def _unguarded(name: str, written: Written) -> Finding:
    mention = re.search(rf"\b{re.escape(name)}\b", str(written.formula))
    message = (
        f"'{name}' is read even when it is inactive, which fails the candidate; "
        f"guard it, as in ({name} if CONDITION else 0)"
    )
    return _warning(message, written.path, mention.start() if mention else None)
