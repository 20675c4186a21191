"""The types of `evaluate`. Importing this package registers them."""

from evoconf.evaluators.kinds import command, external, python

__all__ = ["command", "external", "python"]
