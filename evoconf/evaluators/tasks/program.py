"""Running the user's program, in a fresh folder for each call."""

import json
import math
import os
import shlex
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evoconf.core.errors import RunError
from evoconf.evaluators.jobs import Jobs, Reply, Task
from evoconf.evaluators.processes import end_trees
from evoconf.evaluators.tasks.readers import OUTPUT_BYTES, Reader, read_outputs
from evoconf.evaluators.tasks.templates import Template
from evoconf.evaluators.tasks.values import CallFailed, ending, one_line, timed_out

KEPT_FOLDERS = 20
Step = list[list[Template]]  # groups of arguments, each kept or dropped as one


@dataclass
class Call:
    """One call, with every placeholder filled in."""

    commands: list[list[str]]
    files: dict[str, str]
    env: dict[str, str]
    stdin: str


@dataclass
class ProgramTask(Task):
    """The standard streams are files, which neither fill up nor wait for a straggler."""

    folder: Path
    steps: list[Step]
    files: dict[str, tuple[Template, int]]  # with the template's mode
    copies: dict[str, str | None]  # place in the call's folder -> source, or None for a folder
    env: dict[str, Template]
    readers: dict[str, Reader]
    timeout: float | None
    on_stdin: tuple[str, ...]
    constants: dict[str, Any]
    seeded: bool

    times_itself = True

    def load(self) -> bool:
        self.stdin, self.stdout, self.stderr = (
            _stream(self.scratch / name) for name in ("stdin", "stdout", "stderr")
        )
        self._running: int | None = None
        self._killing = threading.Lock()
        self._deadline = math.inf
        self._verdict = ""
        self._programs: dict[str, str] = {}
        threading.Thread(target=self._guard, daemon=True).start()
        return self.seeded

    def call(self, jobs: Jobs) -> Iterator[Reply]:
        for row, values in enumerate(self.values(jobs)):
            name = f"{jobs.numbers[row]}" + (f"-retry-{jobs.attempt}" if jobs.attempt else "")
            folder, call = self.scratch / f"call-{name}", None
            reply: Reply
            try:
                call = self.render(values)
                reply = self.perform(call, folder)
            except CallFailed as failure:
                reply = one_line(str(failure))
                with suppress(OSError):
                    self._keep(folder, call, reply)
            if self.trace and call:
                self._account(call, folder, self.trace)
            try:
                folder.rmdir()
            except OSError:
                shutil.rmtree(folder, ignore_errors=True)
            yield reply

    def values(self, jobs: Jobs) -> Iterator[dict[str, Any]]:
        fixed = {"recipe_dir": str(self.folder), **self.constants}
        for row in zip(*map(jobs.values, jobs.columns), strict=True):
            yield fixed | dict(zip(jobs.columns, row, strict=True))

    def render(self, values: dict[str, Any]) -> Call:
        commands = []
        for step in self.steps:
            groups = [[template.arguments(values) for template in group] for group in step]
            if all(groups[0]):  # without its program, a step is left out
                commands.append([w for group in groups if all(group) for one in group for w in one])
        sent = {name: values[name] for name in self.on_stdin if values[name] is not None}
        return Call(
            commands,
            {name: template.text(values) for name, (template, _) in self.files.items()},
            {
                name: template.text(values, positional=True)
                for name, template in self.env.items()
                if not template.names_inactive(values)
            },
            json.dumps(sent, default=_plain) + "\n",
        )

    def perform(self, call: Call, folder: Path) -> list[Any]:
        try:
            self._prepare(call, folder)
        except OSError as error:  # not the candidate's fault
            raise RunError(f"cannot prepare a call's folder: {error}") from None
        self._verdict, self._deadline = "", time.monotonic() + (self.timeout or math.inf)
        for command in call.commands:
            status = self._run(command, folder, call.env)
            if self._verdict:
                raise CallFailed(self._verdict)
            if status:
                said = _last_line(self.stderr) or _last_line(self.stdout) or "(it printed nothing)"
                raise CallFailed(f"{ending(status)}: {Path(command[0]).name}: {said}")
        return read_outputs(self.readers, folder, Path(self.stdout.name))

    def _prepare(self, call: Call, folder: Path) -> None:
        folder.mkdir()
        for place, source in self.copies.items():
            if source is None:
                (folder / place).mkdir(parents=True, exist_ok=True)
            else:
                shutil.copy(self.folder / source, folder / place)
        for name, text in call.files.items():
            (folder / name).write_bytes(text.encode(errors="surrogateescape"))
            (folder / name).chmod(self.files[name][1])
        for stream in (self.stdin, self.stdout, self.stderr):
            if stream.seek(0, os.SEEK_END):
                stream.truncate(0)
        self.stdin.write(call.stdin.encode())

    def _run(self, command: list[str], folder: Path, env: dict[str, str]) -> int:
        self.stdin.seek(0)
        try:
            process = subprocess.Popen(
                command,
                executable=self._program(command[0], env),
                stdin=self.stdin,
                stdout=self.stdout,
                stderr=self.stderr,
                cwd=folder,
                env=os.environ | env if env else None,
                process_group=0,
            )
        except (OSError, ValueError) as error:
            why = getattr(error, "strerror", error)
            raise CallFailed(f"cannot start {Path(command[0]).name}: {why}") from None
        self._running = process.pid
        try:
            return process.wait()
        finally:
            with self._killing:  # or the sweep might catch the next program
                self._running = None
            with suppress(OSError):  # whatever it left in the background
                os.killpg(process.pid, signal.SIGKILL)

    def _program(self, name: str, env: dict[str, str]) -> str:
        if "/" in name or "PATH" in env:
            return name
        if name not in self._programs:
            self._programs[name] = find_program(name) or name
        return self._programs[name]

    def _guard(self) -> None:
        """Ends a program that overruns, so that the wait for it needs no polling."""
        while not self.stdout.closed:
            time.sleep(0.02)
            if pid := self._running:
                if time.monotonic() > self._deadline:
                    self._verdict = timed_out(self.timeout or 0)
                elif max(map(_size, (self.stdout, self.stderr))) > OUTPUT_BYTES:
                    self._verdict = "too much output: it printed over 64 MB"
                else:
                    continue
                with self._killing:
                    if self._running == pid:
                        end_trees([pid], [str(self.scratch)])

    def _account(self, call: Call, folder: Path, trace: Path) -> None:
        for name, text in call.files.items():
            self.narrate(f"file {name}", text)
        self.narrate("environment", "\n".join(map("=".join, call.env.items())))
        self.narrate("command", "\n".join(map(shlex.join, call.commands)))
        self.narrate("stdin", call.stdin)
        self.narrate("stdout", tail(self.stdout, 2**20).decode(errors="replace"))
        self.narrate("stderr", tail(self.stderr, 2**20).decode(errors="replace"))
        shutil.move(folder, trace / folder.name)

    def _keep(self, folder: Path, call: Call | None, cause: str) -> None:
        if not self.failures or not call:
            return
        self.failures.mkdir(exist_ok=True)
        kept = self.failures / folder.name
        if len(list(self.failures.iterdir())) < KEPT_FOLDERS and not kept.exists():
            shutil.move(folder, kept)
            lines = [*map(shlex.join, call.commands), f"# stdin: {call.stdin}# {cause}\n"]
            (kept / "evoconf-command.txt").write_text("\n".join(lines), "utf-8", "replace")
            (kept / "evoconf-stdout.txt").write_bytes(tail(self.stdout, 2**20))
            (kept / "evoconf-stderr.txt").write_bytes(tail(self.stderr, 2**20))


def _stream(path: Path) -> Any:
    """In memory where possible: emptying a file on disk costs a tenth of a small program's time."""
    with suppress(AttributeError, OSError):
        if (memory := Path(f"/proc/self/fd/{os.memfd_create(path.name)}")).exists():
            path.symlink_to(memory)
    return path.open("a+b", buffering=0)


def find_program(name: str) -> str | None:
    """Where the PATH has no Python, the one that runs evoconf serves."""
    found = shutil.which(name) or (sys.executable if name in ("python", "python3") else None)
    return found and str(Path(found).absolute())


def tail(stream: Any, count: int) -> bytes:
    return os.pread(stream.fileno(), count, max(0, _size(stream) - count))


def _size(stream: Any) -> int:
    return os.fstat(stream.fileno()).st_size


def _last_line(stream: Any) -> str:
    return tail(stream, 300).decode(errors="replace").strip().rpartition("\n")[2]


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
