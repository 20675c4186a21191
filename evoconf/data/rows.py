"""Splitting a file into rows of cells."""

import csv
import io
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from evoconf.core.errors import Place, RecipeError, suggestion
from evoconf.data.text import read_bytes, shown

SPACES = " "  # any run of blanks separates cells
ALIGNED = "  "  # two blanks or a tab do, so a cell may hold single spaces
SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

_BLANK_SEPARATED = {
    SPACES: re.compile(r'"[^"]*"(?!\S)|[^ \t]+'),
    ALIGNED: re.compile(r'"[^"]*"(?!\S)|[^ \t]+(?: [^ \t]+)*'),
}


class Row(NamedTuple):
    line: int
    cells: list[str]  # may still be padded with blanks


def split(lines: list[str], delimiter: str, first: int, file: str) -> Iterator[Row]:
    """The rows in `lines`, which begin at line number `first`."""
    if pattern := _BLANK_SEPARATED.get(delimiter):
        for number, line in enumerate(lines, first):
            if delimiter == SPACES and '"' not in line and line.isascii():
                yield Row(number, line.split())
            else:
                yield Row(number, [cell.strip('"') for cell in pattern.findall(line)])
        return
    reader = csv.reader((line + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True)
    number = first
    try:
        for cells in reader:
            following = first + reader.line_num
            if following > number + 1:
                # A stray quote would swallow rows. Only here be strict, which refuses padding.
                record = lines[number - first : following - first]
                next(csv.reader(record, delimiter=delimiter, skipinitialspace=True, strict=True))
            yield Row(number, cells)
            number = following
    except csv.Error:
        message = "a quote opened on this line is not closed, or a cell is far too long"
        raise RecipeError(message, place=Place(file, number)) from None


def cell_column(line: str, delimiter: str, index: int) -> int:
    """Where cell `index` starts in `line`, counted from 1; the line's end if it has fewer."""
    mark = re.escape(delimiter)
    pattern = _BLANK_SEPARATED.get(delimiter) or re.compile(
        rf'(?:^|(?<={mark})) *((?:"[^"]*")*[^{mark}]*)'
    )
    starts = [match.start(pattern.groups) for match in pattern.finditer(line)]
    return (starts[index] if index < len(starts) else len(line)) + 1


def sheet_rows(path: Path, sheet: str | int | None) -> list[Row]:
    """The rows of one sheet of a workbook: by name, by number from 1, or the only filled one."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(read_bytes(path)))
        names, load = book.sheet_names, partial(book.get_sheet_by_name, load_merged_cells=False)
        if sheet is None:
            filled = [name for name in names if load(name).height] or names
            if len(filled) > 1:
                listed = ", ".join(filled)
                raise RecipeError(f"the workbook has the sheets {listed}; choose one with `sheet`")
            sheet = filled[0]
        elif str(sheet) not in names:
            if not (isinstance(sheet, int) and 1 <= sheet <= len(names)):
                raise RecipeError(f"there is no sheet '{sheet}'{suggestion(sheet, names)}", "sheet")
            sheet = names[sheet - 1]
        values = load(str(sheet)).to_python(skip_empty_area=False)
    except CalamineError as error:
        place = Place(shown(path))
        raise RecipeError(f"this is not a readable workbook: {error}", place=place) from None
    return [Row(number, [_as_text(one) for one in row]) for number, row in enumerate(values, 1)]


def _as_text(value: object) -> str:
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)
