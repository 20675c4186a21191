from xml.etree import ElementTree

import numpy as np
import pytest

from evoconf.report import wording
from evoconf.report.drawing import axes
from evoconf.report.drawing.plot import Plot
from evoconf.report.drawing.tree import tree_chart


def read(label):
    return float(label.replace(",", "").replace("k", "e3").replace("M", "e6"))


@pytest.mark.parametrize("make", [axes.linear, axes.logarithmic])
def test_an_axis_holds_its_values_and_labels_them_truly(make):
    rng = np.random.default_rng(0)
    for _ in range(500):
        base = rng.choice([-1, 1]) * 10 ** rng.uniform(-20, 20)
        values = base * np.array([1, 1 + 10 ** rng.uniform(-9, 9), rng.choice([0, 1])])
        axis = make("", values)
        marks, places = np.array(list(axis.ticks)), axis(np.sort(values))
        assert 0 < places[0] <= places[1] <= places[2] < 1
        assert 2 <= len(marks) <= 9
        assert len(set(axis.ticks.values())) == len(marks)
        assert (np.abs(axis(marks) - 0.5) <= 0.5 + 1e-6).all()
        assert axis([read(label) for label in axis.ticks.values()]) == pytest.approx(
            axis(marks), abs=1e-3
        )


def test_a_wild_worst_score_does_not_flatten_the_best():
    axis = axes.for_scores("", [0.2, 0.9], [-1e30], maximize=True)
    assert axis(0.9) - axis(0.2) > 0.1


def test_a_long_line_is_thinned_but_keeps_its_spikes():
    ys = np.zeros(200_000)
    ys[[777, 150_001]] = 1, -1
    plot = Plot(axes.linear("", [0, len(ys)]), axes.linear("", ys))
    plot.line(np.arange(len(ys)), ys, "red")
    (line,) = plot.marks
    assert len(line) < 20_000
    assert all(f",{plot.up(y):.1f} " in line for y in (1, -1))


def test_the_nodes_of_a_tree_never_overlap():
    rng = np.random.default_rng(0)

    def grow(depth):
        arity = int(rng.choice([0, 1, 2, 2])) if depth else 0
        yield "w" * rng.integers(1, 12), arity
        for _ in range(arity):
            yield from grow(depth - 1)

    for _ in range(40):
        nodes = list(grow(6))
        chart = tree_chart("", nodes, [])
        boxes = sorted(
            tuple(float(box.get(name)) for name in ("y", "x", "width"))
            for box in ElementTree.fromstring(chart.inline()).iter("rect")
        )
        assert len(boxes) == len(nodes)
        assert all(0 <= x <= chart.width - width for _, x, width in boxes)
        for (y, x, width), (next_y, next_x, _) in zip(boxes, boxes[1:], strict=False):  # noqa: RUF007
            assert next_y > y or next_x > x + width


def test_only_all_is_a_hundred_percent():
    shown = [wording.percent(share) for share in (0, 1e-7, 0.5, 0.99999, 1)]
    assert shown == ["0%", "<0.01%", "50%", ">99.9%", "100%"]
