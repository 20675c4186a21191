"""Gathering mistakes, where stopping at the first would hide the rest."""

from collections.abc import Iterator
from contextlib import contextmanager

from evoconf.core.errors import Finding, RecipeError, under


class Findings(list[Finding]):
    @contextmanager
    def under(self, *path: str | int) -> Iterator[None]:
        """Record a mistake below `path`, and carry on after the block."""
        try:
            with under(*path):
                yield
        except RecipeError as error:
            self.extend(error.findings)

    @property
    def has_errors(self) -> bool:
        return any(finding.severity == "error" for finding in self)
