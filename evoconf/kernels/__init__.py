"""Compiled loops on plain arrays; the only place that imports numba.

Write `from evoconf import kernels` and call `kernels.bits.flip(...)`: a module is imported on
first use, so commands that run no search never pay for numba.
"""

from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    return import_module(f"{__name__}.{name}")
