"""Bounds of whole-number arithmetic. Knowing those of `p + 1` spares the check of `t[p + 1]`."""

import operator

import numpy as np

from evoconf.formula.graph import Node


def _bounds(node: Node) -> tuple[int, int] | None:
    if node.logical:
        return 0, 1
    value = node.value
    if value is None or not value.size:
        return node.whole
    exact = (np.abs(value) < 2**53).all() and (value == np.floor(value)).all()
    return (int(value.min()), int(value.max())) if exact else None


def whole_result(name: str, a: Node, b: Node) -> tuple[int, int] | None:
    if name not in ("add", "sub", "mul", "floordiv", "mod"):
        return None
    # Data is scanned only beside something that varies and is whole.
    if not any(node.needs and (node.whole or node.logical) for node in (a, b)):
        return None
    left, right = _bounds(a), _bounds(b)
    if left is None or right is None or (name in ("floordiv", "mod") and right[0] <= 0):
        return None
    if name == "mod":
        return 0, right[1] - 1
    corners = [getattr(operator, name)(x, y) for x in left for y in right]
    return (min(corners), max(corners)) if max(map(abs, corners)) < 2**53 else None
