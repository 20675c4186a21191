"""A field type is what a recipe writes; a field is that bound to data; a block stores fields."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field as Setting
from pydantic import PlainValidator, WithJsonSchema
from pydantic_core import PydanticCustomError

from evoconf.core import limits
from evoconf.core.component import Component
from evoconf.core.errors import RecipeError, under
from evoconf.core.population import Array, Shape
from evoconf.formula.arguments import whole_numbers
from evoconf.formula.graph import Node, describe
from evoconf.formula.handles import Symbol
from evoconf.formula.scope import Scope


def _amount(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [_amount(item) for item in value]
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        raise PydanticCustomError("amount", "expected a number, a formula or a list of them")
    return value


_AMOUNT: dict[str, Any] = {"type": ["number", "string", "array"]}
# A number, a formula over data, or a list of them.
Amount = Annotated[Any, PlainValidator(_amount), WithJsonSchema(_AMOUNT | {"items": _AMOUNT})]


class Field(ABC):
    """One named part of a genome."""

    block_type: ClassVar[type["Block"]]
    whole: tuple[int, int] | None = None  # as in `Node`
    logical = False
    default_objective: str | None = None  # what to minimise when the recipe names no objective
    columns = slice(0, 0)  # of its block; set when it joins a genome

    def __init__(self, name: str, shape: Shape, width: int) -> None:
        if width > limits.GENES:
            raise RecipeError(f"{width:,} genes are more than the limit of {limits.GENES:,}")
        self.name, self.shape, self.width = name, shape, width

    @property
    def block_name(self) -> str:
        return self.block_type.shared_name or f"field {self.name}"

    @property
    @abstractmethod
    def digits(self) -> float:
        """log10 of the number of values that it can take; inf for a continuous field."""

    @abstractmethod
    def encode(self, value: Any) -> Array:
        """The genes (width,) of a value from `start`; raises if the field cannot take it."""

    def decode(self, genes: Array) -> Array:
        """(n, *shape), as formulas see it, from the whole block."""
        return genes[:, self.columns].reshape(len(genes), *self.shape)

    def symbol(self, node: Node) -> Symbol:
        """What the field's name means in a formula, given the node that decodes it."""
        return node

    def present(self, genes: Array) -> Array:
        """(n, *shape), as the user's code gets it."""
        return self.decode(genes)

    def describe(self, genes: Array) -> list[Any]:
        """A JSON value for each row, which `encode` takes back."""
        return self.present(genes).tolist()

    def details(self, genes: Array) -> dict[str, Any]:
        """What else a result says of the one candidate in `genes`."""
        return {}

    def numbers(self, value: Any) -> Array:
        """A `start` value as an array of the field's shape."""
        items = np.array(value, object)
        if items.shape != self.shape:
            raise RecipeError(f"expected {describe(self.shape)}, not {describe(items.shape)}")
        for item in items.flat:
            if not isinstance(item, int | float) or not abs(item) < 1e308:
                raise RecipeError(f"expected a number, not {item!r}")
            if isinstance(item, bool) and not self.logical:
                raise RecipeError(f"expected a number, not {str(item).lower()}")
        return items


class Block(ABC):
    """Fields of one storage kind, side by side in an array with a row per candidate."""

    shared_name: ClassVar[str | None] = None  # None: each field has a block of its own
    default_crossover: ClassVar[str]
    default_mutation: ClassVar[str]
    gene_bytes: ClassVar[int] = 4

    def __init__(self, fields: Sequence[Any]) -> None:
        self.fields = list(fields)
        self.name: str = fields[0].block_name
        self.width: int = sum(field.width for field in fields)

    @abstractmethod
    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """Random valid genes, a row per candidate."""

    def to_search(self, genes: Array) -> Array:
        """Genes in the coordinates where operators act. May return its argument."""
        return genes

    def from_search(self, points: Array) -> Array:
        """Valid genes from whatever operators made of those coordinates. May work in place."""
        return points

    def improve(self, genes: Array, rng: np.random.Generator) -> Array:
        """Tuning that the field's own settings ask for, just before scoring."""
        return genes

    def statistics(self, genes: Array) -> dict[str, float]:
        """Extra columns of the history."""
        return {}

    def identity(self, genes: Array) -> Array:
        """Bytes (n, k) that are equal for equal candidates."""
        return np.ascontiguousarray(genes).reshape(len(genes), -1).view(np.uint8)


class FieldType(Component):
    """A named part of the genome."""

    kind: ClassVar[str] = "field"

    when: str | None = Setting(
        None, description="A true/false formula over earlier fields; otherwise it is inactive."
    )

    @abstractmethod
    def bind(self, name: str, scope: Scope) -> Field: ...


class ShapedType(FieldType):
    length: Amount | None = Setting(
        None, description="`n` makes a vector, `[rows, columns]` a matrix."
    )

    def shape(self, scope: Scope) -> Shape:
        if self.length is None:
            return ()
        with under("length"):
            sizes = whole_numbers(scope.node(self.length), "a length")
            if sizes.size not in (1, 2):
                raise RecipeError("a length is one number, or [rows, columns]")
            shape = tuple(sizes.ravel().tolist())
            if min(shape) < 1:
                raise RecipeError(f"a length must be at least 1, not {min(shape)}")
            if math.prod(shape) > limits.GENES:
                genes = math.prod(shape)
                raise RecipeError(f"{genes:,} genes are more than the limit of {limits.GENES:,}")
        return shape


def bounds(ends: list[Any], shape: Shape, scope: Scope) -> tuple[Array, Array]:
    """The two ends of a `range`, each with the field's shape."""
    arrays = []
    for i, end in enumerate(ends):
        with under("range", i):
            value = scope.fixed(end, "an end of a range").astype(float)
            if not (np.abs(value) < 1e307).all():
                raise RecipeError("an end of a range must be finite")
            try:
                arrays.append(np.broadcast_to(value, shape))
            except ValueError:
                raise RecipeError(
                    f"this end is {describe(value.shape)}, but the field is {describe(shape)}"
                ) from None
    low, high = arrays
    if (backwards := low > high).any():
        first, last = low[backwards].flat[0], high[backwards].flat[0]
        raise RecipeError(f"the range is empty: {first:g} is above {last:g}", "range")
    return low, high


Range = Annotated[list[Amount], Setting(min_length=2, max_length=2)]
