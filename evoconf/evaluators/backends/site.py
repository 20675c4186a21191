"""What runs on a Dask worker: a copy of the user's files, and worker processes of our own.

The calls stay out of Dask's process, where a segfault would fail innocent tasks as well.
"""

import pickle
import shutil
import tempfile
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evoconf.evaluators.backends.pool import Pool
from evoconf.evaluators.jobs import Jobs, Reply


@dataclass(frozen=True)
class Parcel:
    """All that a run sends ahead."""

    name: str
    task: bytes = field(repr=False)
    timeout: float | None
    folder: str  # the recipe's, among the files
    files: dict[str, tuple[bytes, int]] = field(repr=False)  # contents and mode


_SITES: "weakref.WeakSet[Site]" = weakref.WeakSet()


class Site:
    """Cleans up after itself when Dask lets go of it, as it does when the run is killed."""

    def __init__(self, parcel: Parcel) -> None:
        self.parcel = parcel
        self.abandoned = False
        self._lock = threading.Lock()
        self._root: Path | None = None
        self._idle: list[Pool] = []
        _SITES.add(self)

    def __reduce__(self) -> Any:
        return Site, (self.parcel,)

    def _unpacked(self) -> Path:
        with self._lock:
            if self._root is None:
                root = Path(tempfile.mkdtemp(prefix="evoconf-"))
                weakref.finalize(self, _clear, self._idle, root)
                (root / self.parcel.folder).mkdir(parents=True, exist_ok=True)
                for name, (contents, mode) in self.parcel.files.items():
                    (root / name).parent.mkdir(parents=True, exist_ok=True)
                    (root / name).write_bytes(contents)
                    (root / name).chmod(mode)
                self._root = root
        return self._root / self.parcel.folder

    @contextmanager
    def pool(self) -> Iterator[Pool]:
        """A worker process for this thread alone."""
        try:
            pool = self._idle.pop()
        except IndexError:
            task = pickle.loads(self.parcel.task)
            task.folder = self._unpacked()
            pool = Pool(task, 1, self.parcel.timeout, None, task.folder)
        try:
            yield pool
        finally:
            self._idle.append(pool)
            if self.abandoned:
                _clear(self._idle, self._root)

    def abandon(self) -> None:
        self.abandoned = True
        _clear(self._idle, self._root)


def _clear(pools: list[Pool], root: Path | None) -> None:
    taken, pools[:] = pools[:], []
    for pool in taken:
        pool.close()
    if root:
        shutil.rmtree(root, ignore_errors=True)


def load(site: Site) -> bool:
    with site.pool() as pool:
        return pool.seeded


def call(site: Site, jobs: Jobs) -> tuple[list[Reply], float]:
    """The replies, and the seconds that they took."""
    from distributed import get_worker
    from distributed.worker import thread_state

    tasks, key = get_worker().state.tasks, thread_state.key

    def unwanted() -> bool:
        """Dask marks a running task as cancelled when its client has gone, but lets it run."""
        return site.abandoned or getattr(tasks.get(key), "state", None) == "cancelled"

    with site.pool() as pool:
        start = time.monotonic()
        replies = dict(pool.run(jobs, unwanted))
        return [replies[row] for row in sorted(replies)], time.monotonic() - start


def abandon(name: str) -> None:
    for site in list(_SITES):
        if site.parcel.name == name:
            site.abandon()
