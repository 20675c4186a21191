"""Two axes, and the marks between them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from markupsafe import Markup

from evoconf.core.population import Array
from evoconf.report.drawing.axes import Axis
from evoconf.report.drawing.svg import INK, Chart, stroke, tag, text, through
from evoconf.report.wording import shortened

# On a phone the chart shrinks and its letters grow to this width, so room is left for that.
LETTER = 8.8
_LEGEND_ROW = 22
_SPILL = 5  # marks may reach this far beyond the axes


class Plot:
    def __init__(
        self,
        x: Axis,
        y: Axis,
        legend: dict[str, str] | None = None,
        size: tuple[int, int] = (520, 310),
        grid: bool = True,
    ) -> None:
        """`legend` gives a colour for each name."""
        self.x, self.y, self._grid = x, y, grid
        self.width = size[0]
        widest = max(map(len, y.ticks.values()), default=0)
        self.left = round(LETTER * widest) + (34 if y.label else 10)
        self.right = self.width - 22
        self._legend = _wrapped(legend or {}, self.width)
        self.top = 8 + _LEGEND_ROW * len(self._legend)
        self.height = size[1] + _LEGEND_ROW * max(len(self._legend) - 1, 0)
        self.bottom = self.height - (50 if x.label else 28)
        self.marks: list[Markup] = []

    def across(self, values: Any) -> Array:
        return self.left + (self.right - self.left) * np.clip(self.x(values), -9, 9)

    def up(self, values: Any) -> Array:
        return self.bottom - (self.bottom - self.top) * np.clip(self.y(values), -9, 9)

    def line(self, xs: Any, ys: Any, colour: str, width: float = 2, **style: object) -> None:
        """A gap is left wherever a value is missing."""
        xs, ys = _thinned(self.across(xs), self.up(ys))
        known = np.isfinite(xs + ys)
        runs = np.split(np.arange(len(xs)), np.flatnonzero(np.diff(known)) + 1)
        path = "".join(through(xs[run], ys[run]) + "h0" for run in runs if known[run].any())
        round_ends = {"stroke_linejoin": "round", "stroke_linecap": "round"}
        self.marks.append(stroke(path, colour, width, **round_ends, **style))
        if known.sum() == 1:
            self.marks.append(stroke(path, colour, 7, **round_ends))

    def band(self, xs: Any, lows: Any, highs: Any, colour: str, opacity: float = 0.14) -> None:
        xs, lows, highs = self.across(xs), self.up(lows), self.up(highs)
        known = np.isfinite(xs + lows + highs)
        if known.any():
            there, back = (_thinned(xs[known], edge[known]) for edge in (lows, highs))
            path = through(np.r_[there[0], back[0][::-1]], np.r_[there[1], back[1][::-1]])
            self.marks.append(tag("path", d=path + "Z", fill=colour, opacity=opacity))

    def dots(self, xs: Any, ys: Any, colour: str, size: float = 5, opacity: float = 1.0) -> None:
        points = np.rint([self.across(xs), self.up(ys)]).reshape(2, -1).T
        places = dict.fromkeys(map(tuple, points[np.isfinite(points).all(axis=1)].tolist()))
        path = "".join(f"M{x:.0f} {y:.0f}h.01" for x, y in places)
        self.marks.append(stroke(path, colour, size, stroke_linecap="round", opacity=opacity))

    def level(self, value: float, colour: str) -> None:
        """A dashed line across the plot."""
        path = f"M{self.left} {self.up(value):.1f}H{self.right}"
        self.marks.append(stroke(path, colour, 1.5, stroke_dasharray="5 4"))

    @contextmanager
    def series(self, name: str) -> Iterator[None]:
        """Groups the marks made meanwhile, so that a page can pick them out under the pointer."""
        first = len(self.marks)
        yield
        self.marks[first:] = [tag("g", tag("title", name), *self.marks[first:], class_="series")]

    def chart(self, title: str, caption: str = "") -> Chart:
        x, y = self.left - _SPILL, self.top - _SPILL
        width, height = self.right + _SPILL - x, self.bottom + _SPILL - y
        box = f"{x} {y} {width} {height}"  # an inner picture clips without needing an id
        marks = tag("svg", *self.marks, x=x, y=y, width=width, height=height, viewBox=box)
        body = Markup().join([*self._axes(), marks, *self._legend_rows()])
        return Chart(title, caption, self.width, self.height, body)

    def _axes(self) -> list[Markup]:
        xs, ys = self.across(list(self.x.ticks)).tolist(), self.up(list(self.y.ticks)).tolist()
        labels = [
            *map(text, xs, [self.bottom + 17] * len(xs), self.x.ticks.values()),
            *(
                text(self.left - 8, y, label, "end")
                for y, label in zip(ys, self.y.ticks.values(), strict=True)
            ),
        ]
        if self.x.label:
            name = shortened(self.x.label, int((self.right - self.left) / LETTER))
            labels.append(text((self.left + self.right) / 2, self.bottom + 39, name))
        if self.y.label:
            name = shortened(self.y.label, int(self.height / LETTER))
            middle = -(self.top + self.bottom) / 2
            labels.append(text(middle, 10, name, transform="rotate(-90)"))
        grid = "".join(f"M{self.left} {y:.1f}H{self.right}" for y in ys if self._grid)
        foot = "".join(f"M{x:.1f} {self.bottom}v5" for x in xs)
        return [
            stroke(grid, INK, opacity=0.1),
            stroke(f"M{self.left} {self.bottom}H{self.right}{foot}", INK, opacity=0.35),
            tag("g", *labels, opacity=0.72),
        ]

    def _legend_rows(self) -> list[Markup]:
        rows = []
        for i, row in enumerate(self._legend):
            parts: list[str] = []
            for name, colour in row:
                parts += [tag("tspan", "■ ", fill=colour, dx=14 if parts else 0), name]
            rows.append(tag("text", *parts, x=2, y=14 + i * _LEGEND_ROW))
        return rows


def _wrapped(legend: dict[str, str], width: float) -> Sequence[list[tuple[str, str]]]:
    rows: list[list[tuple[str, str]]] = []
    used = width
    for name, colour in legend.items():
        name = shortened(name, int(width / LETTER) - 4)
        needed = 0.9 * LETTER * len(name) + 32
        if used + needed > width:
            rows.append([])
            used = 0
        rows[-1].append((name, colour))
        used += needed
    return rows


def _thinned(xs: Array, ys: Array) -> tuple[Array, Array]:
    """Of the points in each column one unit wide, the highest and the lowest, in their order."""
    if len(xs) <= 2000:
        return xs, ys
    columns = np.rint(xs)
    firsts = np.flatnonzero(np.r_[True, columns[1:] != columns[:-1]])
    rising = np.lexsort((ys, columns))[firsts]  # NaN sorts last, so only a whole column is a gap
    falling = np.lexsort((-ys, columns))[firsts]
    kept = np.unique(np.r_[0, rising, falling, len(xs) - 1])
    return xs[kept], ys[kept]
