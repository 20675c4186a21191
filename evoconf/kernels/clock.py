"""Watches the compiling of kernels, which only a machine's first runs pay for."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from numba.core import event


@contextmanager
def compiling() -> Iterator[Callable[[], float]]:
    """Gives a function that tells the seconds so far."""
    timer = event.TimingListener()
    with event.install_listener("numba:compile", timer):
        yield lambda: timer.duration if timer.done else 0.0


def on_first_compilation(notify: Callable[[], None]) -> AbstractContextManager[Any]:
    """Within this context, `notify` is called once if a kernel is not in the cache yet."""

    class Listener(event.Listener):
        pending = True

        def on_start(self, happening: Any) -> None:
            if self.pending and happening.data["dispatcher"].__module__.startswith("evoconf."):
                self.pending = False
                notify()

        def on_end(self, happening: Any) -> None:
            pass

    return event.install_listener("numba:compile", Listener())
