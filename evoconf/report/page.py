"""report.html: one file, with no script and nothing to fetch."""

import re
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from evoconf.recipe.yaml_reader import read_yaml
from evoconf.report import answer, tables, wording
from evoconf.report.charts import charts
from evoconf.report.drawing.svg import Chart
from evoconf.report.run import Run

_TEMPLATES = Path(__file__).parent / "templates"
_LONGEST_SECTION = 8000  # characters of one top-level key of the recipe


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda item: wording.printable(item, "\n\t") if type(item) is str else item,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    for name in ("number", "value", "percent", "duration", "counted", "shortened"):
        environment.filters[name] = getattr(wording, name)
    return environment


def render(template: str, **context: Any) -> str:
    style = Markup((_TEMPLATES / "style.css").read_text(encoding="utf-8"))
    return _environment().get_template(template).render(style=style, **context)


def run_page(run: Run) -> str:
    sections: dict[str, dict[str, Chart]] = defaultdict(dict)
    for section, name, chart in charts(run):
        sections[section][name] = chart
    lead = next((sections[one] for one in ("front", "trees", "history") if sections[one]), {})
    keys = re.split(r"(?m)^(?=\w)", run.recipe)
    return render(
        "run.html",
        run=run,
        summary=run.summary,
        trace=run.trace,
        lead=lead.pop(next(iter(lead))) if lead else None,
        charts=sections,
        answer=answer,
        tables=tables,
        recipe=_abridged(keys),
        description=_description(keys),
    )


def _description(sections: list[str]) -> str | None:
    """Only this key is parsed, since a recipe may hold a large table."""
    for section in sections:
        if section.startswith("description:"):
            return str((read_yaml(section, "recipe.yaml").value or {}).get("description", ""))
    return None


def _abridged(sections: list[str]) -> str:
    rest = "\n  # ... recipe.yaml has the rest\n"
    return "".join(
        one if len(one) <= _LONGEST_SECTION else one[: _LONGEST_SECTION // 4] + rest
        for one in sections
    )


def framed(page: str) -> str:
    """For a notebook, whose styles and the page's must not meet."""
    style = "width:100%;height:720px;border:0;resize:vertical"
    # In a frame, a link to a row would resolve against the notebook's address.
    page = page.replace("<head>", '<head><base href="about:srcdoc">', 1)
    return (
        f'<iframe sandbox title="evoconf report" style="{style}" srcdoc="{escape(page)}"></iframe>'
    )
