"""The winner's long vectors, which say more as a picture than as a list."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from evoconf.report.drawing import axes
from evoconf.report.drawing.plot import Plot
from evoconf.report.drawing.svg import BLUE, GREEN, Chart, stroke
from evoconf.report.run import Run

_SHORTEST = 6
_MOST_BARS = 60
_MOST_CHARTS = 8


def vector_charts(run: Run) -> Iterator[tuple[str, Chart]]:
    if not run.winner:
        return
    fields = {name: run.winner["fields"][name] for name in run.trace["number_fields"]}
    vectors = [pair for pair in (fields | run.winner["values"]).items() if _is_long(pair[1])]
    start = (run.trace["start"] or {}).get("fields", {})
    for name, items in vectors[:_MOST_CHARTS]:
        values, before = np.array(items, float), np.array(start.get(name) or [], float)
        places, bars = np.arange(len(values)), name in fields and len(values) <= _MOST_BARS
        x = axes.linear("element", [-0.5, len(values) - 0.5], whole=True, pad=False)
        y = axes.linear("", np.r_[values, before, [0] * bars])
        plot = Plot(x, y, {"winner": BLUE, "start": GREEN} if len(before) else None)
        if bars:
            tops = zip(plot.across(places), plot.up(values), strict=True)
            path = "".join(f"M{at:.1f} {plot.up(0):.1f}V{top:.1f}" for at, top in tops)
            width = 0.65 * (plot.right - plot.left) / len(values)
            plot.marks.append(stroke(path, BLUE, width, opacity=0.8))
            for colour, size in (("white", 10), (GREEN, 7)):
                plot.dots(places[: len(before)], before, colour, size)
        else:
            if len(before):
                plot.line(places, before, GREEN, 1.4)
            plot.line(places, values, BLUE, 1.8)
        yield f"vector-{name}", plot.chart(f"The winner's {name}")


def _is_long(value: Any) -> bool:
    return isinstance(value, list) and len(value) >= _SHORTEST and not isinstance(value[0], list)
