"""The known candidates under `start`."""

from pathlib import Path
from typing import Any

from evoconf.core.errors import RecipeError, suggestion, under
from evoconf.data.table import read_table
from evoconf.genomes.genome import Genome
from evoconf.problem.problem import Start
from evoconf.recipe.document import parse_overrides


def read_starts(path: Path) -> list[dict[str, Any]]:
    """A column for each field; a cell is written as it would be in the recipe."""
    table = read_table(path)
    columns = {header: table.text(header) for header in table.headers}
    return [
        parse_overrides(f"{name}={cells[row]}" for name, cells in columns.items() if cells[row])
        for row in range(len(table))
    ]


def encode_start(values: dict[str, Any], genome: Genome) -> Start:
    start = {}
    for name, value in values.items():
        with under(name):
            if name not in genome.fields:
                raise RecipeError(f"there is no field '{name}'{suggestion(name, genome.fields)}")
            if value is not None or name not in genome.conditions:
                start[name] = genome.fields[name].encode(value)
    return start
