"""The columns of the history, generation by generation."""

from collections.abc import Iterator

import numpy as np

from evoconf.report.drawing import axes
from evoconf.report.drawing.plot import Plot
from evoconf.report.drawing.svg import BLUE, GREEN, GREY, INK, ORANGE, RED, Chart, tag
from evoconf.report.run import Run

_LONG_RUN = 1000
_OTHER_COLUMNS = {
    "hypervolume": (
        "Hypervolume",
        "The volume that the front dominates. It grows as the front advances and spreads.",
    ),
    "feasible": ("Feasible members", "The share of the population that meets every constraint."),
    "mean_size": ("Size of the trees", "The mean number of nodes."),
}


def generation_axis(run: Run) -> axes.Axis:
    """Logarithmic where nearly all of a long run's gain would be squeezed against the edge."""
    generations = run.history["generation"]
    if len(generations) >= _LONG_RUN and not run.several:
        first, early, last = run.best_so_far[[0, len(generations) // 50, -1]] / 2
        if abs(last - early) < 0.05 * abs(last - first):
            return axes.logarithmic("generation", generations)
    return axes.linear("generation", generations, whole=True, pad=False)


def history_charts(run: Run) -> Iterator[tuple[str, Chart]]:
    if not run.several:
        yield "history", _scores(run)
    for name, (title, caption) in _OTHER_COLUMNS.items():
        if (column := run.history.get(name)) is None or (name == "feasible" and column.min() == 1):
            continue
        y = axes.shares("") if name == "feasible" else axes.linear("", column)
        plot = Plot(generation_axis(run), y)
        plot.line(run.history["generation"], column, BLUE, 2.2)
        yield name, plot.chart(title, caption)


def _scores(run: Run) -> Chart:
    generations, best, mean, worst = map(run.history.get, ("generation", "best", "mean", "worst"))
    assert best is not None
    start = run.trace["start"]
    start = start["scores"][0][start["best"]] if start and any(start["feasible"]) else None
    setbacks = np.any(run.signs[0] * best > run.signs[0] * run.best_so_far)
    legend = {"best": BLUE, "average": ORANGE, "worst": GREY}
    legend |= {"best so far": INK} if setbacks else {}
    legend |= {} if start is None else {"start": GREEN}
    y = axes.for_scores(run.score_name, np.r_[best, start], [mean, worst], run.maximize)
    plot = Plot(generation_axis(run), y, legend)
    if (none_feasible := np.isnan(run.best_so_far)).any() and "feasible" in run.history:
        until = np.array([0, min(none_feasible.sum(), len(best) - 1)])
        left, right = plot.across(until).tolist()
        shade = {"x": left, "y": plot.top, "width": right - left, "height": plot.bottom - plot.top}
        plot.marks.append(tag("rect", fill=RED, opacity=0.08, **shade))
    plot.band(generations, best, worst, BLUE, 0.07)
    plot.line(generations, worst, GREY, 1.3)
    plot.line(generations, mean, ORANGE, 1.8)
    plot.line(generations, best, BLUE, 2.4)
    if setbacks:
        plot.line(generations, run.best_so_far, INK, 1.2, stroke_dasharray="1 3")
    if start is not None:
        plot.level(start, GREEN)
    notes = [f"{'Higher' if run.maximize else 'Lower'} is better."]
    if "feasible" in run.history:
        shaded = ", but for the red part, which had none" if none_feasible.any() else ""
        notes.append(f"Only feasible members count{shaded}.")
    if (np.abs(y(axes.finite(worst)) - 0.5) > 0.5).any():
        notes.append("The poorest scores lie beyond the axis.")
    return plot.chart("Score by generation", " ".join(notes))
