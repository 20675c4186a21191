"""Sizes past which a recipe is refused, before anything is allocated."""

from evoconf.core.errors import RecipeError

RECIPE_BYTES = 16 * 2**20
RECIPE_NODES = 5_000_000
NESTING = 100
FORMULA_CHARACTERS = 100_000
FORMULA_TERMS = 2_000
GENES = 10**7
VALUE_ELEMENTS = 10**8

_ALWAYS_AVAILABLE = 2**28


def require_memory(needed: float, what: str, *path: str | int) -> None:
    """Refuse `what` if its `needed` bytes exceed the machine's memory or the process's cap."""
    if needed < _ALWAYS_AVAILABLE:
        return
    import psutil

    available = psutil.virtual_memory().total
    if hasattr(psutil, "RLIMIT_AS"):
        cap = psutil.Process().rlimit(psutil.RLIMIT_AS)[0]
        available = available if cap == psutil.RLIM_INFINITY else min(available, cap)
    if needed > available:
        raise RecipeError(
            f"{what} needs about {needed / 1e9:,.1f} GB of memory, "
            f"and there are {available / 1e9:,.1f} GB",
            *path,
        )
