"""The command line. Each module adds its commands, and imports what they need inside them."""

import pkgutil
from importlib import import_module

from evoconf.cli.base import app

for _module in pkgutil.iter_modules(__path__, f"{__name__}."):
    import_module(_module.name)


def main() -> None:
    app(prog_name="evoconf")
