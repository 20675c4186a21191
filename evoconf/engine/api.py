"""`evoconf.run` and `evoconf.load`."""

import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from evoconf.core.evaluation import Workplace
from evoconf.engine.folder import claim, write_result
from evoconf.engine.loop import Pipeline
from evoconf.engine.result import Result
from evoconf.recipe.binding import Assembly, assemble
from evoconf.recipe.document import open_document

Source = str | Path | Mapping[str, Any]


def prepare(source: Source, seed: int | None, overrides: Mapping[str, Any] | None) -> Assembly:
    changes = {**(overrides or {}), **({} if seed is None else {"seed": seed})}
    return assemble(open_document(source, changes))


def begin(assembly: Assembly, folder: Path | None = None) -> Pipeline:
    seed = assembly.recipe.seed
    return Pipeline(assembly, Workplace(secrets.randbelow(10**9) if seed is None else seed, folder))


def load(
    source: Source, seed: int | None = None, overrides: Mapping[str, Any] | None = None
) -> Pipeline:
    """Assemble a recipe, from a file or a mapping, without running it."""
    return begin(prepare(source, seed, overrides))


def run(
    source: Source,
    seed: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    out: str | Path | None = None,
) -> Result:
    """Run a recipe, from a file or a mapping. It writes a folder only when given `out`."""
    assembly = prepare(source, seed, overrides)
    folder = None if out is None else claim(Path(out))
    result = begin(assembly, folder).run()
    if folder:
        write_result(folder, result)
        result.folder = folder
    return result
