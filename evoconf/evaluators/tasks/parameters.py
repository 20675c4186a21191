"""Matching a function's parameters to the names that a recipe offers."""

import ast
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from evoconf.core.errors import RecipeError, RunError, suggestion


@dataclass(frozen=True)
class Parameters:
    names: tuple[str, ...]
    required: frozenset[str]
    open_ended: bool  # it has **kwargs
    positional: bool  # some are positional-only

    @classmethod
    def of(cls, function: Callable[..., Any]) -> "Parameters":
        try:
            found = inspect.signature(function).parameters.values()
        except (TypeError, ValueError) as error:
            raise RunError(f"cannot tell the function's parameters: {error}") from None
        named = [one for one in found if one.kind not in (one.VAR_KEYWORD, one.VAR_POSITIONAL)]
        return cls(
            tuple(one.name for one in named),
            frozenset(one.name for one in named if one.default is one.empty),
            any(one.kind is one.VAR_KEYWORD for one in found),
            any(one.kind is one.POSITIONAL_ONLY for one in found),
        )

    @classmethod
    def read(cls, arguments: ast.arguments) -> "Parameters":
        leading = [one.arg for one in arguments.posonlyargs + arguments.args]
        keywords = [one.arg for one in arguments.kwonlyargs]
        required = leading[: len(leading) - len(arguments.defaults)]
        required += [n for n, d in zip(keywords, arguments.kw_defaults, strict=True) if d is None]
        return cls(
            (*leading, *keywords),
            frozenset(required),
            arguments.kwarg is not None,
            bool(arguments.posonlyargs),
        )

    def match(self, always: Sequence[str], on_request: Sequence[str]) -> list[str]:
        """The names to pass. `**kwargs` takes `always`; the others must be asked for."""
        offered = [*always, *on_request, "seed"]
        for name in self.names:
            if name in self.required and name not in offered:
                raise RecipeError(
                    f"the function's parameter '{name}' is not a field, data or define"
                    f"{suggestion(name, offered)}",
                    "function",
                )
        wanted = [name for name in self.names if name in offered]
        return wanted + [name for name in always if self.open_ended and name not in wanted]
