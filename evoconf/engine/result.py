"""What a run found."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evoconf.report.views import RunViews


@dataclass
class Result(RunViews):
    """Each key of result.json is also an attribute: `result.best`, `result.evaluations`, ..."""

    summary: dict[str, Any]
    history: list[dict[str, float]] = field(repr=False)
    recipe: dict[str, Any] = field(repr=False)
    trace: Mapping[str, Any] = field(repr=False)
    folder: Path | None = None

    def __getattr__(self, name: str) -> Any:
        try:
            return vars(self)["summary"][name]
        except KeyError:
            raise AttributeError(name) from None

    def to_dict(self) -> dict[str, Any]:
        """The content of result.json."""
        return copy.deepcopy(self.summary)

    @property
    def feasible(self) -> bool:
        return any(record["feasible"] for record in self.front or [self.best])
