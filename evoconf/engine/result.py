"""What a run found."""

import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass
class Result:
    """Each key of result.json is also an attribute: `result.best`, `result.evaluations`, ..."""

    summary: dict[str, Any]
    history: list[dict[str, float]]
    recipe: dict[str, Any]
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
