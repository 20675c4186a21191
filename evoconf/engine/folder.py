"""The folder that a run writes."""

import csv
import io
import itertools
import json
import math
import re
import time
from pathlib import Path
from typing import Any

from evoconf.core.errors import RecipeError
from evoconf.data.csv_text import protect
from evoconf.engine.result import Result
from evoconf.recipe.document import dump_recipe


def claim(out: Path) -> Path:
    """Create the folder, or take it if it is empty."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        if any(out.iterdir()):
            raise RecipeError(f"the folder {out} is not empty; choose another")
    except OSError as error:
        raise RecipeError(f"cannot write to {out}: {error.strerror}") from None
    return out


def claim_default(name: str) -> Path:
    stem = re.sub(r"[^\w-]+", "-", name).strip("-")[:60] or "run"
    stem += time.strftime("-%Y%m%d-%H%M%S")
    for attempt in itertools.count(1):
        folder = Path("runs", stem if attempt == 1 else f"{stem}-{attempt}")
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            continue
        except OSError as error:
            raise RecipeError(f"cannot write to {folder}: {error.strerror}") from None
        break
    return folder


def write_atomically(path: Path, text: str) -> None:
    partial = path.with_name(f".{path.name}.partial")
    partial.write_text(text, encoding="utf-8", newline="")
    partial.replace(path)


def write_result(folder: Path, result: Result) -> None:
    write_atomically(folder / "recipe.yaml", dump_recipe(result.recipe))
    write_atomically(folder / "history.csv", _csv(result.history))
    if result.front:
        write_atomically(folder / "front.csv", _csv([_flat(record) for record in result.front]))
    write_atomically(folder / "result.json", json.dumps(result.summary, indent=2) + "\n")


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    fields = record["fields"]
    scores = {f"{k} (objective)" if k in fields else k: v for k, v in record["objectives"].items()}
    return scores | fields


def _cell(value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        return ""
    if isinstance(value, str):
        return protect(value)
    return json.dumps(value) if isinstance(value, list | dict | bool) else value


def _csv(rows: list[dict[str, Any]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(protect, rows[0]))
    writer.writerows([_cell(row.get(name)) for name in rows[0]] for row in rows)
    return text.getvalue()
