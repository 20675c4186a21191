"""A tree of labelled nodes, with each subtree as close to its neighbour as it will go."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from evoconf.report.drawing.svg import BLUE, GREEN, INK, ORANGE, Chart, stroke, tag, text
from evoconf.report.wording import shortened

_LEVEL, _RADIUS, _GAP, _LETTER = 50, 15, 10, 8.2
_LEAST_WIDTH, _LEAST_HEIGHT = 360, 200
_SIGNS = {"*": "\N{MULTIPLICATION SIGN}", "/": "÷", "-": "\N{MINUS SIGN}"}


@dataclass
class _Node:
    label: str
    reach: float  # half its width
    children: list["_Node"]
    outline: list[tuple[float, float]]  # the subtree's left and right edge on each level
    shift: float = 0.0  # from its parent


def _laid_out(nodes: Iterator[Sequence]) -> _Node:
    label, arity = next(nodes)
    label = _SIGNS.get(label) or shortened(label, 24)
    children = [_laid_out(nodes) for _ in range(arity)]
    below: list[tuple[float, float]] = []
    for child in children:
        overlaps = [
            right - left for (_, right), (left, _) in zip(below, child.outline, strict=False)
        ]
        child.shift = max(overlaps) + _GAP if below else 0.0
        moved = [(left + child.shift, right + child.shift) for left, right in child.outline]
        pairs = itertools.zip_longest(below, moved)
        below = [((old or new)[0], (new or old)[1]) for old, new in pairs]
    middle = children[-1].shift / 2 if children else 0.0
    for child in children:
        child.shift -= middle
    reach = max(_RADIUS, _LETTER * len(label) / 2 + 8)
    outline = [(-reach, reach), *((left - middle, right - middle) for left, right in below)]
    return _Node(label, reach, children, outline)


def tree_chart(title: str, nodes: Sequence[Sequence], inputs: Sequence[str]) -> Chart:
    """`nodes` are (label, number of children), in prefix order."""
    root = _laid_out(iter(nodes))
    left, right = min(edge for edge, _ in root.outline), max(edge for _, edge in root.outline)
    depth = _LEVEL * (len(root.outline) - 1)
    width = round(max(right - left + 2 * _GAP, _LEAST_WIDTH))
    height = max(depth + 2 * (_RADIUS + _GAP), _LEAST_HEIGHT)
    branches, parts = [], []
    names = {shortened(name, 24) for name in inputs}
    waiting = [(root, (width - left - right) / 2, (height - depth) / 2)]
    while waiting:
        node, x, y = waiting.pop()
        for child in node.children:
            waiting.append((child, x + child.shift, y + _LEVEL))
            drop = _LEVEL - 2 * _RADIUS
            bend = f"0,{drop * 0.8:g} {child.shift:.1f},{drop * 0.2:g} {child.shift:.1f},{drop}"
            branches.append(f"M{x:.1f} {y + _RADIUS:g}c{bend}")
        colour = BLUE if node.children else GREEN if node.label in names else ORANGE
        box = {
            "x": x - node.reach,
            "y": y - _RADIUS,
            "width": 2 * node.reach,
            "height": 2 * _RADIUS,
        }
        look = {"fill": colour, "fill_opacity": 0.15, "stroke": colour, "stroke_width": 1.5}
        parts.append(tag("rect", rx=_RADIUS if node.children else 6, **box, **look))
        parts.append(text(x, y, node.label, font_size=18 if node.label in "+÷×−" else 14))  # noqa: RUF001
    body = Markup().join([stroke("".join(branches), INK, 1.4, opacity=0.4), *parts])
    return Chart(
        title, "Functions are blue, inputs green and constants orange.", width, height, body
    )
