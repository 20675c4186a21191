"""The time that goes on compiling kernels, which only a machine's first runs pay."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from numba.core import event


@contextmanager
def compiling() -> Iterator[Callable[[], float]]:
    """Gives a function that tells the seconds so far."""
    timer = event.TimingListener()
    with event.install_listener("numba:compile", timer):
        yield lambda: timer.duration if timer.done else 0.0
