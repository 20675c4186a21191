"""`evoconf predict`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from evoconf.cli.base import command


@command("predict")
def predict(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder of a finished run.")],
    file: Annotated[Path, typer.Argument(help="A table with the formula's inputs.")],
    out: Annotated[Path | None, typer.Option(help="A new CSV file, instead of stdout.")] = None,
    nodes: Annotated[
        int | None,
        typer.Option(min=1, help="Use the front's largest formula with at most this many nodes."),
    ] = None,
) -> None:
    """Apply a run's formula to new rows, and print them as CSV with the predictions last."""
    from evoconf.core.errors import RecipeError
    from evoconf.engine.prediction import predictions, write_csv

    columns, notes = predictions(folder, file, nodes)
    for note in notes:
        print(f"evoconf: note: {note}", file=sys.stderr)
    if out is None:
        write_csv(columns, sys.stdout)
        return
    try:
        stream = out.open("x", encoding="utf-8", newline="")
    except OSError as error:
        raise RecipeError(f"cannot create {out}: {error.strerror}") from None
    with stream:
        write_csv(columns, stream)
