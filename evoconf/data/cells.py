"""Numbers as people and spreadsheets spell them."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

import numpy as np

MISSING = frozenset({"", "?", "-", "--", ".", "na", "n/a", "#n/a", "nan", "null", "none"})

_BLOCK = 256
_WORDS = {"true": 1.0, "false": 0.0, "inf": math.inf, "-inf": -math.inf}
_WITH_UNIT = re.compile(r"-?\d[\d.,]* [^\d\s]{1,4}[23]?|-?\d+[.,]\d+[^\d\s.]{1,4}")
_PLAINER = str.maketrans("\u2212\u2013\u00a0\u202f\u2009\u2019dD", "--   'ee", "$€£¥")


def _spelling(decimal: str, grouping: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{grouping} ']\d{{3}})+"
    digits = rf"(?:{grouped}|\d+)(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return re.compile(rf"([-+]?(?:{digits})(?:[eE][-+]?\d+)?) ?(%?)", re.ASCII)


_SPELLING = {".": _spelling(".", ","), ",": _spelling(",", ".")}
_FOR_FLOAT = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}


def to_number(cell: str, decimal: str = ".") -> float:
    """The cell's value where `decimal` is the decimal mark; NaN if it holds no number."""
    match = _SPELLING[decimal].fullmatch(cell.translate(_PLAINER).strip())
    if not match:
        return _WORDS.get(cell.lower(), math.nan)
    value = float(match[1].translate(_FOR_FLOAT[decimal]))
    return value / 100 if match[2] else value


def is_number(cell: str) -> bool:
    return not (math.isnan(to_number(cell, ".")) and math.isnan(to_number(cell, ",")))


def has_unit(cell: str) -> bool:
    return bool(_WITH_UNIT.fullmatch(cell))


def to_numbers(cells: np.ndarray, decimal: str = ".") -> np.ndarray:
    """`to_number` of a vector of strings, and quickly where they are plainly written."""
    values = np.empty(len(cells))
    # In blocks, so that one odd cell slows only its neighbours.
    for start in range(0, len(cells), _BLOCK):
        values[start : start + _BLOCK] = _converted(cells[start : start + _BLOCK].tolist(), decimal)
    return values


def _converted(cells: list[str], decimal: str) -> list[float]:
    text = "".join(cells)
    # float() would read 2024_01 as a number, and 1.234 with the wrong mark.
    if "_" not in text and (decimal == "." or "." not in text):
        with suppress(ValueError):
            plain = cells if decimal == "." else [cell.replace(",", ".") for cell in cells]
            return list(map(float, plain))
    return [to_number(cell, decimal) for cell in cells]


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark under which more of the cells are numbers; None if they do not tell."""
    votes: Counter[str] = Counter()
    for cell in cells:
        fitting = [mark for mark in ".," if not math.isnan(to_number(cell, mark))]
        if len(fitting) == 1:
            votes[fitting[0]] += 1
    return votes.most_common(1)[0][0] if votes else None
