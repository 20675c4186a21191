"""What the benchmarks share: one core, the peers' own environment, and the report's format."""

import json
import os
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PEERS = ROOT / "benchmarks" / "peers"
DATA = Path(os.environ.get("EVOCONF_DATA", ROOT.parent / "shared" / "data"))  # published instances

os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode


def use_one_core():
    """Pin this process, and so the peers that it starts."""
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


@cache
def peer_python():
    """EVOCONF_PEER_PYTHON, or an environment that is installed on first use."""
    if given := os.environ.get("EVOCONF_PEER_PYTHON"):
        return given
    folder = ROOT / ".venv-peers"
    python, ready = folder / "bin" / "python", folder / "ready"
    if not ready.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        install = [python, "-m", "pip", "install", "-q", "-r", PEERS / "requirements.txt"]
        subprocess.run(install, check=True)
        ready.touch()
    return str(python)


def peer(script, *arguments):
    """The JSON lines that a script in peers/ prints."""
    command = [peer_python(), PEERS / script, *map(str, arguments)]
    lines = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return [json.loads(line) for line in lines.splitlines() if line.startswith("{")]


def timed(function, *arguments, **keywords):
    """(seconds, what it returned)."""
    started = time.perf_counter()
    value = function(*arguments, **keywords)
    return time.perf_counter() - started, value


def show(case, *figures):
    print(f"{case:<26}", "; ".join(figures), flush=True)


def main(cases):
    """Run the functions in `cases` that the command line names, or all of them."""
    wanted = sys.argv[1:] or list(cases)
    if unknown := [name for name in wanted if name not in cases]:
        sys.exit(f"unknown case {unknown[0]}; there are: {', '.join(cases)}")
    for name in wanted:
        cases[name]()
