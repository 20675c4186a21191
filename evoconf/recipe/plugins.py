"""Fills the registry. Importing a module registers its components, so nobody keeps a list."""

import pkgutil
from functools import cache
from importlib import import_module

_PACKAGES = ("genomes", "operators", "trees", "algorithms", "evaluators", "termination")


@cache
def load_components() -> None:
    for package in pkgutil.iter_modules(import_module("evoconf").__path__, "evoconf."):
        if package.name.removeprefix("evoconf.") in _PACKAGES:
            folder = import_module(package.name).__path__
            for module in pkgutil.iter_modules(folder, f"{package.name}."):
                import_module(module.name)
