"""What an unquoted YAML scalar means, and how to write values so that they read back the same.

The rules are YAML 1.2's, under which `1e-3` is a number and `no`, `1:30` and dates are text.
A whole number with a leading zero is text too: `0101` is a bit string or a part number.
"""

import math
import re
from pathlib import PurePath
from typing import Any

import numpy as np
import yaml

_WORDS: dict[str, Any] = {
    **dict.fromkeys(["", "~", "null", "Null", "NULL"]),
    **dict.fromkeys(["true", "True", "TRUE"], True),
    **dict.fromkeys(["false", "False", "FALSE"], False),
    **{sign + word: math.inf for sign in ("", "+") for word in (".inf", ".Inf", ".INF")},
    **dict.fromkeys(["-.inf", "-.Inf", "-.INF"], -math.inf),
    **dict.fromkeys([".nan", ".NaN", ".NAN"], math.nan),
}
_DIGITS = r"\d+(?:_\d{3})*"
_NUMBER = re.compile(
    r"[-+]?(?:(?P<whole>0|[1-9]\d{0,300}(?:_\d{3}){0,2}|0x[\da-fA-F]{1,200}|0o[0-7]{1,200})"
    rf"|(?!0\d+$)(?:{_DIGITS}(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?)",
    re.ASCII,
)


def resolve(text: str) -> Any:
    if number := _NUMBER.fullmatch(text):
        return int(text, 0) if number["whole"] else float(text)
    return _WORDS.get(text, text)


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_data(self, data: Any) -> yaml.Node:
        if isinstance(data, np.ndarray | np.generic):
            data = data.tolist()
        if isinstance(data, str | PurePath):
            # PyYAML itself quotes whatever an older reader would take for something else.
            text = str(data)
            misread = resolve(text) is not text or _unbalanced(text)
            return self.represent_scalar("tag:yaml.org,2002:str", text, "'" if misread else None)
        return super().represent_data(list(data) if isinstance(data, tuple) else data)


def _unbalanced(text: str) -> bool:
    return text.count("(") > text.count(")")


def dump_recipe(data: dict[str, Any]) -> str:
    """YAML that `open_document` reads back to equal values."""
    # Top-level keys get a line each, however simple their values
    options: dict[str, Any] = {"sort_keys": False, "allow_unicode": True, "width": 100}
    return "".join(
        yaml.dump(
            {key: value},
            Dumper=_Dumper,
            default_flow_style=None if isinstance(value, dict | list | tuple) else False,
            **options,
        )
        for key, value in data.items()
    )
