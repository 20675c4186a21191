"""Runs every benchmark in turn. It takes most of an hour; leave the machine otherwise idle."""

import subprocess
import sys
from pathlib import Path

failed = False
for script in sorted(Path(__file__).parent.glob("*.py")):
    if script.stem not in ("all", "harness") and "__main__" in script.read_text():
        print(f"\n{script.name}", flush=True)
        failed |= subprocess.run([sys.executable, script]).returncode != 0
sys.exit(failed)
