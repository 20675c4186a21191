"""The decorators that compile kernels, and the cache that keeps the machine code."""

import hashlib
import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numpy.typing import NDArray
from platformdirs import user_cache_path

Array = NDArray[Any]

# Fused multiply-add only: the other fastmath flags would break NaN and infinity.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}, "nogil": True}
_SIBLING_IMPORT = re.compile(rb"^from evoconf\.kernels(?:\.| import )(\w+)", re.MULTILINE)


@cache
def _fingerprint(source: Path) -> str:
    """Covers the kernels that a file imports too, which numba's own check would miss."""
    text = source.read_bytes()
    siblings = [Path(__file__).with_name(f"{n.decode()}.py") for n in _SIBLING_IMPORT.findall(text)]
    imported = "".join(_fingerprint(sibling) for sibling in siblings)
    return hashlib.sha256(text + imported.encode()).hexdigest()[:16]


@cache
def _cache_folder(source: Path) -> Path | None:
    """Outside the package, so that a read-only install is cached as well."""
    root = Path(os.environ.get("EVOCONF_CACHE") or user_cache_path("evoconf"))
    folder = root / f"{source.stem}-{_fingerprint(source)}"
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return folder if os.access(folder, os.W_OK) else None


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls, and cache it on disk."""
    folder = _cache_folder(Path(function.__code__.co_filename))
    # numba reads this setting when it decorates; the user's own kernels must not see ours.
    theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder or "")
    try:
        return numba.njit(cache=folder is not None, no_cfunc_wrapper=True, **_OPTIONS)(function)
    finally:
        numba.config.CACHE_DIR = theirs


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call."""
    return numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """A helper that is always merged into its caller, so that loops around it vectorise."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
    return numba.njit(**options, **_OPTIONS)(function)
