"""Every shipped recipe runs from outside the checkout."""

import csv
import json
import shutil
from pathlib import Path

import pytest
import yaml

RECIPES = Path(__file__).resolve().parents[1] / "recipes"
PROGRAMS = {"amplifier": "ngspice", "xz-flags": "xz"}


@pytest.mark.parametrize("recipe", sorted(RECIPES.rglob("*.yaml")), ids=lambda path: path.stem)
def test_a_shipped_recipe(recipe, cli, tmp_path):
    if recipe.stem in PROGRAMS and not shutil.which(PROGRAMS[recipe.stem]):
        pytest.skip(f"{PROGRAMS[recipe.stem]} is not installed")
    done = cli("run", recipe, "--seed", 1, "--json", "--out", "out")
    assert done.returncode == 0 and "warning" not in done.stderr.lower(), done.stderr
    result, out = json.loads(done.stdout), tmp_path / "out"
    assert result == json.loads((out / "result.json").read_text())
    assert all(record["feasible"] for record in result["front"] or [result["best"]])
    with (out / "history.csv").open() as file:
        header, *rows = csv.reader(file)
    assert header[:5] == ["generation", "evaluations", "best", "mean", "worst"]
    assert len(rows) == result["generations"] + 1
    assert (out / "front.csv").exists() == bool(result["front"])
    assert yaml.safe_load((out / "recipe.yaml").read_text())["algorithm"]["type"] != "auto"


def test_a_seed_gives_the_same_history_in_a_fresh_process(cli, tmp_path):
    for out, seed in (("a", 5), ("b", 5), ("c", 6)):
        done = cli("run", RECIPES / "pose-search.yaml", "--seed", seed, "--out", out)
    a, b, c = ((tmp_path / out / "history.csv").read_bytes() for out in "abc")
    assert a == b != c
    assert all(word in done.stdout for word in ("111101011001010", "67.5", "stopped by stagnation"))
