"""Writing the files of a run folder, each whole or not at all."""

import csv
import io
import json
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from evoconf.core.errors import RunError
from evoconf.data.csv_text import protect


@contextmanager
def replacing(path: Path, durable: bool = False) -> Iterator[BinaryIO]:
    """`durable` waits for the disk, so that a power cut leaves the old file or the new."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise RunError(f"cannot write {path}: {error.strerror}") from None
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode(errors="replace"))


def csv_text(rows: list[dict[str, Any]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(protect, rows[0]))
    writer.writerows([_cell(row.get(name)) for name in rows[0]] for row in rows)
    return text.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else ""
    if isinstance(value, str):
        return protect(value)
    return json.dumps(value) if isinstance(value, list | dict | bool) else value
