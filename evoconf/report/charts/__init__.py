"""The charts of a run. Each function yields (name, chart) for those that apply."""

from collections.abc import Iterator

from evoconf.report.charts.diversity import diversity_charts
from evoconf.report.charts.fields import field_charts
from evoconf.report.charts.front import front_charts
from evoconf.report.charts.history import history_charts
from evoconf.report.charts.trees import tree_charts
from evoconf.report.charts.vectors import vector_charts
from evoconf.report.drawing.svg import Chart
from evoconf.report.run import Run

_SECTIONS = {
    "front": front_charts,
    "trees": tree_charts,
    "vectors": vector_charts,
    "history": history_charts,
    "diversity": diversity_charts,
    "fields": field_charts,
}


def charts(run: Run) -> Iterator[tuple[str, str, Chart]]:
    """(section, name, chart), each drawn when it is reached. A name can serve as a file's."""
    for section, draw in _SECTIONS.items():
        for name, chart in draw(run):
            yield section, name, chart
