"""A process that changes a loop's settings for a command, and puts them back however that command ends.

It makes the writes itself, so there is no moment at which a change has been made that it does not know of. It restores
when its socket closes, when its time is up, or when it is told to end. A setting that somebody else has written since
is theirs, and stays.
"""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

from rtloop.blockpvs import STATE_RUNNING, refuse_clamping
from rtloop.capture.ending import ENDING_SIGNALS
from rtloop.client import Client
from rtloop.errors import RefusedError, UserError

WALK_STEPS, WALK_SECONDS = 25, 0.5
POLL_SECONDS = 0.05
START_SECONDS = 60


@dataclass
class Loan:
    """One setting that is not at its own value."""

    name: str
    original: Any
    # It goes back in small steps, as a setpoint must if the output is not to jump.
    walks: bool
    # A write to one of these also means that somebody has taken over.
    related: tuple[str, ...]
    value: Any = None
    stamps: tuple[int, ...] = ()

    def _stamps(self, loop: Client) -> tuple[int, ...]:
        return tuple(loop.read(name).timestamp for name in (self.name, *self.related))

    def is_ours(self, loop: Client) -> bool:
        if not np.array_equal(loop.get(self.name), self.value):
            return False
        return not self.stamps or self._stamps(loop) == self.stamps

    def write(self, loop: Client, value: Any) -> None:
        before = self.value, self.stamps
        # A put that times out may still take effect, and then only its value tells.
        self.value, self.stamps = value, ()
        try:
            loop.put(self.name, value)
        except RefusedError:
            self.value = before[0]
            raise
        self.stamps = self._stamps(loop)

    def give_back(self, loop: Client) -> str:
        """Returns what the user must know, if it is not simply back."""
        title, start = loop.prefix + self.name, self.value
        if np.array_equal(start, self.original):
            return ""
        try:
            steps = WALK_STEPS if self.walks else 1
            for left in reversed(range(steps)):
                if not self.is_ours(loop):
                    return f"{title} was left as it is, since somebody else has written to the pid"
                is_held = loop.get("Hold")
                if not left or is_held or loop.get("State") != STATE_RUNNING:
                    self.write(loop, self.original)
                    return f"{title} goes back only when {loop.prefix}Hold ends" if is_held else ""
                self.write(loop, self.original + (start - self.original) * left / steps)
                time.sleep(WALK_SECONDS / steps)
        except UserError as error:
            return f"{title} could not be put back to {self.original}: {error}"
        return ""


@dataclass
class Snapshot:
    """The settings of a block that a command has to itself, and writes by itself."""

    originals: dict[str, Any]

    def give_back(self, loop: Client) -> str:
        title = f"the settings of {loop.prefix}{next(iter(self.originals)).partition(':')[0]}"
        try:
            for name, value in self.originals.items():
                if loop.get(name) != value:
                    loop.put(name, value)
            return f"{title} go back only when {loop.prefix}Hold ends" if loop.get("Pending") else ""
        except UserError as error:
            return f"{title} could not be put back: {error}"


def _put_together(loop: Client, values: Mapping[str, Any]) -> None:
    """In one cycle, or not at all."""
    loop.connect([*values, *(f"{name}_RBV" for name in values)])
    if loop.get("Hold"):
        raise UserError(f"{loop.prefix}Hold is set, and ending it would apply somebody else's writes")
    if locked := [name for name in values if not loop.may_write(name)]:
        raise RefusedError(loop.prefix + locked[0], "access security does not let you write it")
    for name, value in values.items():
        refuse_clamping(loop, name, value)
    before = {name: loop.get(f"{name}_RBV") for name in values}
    try:
        loop.put("Hold", 1)
        for name, value in values.items():
            loop.put(name, value)
        loop.put("Hold", 0)
    except UserError:
        if loop.get("Hold"):
            for name, value in before.items():
                loop.put(name, value)
            loop.put("Hold", 0)
        raise


class _Service:
    def __init__(self, loop: Client) -> None:
        self.loop = loop
        self.loan: Loan | Snapshot | None = None
        self.deadline = time.monotonic() + START_SECONDS

    def borrow(self, name: str, walks: bool, related: tuple[str, ...]) -> Any:
        self.loop.connect([name, f"{name}_RBV", *related, "Tick", "Hold", "State"])
        value = self.loop.get(f"{name}_RBV")
        self.loan = Loan(name, value, walks, related, value)
        self.deadline = np.inf
        return value

    def remember(self, names: list[str]) -> Snapshot:
        self.loop.connect([*names, "Pending"])
        self.loan, self.deadline = Snapshot({name: self.loop.get(name) for name in names}), np.inf
        return self.loan

    def put(self, value: Any, seconds: float) -> tuple[int, int]:
        assert isinstance(self.loan, Loan)
        refuse_clamping(self.loop, self.loan.name, value)
        if not self.loan.is_ours(self.loop):
            raise UserError(f"somebody else has written {self.loop.prefix}{self.loan.name}")
        if self.loop.get("Hold"):
            raise UserError(f"somebody has set {self.loop.prefix}Hold")
        before = int(self.loop.get("Tick"))
        try:
            self.loan.write(self.loop, value)
            return before, int(self.loop.get("Tick"))
        finally:
            self.deadline = time.monotonic() + seconds

    def put_together(self, values: Mapping[str, Any]) -> None:
        _put_together(self.loop, values)


def _serve(line: Connection) -> None:
    signals: list[int] = []
    for number in ENDING_SIGNALS:
        signal.signal(number, lambda number, _: signals.append(number))
    service = _Service(Client(*line.recv()))
    try:
        with contextlib.suppress(EOFError, OSError):
            while not signals and (left := service.deadline - time.monotonic()) > 0:
                if not line.poll(min(left, POLL_SECONDS)):
                    continue
                request, *arguments = line.recv()
                if request == "end":
                    break
                try:
                    line.send(("done", getattr(service, request)(*arguments), service.loan))
                except UserError as error:
                    line.send(("failed", error, service.loan))
    finally:
        notice = service.loan.give_back(service.loop) if service.loan else ""
        if signals and not notice:
            notice = f"{signal.Signals(signals[0]).name} has ended the measurement early"
        try:
            line.send(("ended", notice, None))
        except OSError:
            if notice:
                print(f"rtloop: {notice}", file=sys.stderr)


class Restorer:
    """The command's side. It serves one setting."""

    def __init__(self, loop: Client) -> None:
        self._loop = loop
        self._loan: Loan | Snapshot | None = None
        self._notice: str | None = None
        ours, theirs = socket.socketpair()
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("EPICS_CA_")}
        with theirs:
            # In a session of its own, which neither Ctrl-C nor a hang-up reaches
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                env=inherited | loop._settings | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self._line = Connection(ours.detach())
        self._line.send((loop.prefix, loop.timeout))

    def _receive(self) -> tuple[str, Any]:
        try:
            outcome, answer, self._loan = self._line.recv()
        except (EOFError, OSError):
            # It was killed.
            outcome, answer = "ended", self._loan.give_back(self._loop) if self._loan else ""
        if outcome == "ended":
            self._notice = answer
        return outcome, answer

    def _ask(self, *request: object) -> Any:
        with contextlib.suppress(OSError):
            self._line.send(request)
        outcome, answer = self._receive()
        if outcome == "ended":
            raise UserError("the process that restores the loop has ended early, or this command was held up")
        if outcome == "failed":
            raise answer
        return answer

    def borrow(self, name: str, *, walks: bool = False, related: tuple[str, ...] = ()) -> Any:
        """Returns the value that the setting will go back to."""
        return self._ask("borrow", name, walks, related)

    def put(self, value: Any, seconds: float) -> tuple[int, int]:
        """For that long at most. Returns a tick before the loop took it, and one at which it had."""
        before, after = self._ask("put", value, seconds)
        return before, after

    def put_together(self, values: Mapping[str, Any]) -> None:
        """They stay. The loop gets all in one cycle, and `Hold` ends, even if the command dies meanwhile."""
        self._ask("put_together", values)

    def end(self) -> str:
        """Restores now. Returns what the user must know."""
        with contextlib.suppress(OSError):
            self._line.send(("end",))
        while self._notice is None:
            self._receive()
        self._line.close()
        self._process.wait()
        return self._notice


@contextlib.contextmanager
def restoring(loop: Client) -> Iterator[Restorer]:
    restorer = Restorer(loop)
    try:
        yield restorer
    except BaseException as error:
        if (notice := restorer.end()) and isinstance(error, UserError):
            raise UserError(f"{error}. {notice}") from None
        if notice:
            print(f"rtloop: {notice}", file=sys.stderr)
        raise
    if notice := restorer.end():
        raise UserError(notice)


@contextlib.contextmanager
def preserving(loop: Client, names: Iterable[str]) -> Iterator[None]:
    """Meanwhile the caller may write these settings. They go back, even if it is killed."""
    with restoring(loop) as restorer:
        snapshot = restorer._ask("remember", list(names))
        try:
            yield
        finally:
            # A signal to both processes may have ended the other before the last write of this one.
            snapshot.give_back(loop)


if __name__ == "__main__":
    os.set_inheritable(int(sys.argv[1]), False)
    # By its own name, under which the command can unpickle a Loan
    from rtloop import restorer

    restorer._serve(Connection(int(sys.argv[1])))
