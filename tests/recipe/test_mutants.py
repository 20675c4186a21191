"""A good recipe, damaged at random, gives a run or a diagnostic with a place: never a traceback.

EVOCONF_MUTANTS=FIRST:LAST tries other seeds.
"""

import copy
import os
import random
import re
import shutil
from functools import cache
from pathlib import Path

import pytest
from jsonschema import Draft7Validator

import evoconf
from evoconf.cli.init import STARTERS
from evoconf.core.component import REGISTRY
from evoconf.formula.functions import BUILDERS
from evoconf.recipe.diagnostics import render
from evoconf.recipe.document import dump_recipe, open_document
from evoconf.recipe.schema import recipe_schema

SEEDS = range(*map(int, os.environ.get("EVOCONF_MUTANTS", "0:400").split(":")))
VALUES = [
    None,
    True,
    -1,
    0,
    1,
    2,
    3,
    0.5,
    1e300,
    10**30,
    float("nan"),
    float("inf"),
    "",
    "x",
    "a b",
]
VALUES += [
    "\0",
    "é" * 300,
    [],
    [0],
    [1, 1],
    [2, 3],
    [[0, 1]],
    ["x"],
    [None],
    {},
    {"x": 1},
    {"x": []},
]
TOKENS = [*"+-*/@^<>()[],:.'0123", "==", " if ", " else ", " and ", "not ", "None", "1e308", "[0]"]
TOKENS += ["[:, None]", "[::-1]", ", axis=1", "[]", "''", ".T", " in "]
EVERY_KIND = {
    "data": {"m": [[0, 1, 2], [1, 0, 3], [2, 3, 0]], "t": {"a": [1, 2, 3], "s": ["u", "w", "u"]}},
    "genome": {
        "x": {"type": "real", "range": [-1, 1]},
        "v": {"type": "int", "range": [0, 3], "length": 3},
        "b": {"type": "bool", "length": 3},
        "p": {"type": "permutation", "length": 3},
        "c": {"type": "choice", "values": {"u": {"k": 1}, "w": {"k": 2}}},
        "q": {"type": "bits", "width": 2, "when": "x > 0"},
    },
    "minimize": "x",
}
ATOMS = [*"xvbpcqmt012", "-1", "0.5", "c.k", "t.a", "t.s", "'u'", "v[:0]", "true", "inf", "None"]
PYDANTIC_WORDING = re.compile(r"Input should|Field required|Extra inputs|[Vv]alue error|validation")


@pytest.fixture(scope="module")
def originals(root, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mutants")
    shutil.copytree(STARTERS, folder / "starters")
    shutil.copytree(root / "recipes", folder / "recipes")
    return sorted(folder.rglob("*.yaml"))


def slots(node):
    """(container, key) for every value in a recipe."""
    for key in range(len(node)) if isinstance(node, list) else node:
        yield node, key
        if isinstance(node[key], list | dict):
            yield from slots(node[key])


def damage_structure(data, rng):
    everywhere = list(slots(data))
    container, key = rng.choice(everywhere)
    other, other_key = rng.choice(everywhere)
    move = rng.random()
    if move < 0.15:
        del container[key]
    elif move < 0.3:
        container[key] = copy.deepcopy(other[other_key])
    else:
        container[key] = copy.deepcopy(rng.choice(VALUES))


def damage_component(data, rng):
    """Another type, or one more setting, for a component."""
    data["algorithm"] = data.get("algorithm") or rng.choice(sorted(REGISTRY["algorithm"]))
    places = [
        (container, key, kind)
        for container, key in slots(data)
        for kind in ["field" if container is data.get("genome") else key]
        if kind in REGISTRY and kind not in ("data", "termination")
    ]
    container, key, kind = rng.choice(places)
    part = container[key] if isinstance(container[key], dict) else {"type": container[key]}
    if str(part.get("type")) not in REGISTRY[kind] or rng.random() < 0.3:
        part = {"type": rng.choice(sorted(REGISTRY[kind]))}
    if settings := sorted(REGISTRY[kind][part["type"]].model_fields):
        setting = rng.choice(settings)
        part[setting] = copy.deepcopy(rng.choice(sorted(REGISTRY.get(setting, ())) or VALUES))
    container[key] = part


def damage_formula(data, rng):
    keys = ("define", "minimize", "maximize", "constraints")
    sections = {key: data[key] for key in keys if key in data} or {"minimize": "1"}
    texts = [(part, key) for part, key in slots(sections) if isinstance(part[key], str)]
    container, key = rng.choice(texts or [(sections, "minimize")])
    tokens = re.findall(
        r"\w+|\W", str(container.get(key) if container is sections else container[key])
    )
    at, names = rng.randrange(len(tokens) or 1), re.findall(r"[a-z]\w*", str(data.get("genome")))
    names = [*names[:1], *re.findall(r"\w+", str(sections)), *map(str, data.get("data") or ())]
    call = f"{rng.choice(sorted(BUILDERS))}({', '.join(rng.choices(names, k=rng.randint(1, 3)))})"
    tokens[at : at + rng.randint(0, 1)] = [
        rng.choice([rng.choice(TOKENS), rng.choice(names), call])
    ]
    container[key] = "".join(tokens) if rng.random() < 0.8 else f"sum({call})"
    data.update(sections)


def formula(rng, depth):
    """Well formed, but careless of shapes and types."""
    if depth == 0 or rng.random() < 0.2:
        return rng.choice(ATOMS)
    a, b, c = (formula(rng, depth - 1) for _ in range(3))
    name = rng.choice(sorted(BUILDERS))
    calls = [
        f"{name}({a})",
        f"{name}({a}, {b})",
        f"{name}({a}, {b}, {c})",
        f"{name}({a}, axis={b})",
    ]
    forms = [
        f"{a}[{b}]",
        f"{a}[{b}, {c}]",
        f"{a}[{b}:{c}]",
        f"[{a}, {b}]",
        f"({a} if {b} else {c})",
    ]
    operation = f"({a} {rng.choice(['+', '/', '^', '@', '<=', '==', 'and', 'or', '%'])} {b})"
    return rng.choice([*calls, *calls[:2], *forms, operation, operation])


def stray_formula(rng):
    data, text = copy.deepcopy(EVERY_KIND), formula(rng, rng.choice([1, 1, 2, 3]))
    uses = [
        {"minimize": f"sum({text})"},
        {"constraints": [rng.choice([text, f"{text} <= 1", f"{text} == x"])]},
        {"define": {"d": text}},
        {"genome": data["genome"] | {"z": {"type": "bool", rng.choice(["when", "length"]): text}}},
        {"evaluate": {"type": "external", "outputs": ["y"]}, "minimize": text.replace("m", "y", 1)},
    ]
    return dump_recipe(data | rng.choice(uses))


def mutant(original, rng):
    if rng.random() < 0.3:
        return stray_formula(rng)
    if rng.random() < 0.15:
        text = original.read_text(encoding="utf-8")
        at = rng.randrange(len(text))
        return (
            text[:at]
            + rng.choice(["", *"\n\t :,-[]{}&*!|>'\"#%?"])
            + text[at + rng.randint(0, 3) :]
        )
    data = open_document(original).data
    rng.choice([damage_structure, damage_component, damage_formula])(data, rng)
    if rng.random() < 0.2:
        damage_structure(data, rng)
    return dump_recipe(data)


@cache
def editor():
    return Draft7Validator(recipe_schema())


def outcome(path: Path):
    try:
        pipeline = evoconf.load(path)
        editor().validate(open_document(path).data)  # what runs must not be underlined
        # A damaged command is not something to run.
        if pipeline.assembly.recipe.evaluate is None:
            evoconf.run(path, 1, {"termination": {"generations": 1, "evaluations": 250}})
        return "ran"
    except evoconf.RunError:
        return "ran"
    except evoconf.RecipeError as error:
        assert error.findings
        assert all(finding.place for finding in error.findings)
        assert not PYDANTIC_WORDING.search(str(error))
        assert "error: " in render(error.findings)
        return "refused"


def test_mutants(originals):
    outcomes, crashes = [], []
    for seed in SEEDS:
        rng = random.Random(seed)
        original = rng.choice(originals)
        path = original.with_name("mutant.yml")
        path.write_text(text := mutant(original, rng), encoding="utf-8")
        try:
            outcomes.append(outcome(path))
        except Exception as error:
            error.add_note(f"seed {seed}, from {original.name}:\n{text}")
            crashes.append(error)
    if crashes:
        raise ExceptionGroup("mutants that crashed", crashes)
    assert outcomes.count("ran") > len(SEEDS) / 20
    assert outcomes.count("refused") > len(SEEDS) / 4
