"""A true/false formula as margins: how far each comparison in it is from failing."""

from dataclasses import dataclass

import numpy as np

from evoconf.core.errors import RecipeError
from evoconf.core.population import Array
from evoconf.formula.functions import FUNCTIONS, apply, call, where
from evoconf.formula.graph import Node, as_float, broadcast, constant, derive

EQUALITY_TOLERANCE = 1e-6  # times the larger of 1 and the right side
HAIR = 1e-300  # by this much a strict comparison of equal values fails
UNKNOWN_SHORTFALL = 1e150  # of a NaN margin: worse than any number, better than a failure


@dataclass(frozen=True)
class Constraint:
    name: str
    node: Node
    margins: Node  # a vector; the constraint holds when no element is negative or NaN
    shortfall: Node  # the sum of the negative margins, as a positive number

    @staticmethod
    def of(name: str, node: Node, tolerance: float | None) -> "Constraint":
        arithmetic = node.op in FUNCTIONS and not node.logical
        if arithmetic or not (node.logical or node.pending or _is_output(node)):
            raise RecipeError("a constraint must be true or false; compare it, as in x <= 5")
        if node.pending:
            return Constraint(name, node, node, node)
        margins = call("concatenate", *_margins(node, tolerance))
        return Constraint(name, node, margins, derive("shortfall", [margins], (), _shortfall))


def _is_output(node: Node) -> bool:
    """An evaluator's flag arrives as a number."""
    return node.op == "source"


def _shortfall(margins: Array) -> Array:
    return np.fmin(-np.minimum(margins, 0).sum(1), UNKNOWN_SHORTFALL)


def _margins(node: Node, tolerance: float | None) -> list[Node]:
    """One for each comparison that must hold. Kept apart they stay smooth, which searches use."""
    margins, waiting = [], [node]
    while waiting:
        node = waiting.pop()
        if node.op in ("and", "all"):
            waiting += reversed(node.args)
        else:
            margins.append(_margin(node, tolerance, depth=0))
    return margins


def _margin(node: Node, tolerance: float | None, depth: int) -> Node:
    def inner(part: Node) -> Node:
        return _margin(part, tolerance, depth + 1)

    match node.op if depth < 50 else "":
        case "le" | "lt" | "ge" | "gt":
            small, large = node.args if node.op in ("le", "lt") else node.args[::-1]
            margin = apply("sub", large, small)
            allowed = tolerance or (-HAIR if node.op in ("lt", "gt") else 0)
            return apply("add", margin, constant(allowed)) if allowed else margin
        case "eq":
            size = apply("maximum", constant(1), apply("abs", node.args[1]))
            relative = apply("mul", constant(EQUALITY_TOLERANCE), size)
            slack = relative if tolerance is None else constant(tolerance)
            return apply("sub", slack, apply("abs", apply("sub", *node.args)))
        case "not" if node.args[0].op in ("le", "lt", "ge", "gt", "eq"):
            return apply("sub", constant(-HAIR / 2), inner(node.args[0]))
        case "and":
            return apply("minimum", *map(inner, node.args))
        case "or":
            return broadcast("fmax", [inner(arg) for arg in node.args], np.fmax)
        case "all" | "any" if node.args[0].size:
            axis = {} if node.detail is None else {"axis": constant(node.detail)}
            return call("min" if node.op == "all" else "max", inner(node.args[0]), **axis)
        case "where":
            return where(node.args[0], inner(node.args[1]), inner(node.args[2]))
    return broadcast("flag", [node], lambda flag: np.abs(np.sign(as_float(flag))) - 1)
