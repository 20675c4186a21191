"""`evoconf run`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from evoconf.cli.base import INFEASIBLE, command


@command("run")
def run(
    recipe: Annotated[Path, typer.Argument(help="The recipe's YAML file.")],
    seed: Annotated[int | None, typer.Option(min=0, help="Instead of the recipe's seed.")] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="A.B=VALUE", help="Change one setting; repeatable."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="A new or empty folder [default: runs/NAME-TIME].")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print result.json alone.")] = False,
) -> None:
    """Run a recipe."""
    from evoconf.cli.progress import watching
    from evoconf.cli.summary import heading, summary
    from evoconf.engine.api import begin, prepare
    from evoconf.engine.folder import claim, claim_default, write_result
    from evoconf.recipe.diagnostics import render
    from evoconf.recipe.document import parse_overrides

    assembly = prepare(recipe, seed, parse_overrides(settings or []))
    if assembly.notes:
        print(render(assembly.notes), file=sys.stderr)
    folder = claim(out) if out else claim_default(assembly.recipe.name or "")
    pipeline = begin(assembly, folder)
    print(heading(assembly, pipeline.workplace.seed), file=sys.stderr if as_json else sys.stdout)
    with watching(assembly.rules) as watch:
        result = pipeline.run(watch)
    write_result(folder, result)
    result.folder = folder
    print(json.dumps(result.summary, indent=2) if as_json else summary(result))
    if not result.feasible:
        raise typer.Exit(INFEASIBLE)
