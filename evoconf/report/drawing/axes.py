"""Axes: where a value lies between 0 and 1, and which values get a label."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evoconf.core.population import Array
from evoconf.report.wording import number, shortened

_PADDING = 0.04
_DECADES_FOR_LOG = 2.5
_MOST_DECADES_BEHIND = 3  # that a log axis shows beyond the values that matter
_MOST_SPANS_BEHIND = 3  # likewise, on a linear axis


@dataclass(frozen=True)
class Axis:
    label: str
    low: float  # both ends are after `transform`
    high: float
    ticks: dict[float, str]
    transform: Callable[[Array], Array] = np.asarray

    def __call__(self, values: Any) -> Array:
        # Halved first, so that a range from -1e308 to 1e308 does not overflow.
        with np.errstate(all="ignore"):
            halves = self.transform(np.asarray(values, float)) / 2
            return (halves - self.low / 2) / (self.high / 2 - self.low / 2)


def finite(*series: Any) -> Array:
    values = np.concatenate([np.asarray(one, float).ravel() for one in series])
    return values[np.isfinite(values)]


def linear(label: str, values: Any, ticks: int = 5, whole: bool = False, pad: bool = True) -> Axis:
    known = np.clip(finite(values), -1e308, 1e308)
    low, high = (float(known.min()), float(known.max())) if len(known) else (0.0, 1.0)
    if high / 2 - low / 2 <= max(1e-14 * abs(high), 1e-300):
        reach = 1.0 if whole or abs(high) < 1e-290 else abs(high) / 10
        low, high = low - reach * (pad or not whole), high + reach
    half = high / 2 - low / 2
    margin = 2 * _PADDING * half * pad
    rough = max(half / ticks * 2, float(whole))
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * m for m in (1, 2, 5, 10) if power * m >= rough * 0.8)
    counts = range(
        math.ceil((low - margin) / step - 1e-9), math.floor((high + margin) / step + 1e-9) + 1
    )
    marks = [count * step for count in counts]
    labels = dict(zip(marks, _labels(marks, step), strict=True))
    if ticks > 2 and max(map(len, labels.values()), default=0) > 8 and len(marks) > 3:
        labels = dict(list(labels.items())[::2])
    return Axis(label, low - margin, high + margin, labels)


def _labels(marks: list[float], step: float) -> list[str]:
    top = max(map(abs, marks), default=0.0)
    digits = max(3, math.floor(math.log10(max(top, step))) - math.floor(math.log10(step)) + 1)
    for suffix, size in (("M", 1e6), ("k", 1e3)):
        if step >= size / 2 and size * (1 if suffix == "M" else 10) <= top < 1e9:
            return [number(mark / size, digits + 1) + suffix * bool(mark) for mark in marks]
    return [number(mark, digits) for mark in marks]


def logarithmic(label: str, values: Any, ticks: int = 5) -> Axis:
    """For values of one sign. Zero, if it is among them, gets a place below the smallest."""
    known = finite(values)
    sign = -1.0 if (known < 0).any() else 1.0
    logs = np.log10(np.abs(known[known != 0]))
    if not len(logs) or np.ptp(logs) < 1:
        return linear(label, known, ticks)
    low, high = float(logs.min()), float(logs.max())
    step = math.ceil((high - low) / (ticks + 0.5))
    zero = low - max((high - low) / 7, 0.4) if (known == 0).any() else low
    margin = _PADDING * (high - zero)
    powers = range(math.ceil((low - margin / 2) / step) * step, math.floor(high + margin) + 1, step)
    marks = [10.0**power for power in powers if power <= 308]
    if high - low < 0.5 * ticks:
        tripled = [3 * 10.0**power for power in range(math.floor(low), min(math.ceil(high), 308))]
        marks += [mark for mark in tripled if low <= math.log10(mark) <= high + margin]
    labels = {sign * mark: _labels([sign * mark], mark)[0] for mark in marks}

    def transform(values: Array) -> Array:
        return sign * np.where(sign * values <= 0, zero, np.log10(np.abs(values)))

    ends = sorted([sign * (zero - margin), sign * (high + margin)])
    labels |= {0.0: "0"} if zero < low else {}
    return Axis(
        f"{label} (log scale)" if label else "log scale", ends[0], ends[1], labels, transform
    )


def for_scores(label: str, leading: Any, others: Any, maximize: bool, ticks: int = 5) -> Axis:
    """Shows all of `leading`, and as much of `others` as does not flatten them.

    Scores that close in on zero over several decades get a log scale.
    """
    sign = -1.0 if maximize else 1.0
    costs, everything = sign * finite(leading), sign * finite(leading, others)
    if not len(costs):
        return linear(label, sign * everything, ticks)
    best, worst = float(costs.min()), float(costs.max())
    if everything.min() >= 0 and worst > 10 * best:
        shown = np.minimum(everything, worst * 10**_MOST_DECADES_BEHIND)
        if np.ptp(np.log10(shown[shown > 0])) >= _DECADES_FOR_LOG:
            return logarithmic(label, sign * shown, ticks)
    reach = _MOST_SPANS_BEHIND * max(worst - best, abs(worst)) or math.inf
    return linear(label, sign * np.minimum(everything, worst + reach), ticks)


def shares(label: str, top: float = 1.0) -> Axis:
    marks = {quarter / 4: f"{25 * quarter}%" for quarter in range(5)}
    return Axis(label, -0.02, top + 0.03, marks)


def categories(label: str, names: Sequence[str], room: int) -> Axis:
    """Value i stands for names[i]. Their labels share `room` characters."""
    step = math.ceil(len(names) / max(room // 4, 1))
    each = max(room * step // len(names) - 1, 3)
    ticks = {float(i): shortened(names[i], each) for i in range(0, len(names), step)}
    return Axis(label, -0.5, len(names) - 0.5, ticks)
