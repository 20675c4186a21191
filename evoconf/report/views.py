"""The ways to look at a run from Python."""

from collections.abc import Mapping
from typing import Any


class RunViews:
    """Gives a result its charts, frames and page. Nothing is imported until one is asked for."""

    summary: dict[str, Any]
    history: Any
    recipe: dict[str, Any]
    trace: Mapping[str, Any]

    def to_html(self) -> str:
        """The content of report.html."""
        from markupsafe import escape

        return f"<!doctype html><title>{escape(self.summary['name'])}</title>"
