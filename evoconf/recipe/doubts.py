"""Warnings: things that a recipe may say, but that are seldom meant."""

import re
from collections.abc import Iterator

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
    for name, condition in problem.genome.conditions.items():
        for written, node in objectives + limits:
            if _reads_unguarded(node, name, _fields_in([condition])):
                yield _unguarded(name, written)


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


def _reads_unguarded(root: Node, name: str, deciders: set[str]) -> bool:
    """Whether `root` reaches the field outside every branch that tests one of `deciders`."""
    seen, waiting = {root}, [root]
    while deciders and waiting:
        node = waiting.pop()
        if node.op == "field" and node.detail == name:
            return True
        test = node.args[0] if node.op in _GUARDS else None
        guarded = test is not None and (test.pending or deciders & _fields_in([test]))
        fresh = set(node.args[:1] if guarded else node.args) - seen
        seen |= fresh
        waiting += fresh
    return False


def _unguarded(name: str, written: Written) -> Finding:
    mention = re.search(rf"\b{re.escape(name)}\b", str(written.formula))
    message = (
        f"'{name}' is read even when it is inactive, which fails the candidate; "
        f"guard it, as in ({name} if CONDITION else 0)"
    )
    return _warning(message, written.path, mention.start() if mention else None)
