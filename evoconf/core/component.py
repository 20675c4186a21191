"""Components: frozen settings classes that a recipe names by `type`.

Declaring `class Swap(Mutation, name="swap")` registers it. Its docstring and the descriptions of
its settings are the reference page and the JSON Schema.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Self, cast

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field
from pydantic_core import PydanticCustomError, core_schema

from evoconf.core.errors import suggestion

# kind -> name -> class
REGISTRY: dict[str, dict[str, type["Component"]]] = defaultdict(dict)


def _whole(value: object) -> object:
    """Lets `1e5` serve as a count."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


Whole = Annotated[int, BeforeValidator(_whole)]
Count = Annotated[int, Field(ge=1), BeforeValidator(_whole)]
PopulationSize = Annotated[int, Field(ge=2, le=10**6), BeforeValidator(_whole)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0)]


class Settings(BaseModel):
    """A mapping in a recipe. Declare settings as `size: Count = Field(2, description=...)`."""

    # Strict, because lax mode reads `true` as 1.0. Deferred, because most classes go unused.
    model_config = ConfigDict(
        frozen=True, extra="forbid", strict=True, allow_inf_nan=False, defer_build=True
    )

    def replace(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


class Component(Settings):
    """Settings with behaviour. Each kind has a base class that sets `kind`."""

    kind: ClassVar[str]
    type_name: ClassVar[str]

    def __init_subclass__(cls, name: str | None = None, **options: Any) -> None:
        super().__init_subclass__(**options)
        if name is None:
            return
        taken = REGISTRY[cls.kind].get(name)
        if taken and (taken.__module__, taken.__qualname__) != (cls.__module__, cls.__qualname__):
            raise TypeError(f"the {cls.kind} '{name}' is already defined by {taken.__module__}")
        cls.type_name = name
        REGISTRY[cls.kind][name] = cls

    @classmethod
    def from_recipe(cls, value: object) -> Self:
        """The registered component of this kind that `name` or `{type: name, ...}` describes."""
        if isinstance(value, cls):
            return value
        settings = {"type": value} if isinstance(value, str) else value
        known = REGISTRY[cls.kind]
        if not isinstance(settings, dict) or "type" not in settings:
            raise _mistake(f"expected the {cls.kind}'s type, one of: {', '.join(sorted(known))}")
        name = settings["type"]
        if not isinstance(name, str) or name not in known:
            raise _mistake(f"unknown {cls.kind} type '{name}'{suggestion(name, sorted(known))}")
        rest = {key: item for key, item in settings.items() if key != "type"}
        return cast(Self, known[name].model_validate(rest))

    def to_recipe(self) -> dict[str, Any]:
        """The inverse of `from_recipe`, with every default filled in."""
        return {"type": self.type_name, **self.model_dump(exclude_none=True)}


def _mistake(message: str) -> PydanticCustomError:
    return PydanticCustomError("component_type", "{message}", {"message": message})


@dataclass(frozen=True)
class Slot:
    """Marks a setting that holds any component of a kind: `Annotated[Survival, Slot(Survival)]`.

    With `many` it holds a list, which a recipe may shorten to its only item.
    """

    base: type[Component]
    many: bool = False

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> core_schema.CoreSchema:
        dump = core_schema.plain_serializer_function_ser_schema(_dump)
        one = core_schema.no_info_plain_validator_function(
            self.base.from_recipe, serialization=dump
        )
        if not self.many:
            return one
        return core_schema.no_info_before_validator_function(
            lambda value: value if isinstance(value, list) else [value],
            core_schema.list_schema(one),
            serialization=dump,
        )

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> dict[str, Any]:
        # The schema generator expands this marker from the registry.
        one = {"x-component": self.base.kind}
        return {"anyOf": [one, {"type": "array", "items": dict(one)}]} if self.many else one


def _dump(parts: Component | list[Component]) -> Any:
    if isinstance(parts, Component):
        return parts.to_recipe()
    return _dump(parts[0]) if len(parts) == 1 else [part.to_recipe() for part in parts]
