"""What a rule of `auto` is given, and what it answers."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Budget:
    """The recipe's limits, but for `generations`: a longer run must take the same course."""

    evaluations: int | None = None
    seconds: float | None = None


@dataclass(frozen=True)
class Pick:
    settings: dict[str, Any]  # an ordinary `algorithm` entry
    reason: str  # ends the sentence "auto chose X: ..."
