"""The settings that say where a program's outputs are."""

import re
from pathlib import PurePath
from typing import Annotated, Any

from pydantic import Field

from evoconf.core.component import Settings, Whole
from evoconf.core.errors import RecipeError
from evoconf.evaluators.tasks.readers import Reader

_TABLE_OPTIONS = {"columns", "skip_rows"}


class Output(Settings):
    """Where one output is found. Give one of `json`, `regex` and `column`."""

    key: str | None = Field(
        None, alias="json", description="A key of the last JSON object; dots lead into it."
    )
    regex: str | None = Field(
        None, description="The last match's group. Several groups make a vector."
    )
    all: bool | None = Field(None, description="With `regex`: every match, as a vector.")
    column: Annotated[Whole, Field(ge=0)] | str | None = Field(
        None, description="A table's column, by name or counted from 0, as a vector."
    )
    columns: list[str] | None = Field(
        None, min_length=1, description="With `column`: a name for each of the table's columns."
    )
    skip_rows: Annotated[Whole, Field(ge=0)] | None = Field(
        None, description="With `column`: lines to skip before the table."
    )
    file: str | None = Field(None, description="A file in the call's folder; by default stdout.")

    model_config = Settings.model_config | {"serialize_by_alias": True}

    def reader(self) -> Reader:
        if [self.key, self.regex, self.column].count(None) != 2:
            raise RecipeError("give exactly one of `json`, `regex` and `column`")
        options: dict[str, Any] = self.model_dump(include=_TABLE_OPTIONS, exclude_none=True)
        if options and self.column is None:
            raise RecipeError("this goes only with `column`", next(iter(options)))
        if self.all and self.regex is None:
            raise RecipeError("this goes only with `regex`", "all")
        try:
            pattern = None if self.regex is None else re.compile(self.regex, re.MULTILINE)
        except (re.error, RecursionError, OverflowError) as error:
            raise RecipeError(f"not a regular expression: {error}", "regex") from None
        file = None if self.file is None else inside(self.file, "file")
        return Reader(file, self.key, pattern, bool(self.all), self.column, options)


def inside(name: str, *path: str | int) -> str:
    """A path in the call's own folder, in its plain form."""
    pure = PurePath(name)
    if pure.is_absolute() or ".." in pure.parts or not pure.parts or "\0" in name:
        raise RecipeError(f"'{name}' must name a file inside the call's own folder", *path)
    return str(pure)
