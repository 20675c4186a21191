"""evaluations.csv: a row for each call, in an order that no number of workers changes."""

import itertools
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import to_json

from evoconf.core.errors import RunError
from evoconf.core.population import Array
from evoconf.data.csv_text import protect
from evoconf.evaluators.jobs import Jobs, Reply

LOG_FILE = "evaluations.csv"
_WIDEST = 100  # a longer field goes in one cell, as a list


class CallLog:
    """Writing starts from the length that the run's state holds, so a replay adds no row twice."""

    def __init__(self, folder: Path, outputs: tuple[str, ...]) -> None:
        self._outputs = outputs
        self._file = (folder / LOG_FILE).open("ab", buffering=0)
        self._length = self._file.tell()

    def write(self, at: int, jobs: Jobs, final: list[Reply], retried: dict[int, list[str]]) -> int:
        """Add the leading jobs, each after its failed attempts. Returns the new length."""
        if at < self._length:
            self._length = self._file.truncate(at)
        lines = [] if self._length else [self._header(jobs)]
        inputs = inputs_as_csv(jobs)
        blanks = "," * len(self._outputs)
        rows = zip(itertools.count(), jobs.numbers, inputs, final, _outputs_as_csv(final))
        for row, number, given, reply, found in rows:
            if row in retried:
                lines += [f"{number},{given},{blanks}{quoted(cause)}" for cause in retried[row]]
            if isinstance(reply, str):
                lines.append(f"{number},{given},{blanks}{quoted(reply)}")
            else:
                lines.append(f"{number},{given},{found},")
        text = ("\n".join(lines) + "\n").encode(errors="replace")
        try:
            written = 0
            while written < len(text):
                written += self._file.write(text[written:])
        except OSError as error:
            raise RunError(f"cannot write {LOG_FILE}: {error.strerror}") from None
        self._length += written
        return self._length

    def _header(self, jobs: Jobs) -> str:
        return ",".join(map(quoted, ["call", *input_names(jobs), *self._outputs, "failure"]))

    def close(self) -> None:
        self._file.close()


def input_names(jobs: Jobs) -> list[str]:
    return [
        name + "".join(f"[{i}]" for i in index)
        for name, column in jobs.columns.items()
        for index in np.ndindex(column.shape[1:] if _is_spread(column) else ())
    ]


def inputs_as_csv(jobs: Jobs) -> list[str]:
    """For each job, the cells under `input_names`."""
    blocks = []
    for name, column in jobs.columns.items():
        rows = (column.reshape(len(column), -1) if _is_spread(column) else column[:, None]).tolist()
        if column.dtype.kind in "biuf" and _is_spread(column):
            block = _numbers_as_csv(rows)
        else:
            block = [",".join(map(_cell, row)) for row in rows]
        if name in jobs.active:
            blank = "," * (len(rows[0]) - 1)
            pairs = zip(block, jobs.active[name].tolist(), strict=True)
            block = [cells if active else blank for cells, active in pairs]
        blocks.append(block)
    return blocks[0] if len(blocks) == 1 else list(map(",".join, zip(*blocks, strict=True)))


def _is_spread(column: Array) -> bool:
    return column.size <= _WIDEST * len(column)


def _outputs_as_csv(replies: list[Reply]) -> list[str]:
    rows = [[] if isinstance(reply, str) else reply for reply in replies]
    lines = _numbers_as_csv(rows)
    if len(lines) != len(rows) or "[" in "".join(lines):  # vectors: a cell each
        lines = [",".join(map(_cell, row)) for row in rows]
    return lines


def _numbers_as_csv(rows: list[list[Any]]) -> list[str]:
    """By way of JSON, whose encoder prints floats exactly at a tenth of the cost of `repr`."""
    return to_json(rows).decode()[2:-2].split("],[")


def _cell(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, int | float):
        return to_json(value).decode()
    return quoted(to_json(value, fallback=str).decode() if isinstance(value, list) else str(value))


def quoted(text: str) -> str:
    text = protect(text)
    return '"' + text.replace('"', '""') + '"' if any(mark in text for mark in ',"\r\n') else text
