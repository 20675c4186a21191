"""What each component is and takes, for `list`, `explain` and the manual's reference page."""

import inspect
import json
from typing import Any, NamedTuple

from pydantic import BaseModel

from evoconf.core.component import REGISTRY, Component
from evoconf.recipe.model import Recipe
from evoconf.recipe.plugins import load_components
from evoconf.recipe.schema import Schema, model_schema

_ORDER = ("field", "data", "evaluator", "algorithm", "selection", "crossover", "mutation")
_TYPES = {
    "integer": "whole number",
    "string": "text",
    "boolean": "true or false",
    "array": "list",
    "object": "mapping",
}
_BOUNDS = {"minimum": ">=", "exclusiveMinimum": ">", "maximum": "<=", "exclusiveMaximum": "<"}


class Setting(NamedTuple):
    name: str
    values: str
    default: str  # "required", or empty when leaving it out has no one equivalent value
    description: str


def kinds() -> dict[str, dict[str, type[Component]]]:
    """The registry, in the order in which a recipe uses the kinds."""
    load_components()
    order = dict.fromkeys([*_ORDER, *sorted(REGISTRY)])
    return {kind: dict(sorted(REGISTRY[kind].items())) for kind in order if REGISTRY[kind]}


def about(documented: Any) -> str:
    return " ".join(inspect.cleandoc(documented.__doc__ or "").split())


def settings_of(model: type[BaseModel]) -> list[Setting]:
    """Those that must be given come first."""
    schema = model_schema(model)
    settings = []
    for name, one in schema["properties"].items():
        default = one.get("default")
        shown = "" if default in (None, [], {}) else json.dumps(default).replace('"', "")
        shown = "required" if name in schema.get("required", ()) else shown
        values = _values(one, schema["definitions"])
        settings.append(Setting(name, values, shown, one.get("description", "")))
    return sorted(settings, key=lambda setting: setting.default != "required")


def _values(schema: Schema, definitions: Schema) -> str:
    return " or ".join(dict.fromkeys(_alternatives(schema, definitions))) or "anything"


def _alternatives(schema: Schema, definitions: Schema) -> list[str]:
    if "$ref" in schema:
        return _alternatives(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    if "anyOf" in schema:
        return [word for one in schema["anyOf"] for word in _alternatives(one, definitions)]
    if "enum" in schema or "const" in schema:
        return [f"`{value}`" for value in schema.get("enum") or [schema["const"]]]
    if "x-component" in schema or "x-termination" in schema:
        return [schema.get("x-component", "mapping")]
    bounds = [f"{sign} {schema[key]:,.15g}" for key, sign in _BOUNDS.items() if key in schema]
    types = schema.get("type", [])
    words = [_TYPES.get(one, one) for one in ([types] if isinstance(types, str) else types)]
    return [f"{word} {' and '.join(bounds)}".strip() for word in words if word != "null"]


def reference_page() -> str:
    lines = [
        "# Components",
        "",
        "Every key of a recipe, and every component with its settings. `evoconf list` and "
        "`evoconf explain NAME` show the same at the command line. "
        "`python schemas/generate.py` writes this page.",
        "",
        "## The recipe",
        *_table(Recipe),
    ]
    for kind, components in kinds().items():
        lines += ["", f"## {kind.replace('_', ' ').capitalize()}"]
        if kind == "termination":  # each is written `name: limit`
            lines += ["", "| Key | Values | Ends the run when |", "|---|---|---|"]
            for name, rule in components.items():
                lines.append(f"| `{name}` | {settings_of(rule)[0].values} | {about(rule)} |")
            continue
        for name, component in components.items():
            lines += ["", f"### `{name}`", "", about(component), *_table(component)]
    return "\n".join(lines) + "\n"


def _table(model: type[BaseModel]) -> list[str]:
    rows = [
        "| " + " | ".join(cell.replace("|", "\\|") for cell in (f"`{name}`", *rest)) + " |"
        for name, *rest in settings_of(model)
    ]
    return ["", "| Setting | Values | Default | Meaning |", "|---|---|---|---|", *rows] * bool(rows)
