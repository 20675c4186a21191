import json
import runpy
from pathlib import Path

import pytest
from jsonschema import Draft7Validator

import evoconf
from evoconf.cli.init import STARTERS
from evoconf.recipe.document import open_document
from evoconf.recipe.model import Recipe
from evoconf.recipe.reference import about, kinds, settings_of
from evoconf.recipe.result_schema import result_schema
from evoconf.recipe.schema import recipe_schema

ROOT = Path(__file__).parents[2]
SHIPPED = sorted([*ROOT.glob("recipes/**/*.yaml"), *STARTERS.glob("*/recipe.yaml")])
BAD = sorted(path for path in Path(__file__).parent.glob("bad/*.yaml") if path.stem[:5] != "yaml-")


@pytest.fixture(scope="module")
def schema():
    Draft7Validator.check_schema(recipe_schema())
    return Draft7Validator(recipe_schema())


def test_generated_files_are_current():
    for name, text in runpy.run_path(ROOT / "schemas/generate.py")["generated"]().items():
        stored = (ROOT / name).read_text(encoding="utf-8")
        assert stored.splitlines() == text.splitlines(), "run `python schemas/generate.py`"


def test_the_command_prints_the_schemas(cli):
    assert json.loads(cli("schema").stdout) == recipe_schema()
    assert json.loads(cli("schema", "result").stdout) == result_schema()


def test_every_component_and_setting_is_described():
    for kind, components in kinds().items():
        for name, component in components.items():
            assert about(component), name
            silent = [one.name for one in settings_of(component) if not one.description]
            assert silent == [] or kind == "termination", name


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_shipped_recipes_and_their_saved_forms_fit(schema, path):
    schema.validate(open_document(path).data)
    schema.validate(evoconf.load(path).assembly.saved_recipe(1))


@pytest.mark.parametrize("path", BAD, ids=lambda path: path.stem)
def test_the_schema_and_validate_agree_on_structure(schema, path):
    document = open_document(path)
    try:
        sound = bool(document.parse(Recipe))
    except evoconf.RecipeError:
        sound = False
    assert schema.is_valid(document.data) == sound


@pytest.mark.parametrize("name", ["bits", "pareto", "regression", "tour"])
def test_results_fit_their_schema_and_have_no_key_that_it_lacks(name):
    result = evoconf.run(STARTERS / name / "recipe.yaml", 1, {"termination.evaluations": 300})
    schema = result_schema()
    for mapping in (schema, *schema["definitions"].values()):
        mapping["additionalProperties"] = False
    Draft7Validator(schema).validate(result.to_dict())
