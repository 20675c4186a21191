"""The `termination` mapping of a recipe, whose keys are the registered rules."""

from functools import cache
from typing import Annotated, Any

from pydantic import Field, PlainValidator, WithJsonSchema, create_model

from evoconf.core.component import REGISTRY, Settings
from evoconf.termination.rules import StopRule


def termination_model() -> type[Settings]:
    return _model(tuple(REGISTRY[StopRule.kind]))


@cache
def _model(names: tuple[str, ...]) -> type[Settings]:
    fields: dict[str, Any] = {}
    for name in names:
        rule = REGISTRY[StopRule.kind][name]
        limit: Any = rule.model_fields["limit"].rebuild_annotation()
        fields[name] = (limit | None, Field(None, description=rule.__doc__))
    return create_model("Termination", __base__=Settings, **fields)


def _limits(value: object) -> dict[str, Any]:
    return termination_model().model_validate(value).model_dump(exclude_none=True)


Termination = Annotated[
    dict[str, Any], PlainValidator(_limits), WithJsonSchema({"x-termination": True})
]


def stop_rules(limits: dict[str, Any]) -> list[StopRule]:
    """In the order they were registered, so that a target met on the last generation is named."""
    names = [name for name in REGISTRY[StopRule.kind] if name in limits]
    return [StopRule.from_recipe({"type": name, "limit": limits[name]}) for name in names]
