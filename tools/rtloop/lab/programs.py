"""The programs of one cell, which all end with it."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import TracebackType
from typing import Self

from rtloop.errors import UserError
from rtloop.host.cpus import Cpus
from rtloop.lab import keeper

_PACKAGES = {"cyclictest": "rt-tests", "hackbench": "rt-tests", "pi_stress": "rt-tests", "stress-ng": "stress-ng"}
# The seconds that a program gets to exit, before it is killed
GRACE = 10.0


def require(program: str, otherwise: str) -> None:
    if not shutil.which(program):
        raise UserError(f"{program} is not on the PATH: install {_PACKAGES[program]}, or {otherwise}")


def may_use_fifo(priority: int) -> bool:
    probe = f"import os; os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param({priority}))"
    return subprocess.run([sys.executable, "-IS", "-c", probe], capture_output=True, check=False).returncode == 0


class EndedEarlyError(UserError):
    def __init__(self, program: "Program") -> None:
        super().__init__(f"{program.name} ended early: {program.last_words()}")
        self.program = program


class Program:
    def __init__(
        self,
        command: Sequence[str],
        cpus: Cpus,
        limit: float,
        grace: float,
        folder: Path,
        environment: Mapping[str, str],
    ) -> None:
        self.name = Path(command[0]).name
        self._log = folder / f"{self.name}.log"
        with self._log.open("wb") as log:
            self._keeper = subprocess.Popen(
                [sys.executable, "-IS", keeper.__file__, str(limit), str(grace), ",".join(map(str, cpus)), *command],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=subprocess.STDOUT,
                cwd=folder,
                env={**os.environ, **environment},
                start_new_session=True,
            )

    def pid(self) -> int | None:
        return next((task.pid for task in keeper.processes() if task.parent == self._keeper.pid), None)

    def has_workers(self) -> bool:
        """Whether it has started further threads or processes."""
        pid = self.pid()
        return any(task.parent == pid or (task.pid == pid and task.threads > 1) for task in keeper.processes())

    def last_words(self) -> str:
        text = re.sub(r"\x1b\[[0-9;]*m", "", self._log.read_text(errors="replace"))
        lines = [line.strip() for line in text.splitlines() if line.strip()]
        errors = [line for line in lines if re.search("error|fatal", line, re.IGNORECASE) and line != "on error break"]
        return (errors or lines[-1:] or ["it printed nothing"])[0]

    def check(self) -> None:
        if self._keeper.poll() is not None:
            raise EndedEarlyError(self)

    def release(self) -> None:
        assert self._keeper.stdin
        self._keeper.stdin.close()

    def stop(self) -> None:
        self.release()
        self._keeper.wait()


class Programs:
    def __init__(self, folder: Path, limit: float) -> None:
        self.folder = folder
        self._limit = limit
        self._running: list[Program] = []

    def start(
        self, command: Sequence[str], cpus: Cpus, environment: Mapping[str, str] = {}, grace: float = GRACE
    ) -> Program:
        self._running.append(Program(command, cpus, self._limit, grace, self.folder, environment))
        return self._running[-1]

    def check(self) -> None:
        for program in self._running:
            program.check()

    def stop(self, program: Program) -> None:
        self._running.remove(program)
        program.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        # All at once: one that has a CPU at real-time priority would keep another from exiting.
        for program in self._running:
            program.release()
        for program in self._running:
            program.stop()
