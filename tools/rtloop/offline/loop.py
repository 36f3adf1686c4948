import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rtloop import _core
from rtloop.capture.model import Capture
from rtloop.errors import UserError
from rtloop.offline import arguments, sources
from rtloop.offline.arguments import Floats, Names, Time, about
from rtloop.offline.catalog import Catalog
from rtloop.offline.failures import Failures
from rtloop.offline.parameters import Parameters
from rtloop.offline.plants import Plants
from rtloop.offline.replay import replay
from rtloop.offline.run import Mark, Run, Transition
from rtloop.offline.schedule import ByTime, Change, Schedule
from rtloop.offline.session import MOST_TICKS, Pace, Session, as_rows

if TYPE_CHECKING:
    from control import StateSpace

    from rtloop.offline.margins import ModelMargins

Ranges = Mapping[str, ArrayLike] | None
FoundAt = Mapping[str, float] | None
Inputs = Mapping[str, ArrayLike] | None


def _native_of(beside: "Loop | None") -> _core.OfflineLoop | None:
    if beside is not None and not isinstance(beside, Loop):
        raise UserError(f"beside={beside!r:.60}: accepted is a Loop")
    return beside._native if beside else None


class Loop:
    """A loop that runs the IOC's own compiled blocks, with no clock, thread or hardware. Refusals raise UserError."""

    def __init__(self, native: _core.OfflineLoop) -> None:
        if not isinstance(native, _core.OfflineLoop):
            raise UserError("a loop is made by Loop.load(), from_text(), from_dict() or build()")
        self._native = native
        self._catalog = Catalog(native)
        self._parameters = Parameters(native, self._catalog)
        self._plants = Plants(native, self._catalog)
        self._failures = Failures(native)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        /,
        *,
        ranges: Ranges = None,
        found_at: FoundAt = None,
        beside: "Loop | None" = None,
        **macros: object,
    ) -> Self:
        """From a loop file. No device is opened.

        `ranges` and `found_at` give what only an open device knows, in raw units: the rails of inputs or the span of
        outputs, and where outputs are at first. `send` and `receive` connect loops that are `beside` each other.
        """
        hardware = sources.hardware(ranges, found_at)
        return cls(
            _core.load_loop(arguments.path(path), None, sources.macro_texts(macros), hardware, _native_of(beside))
        )

    @classmethod
    def from_text(
        cls,
        text: str,
        /,
        *,
        ranges: Ranges = None,
        found_at: FoundAt = None,
        beside: "Loop | None" = None,
        **macros: object,
    ) -> Self:
        """From a loop file's text. Its relative paths start in the working folder."""
        hardware = sources.hardware(ranges, found_at)
        return cls(
            _core.load_loop("text", arguments.name(text), sources.macro_texts(macros), hardware, _native_of(beside))
        )

    @classmethod
    def from_dict(cls, description: Mapping[str, Any], /, **options: Any) -> Self:
        """From a loop file's keys, of which `version` and `name` may be left out. The options are load()'s."""
        return cls.from_text(sources.file_text(description), **options)

    @classmethod
    def build(
        cls,
        options: str,
        devices: Mapping[str, str] | None = None,
        blocks: Mapping[str, str] | None = None,
        *,
        name: str = "loop",
        ranges: Ranges = None,
        found_at: FoundAt = None,
        beside: "Loop | None" = None,
    ) -> Self:
        """From the words of the iocsh commands, as in {"ctl": "pid in=daq.ai0 kp=2"}. Blocks run in the order given."""
        hardware = sources.hardware(ranges, found_at)
        return cls(_core.build_loop(name, options, sources.nodes(devices, blocks), hardware, _native_of(beside)))

    def save(self, path: str | os.PathLike[str]) -> Path | None:
        """Writes a loop file with the present settings, as loopSave does. Gives the old file's name if it was kept."""
        kept = _core.save_loop(self._native, arguments.path(path))
        return Path(kept) if kept else None

    def load_schedule(self, path: str | os.PathLike[str], sequence: str = "") -> None:
        """Gives a sequence a schedule file, whole or not at all. Name the sequence if there are several."""
        _core.load_schedule(self._native, arguments.path(path), arguments.name(sequence))

    def save_schedule(self, path: str | os.PathLike[str], sequence: str = "") -> Path | None:
        """Writes the schedule in use. Gives the old file's name if it held something else, and so was kept."""
        kept = _core.save_schedule(self._native, arguments.path(path), arguments.name(sequence))
        return Path(kept) if kept else None

    def __repr__(self) -> str:
        return f"<Loop {self.name}: {self.state}{': ' if self.fault else ''}{self.fault}>"

    @property
    def name(self) -> str:
        return self._native.name

    @property
    def rate(self) -> float | None:
        return self._native.rate or None

    @property
    def period(self) -> float | None:
        return 1 / self.rate if self.rate else None

    @property
    def time(self) -> float:
        """Seconds from the first tick to the latest."""
        return self._native.time

    @property
    def state(self) -> str:
        """Disabled, Running, Fault or Stalled."""
        return self._native.state

    @property
    def fault(self) -> str:
        """The first cause, or "" without a fault."""
        return self._native.fault

    @property
    def transitions(self) -> list[Transition]:
        """Those of its sequences, oldest first. The last 100,000 are kept."""
        return [Transition(*each) for each in self._native.transitions()]

    def enable(self) -> None:
        self._native.set_enabled(True)

    def disable(self) -> None:
        self._native.set_enabled(False)

    def clear_fault(self) -> None:
        """Leaves the loop disabled."""
        self._native.clear_fault()

    def fail(self, calls: Names) -> None:
        """Makes calls such as "daq.read" and "daq.write" fail, until repair()."""
        self._failures.lasting.update(self._failures.checked(calls))
        self._failures.apply()

    def repair(self) -> None:
        self._failures.lasting.clear()
        self._failures.apply()

    @property
    def signals(self) -> list[str]:
        return list(self._catalog.signals)

    @property
    def parameters(self) -> list[str]:
        return [each.name for each in self._catalog.parameters.values() if not each.is_button]

    def __getitem__(self, name: str) -> Any:
        """A signal or a part of one, or else a parameter, an element or the _RBV of one, or a PV that a block adds."""
        if not self._catalog.has_signal(arguments.name(name)):
            if self._parameters.has(name):
                return self.parameter(name)
            if self._parameters.has(own := name.lower().removesuffix("_rbv")):
                return self._parameters.read(own, in_use=True)
            if "." in name and (shown := self._native.pv(name.replace(".", ":", 1))) is not None:
                return shown
        is_scalar = self._catalog.signal(name, or_parameter=True).is_scalar
        return self._native.values(name).item() if is_scalar else self._native.values(name)

    def __contains__(self, name: str) -> bool:
        return self._catalog.has_signal(arguments.name(name)) or self._parameters.has(name)

    def parameter(self, name: str) -> Any:
        """The operator's value, which the next cycle will use unless a sequence's state sets another."""
        return self._parameters.read(name)

    def raw(self, output: str) -> float | Floats:
        """What a device's output last took, in raw units such as volts."""
        is_scalar = self._catalog.signal(output).is_scalar
        return self._native.raw(output).item() if is_scalar else self._native.raw(output)

    def marks(self, signal: str) -> Mark | NDArray[np.uint8]:
        """The status in the last cycle."""
        is_scalar, marks = self._catalog.signal(signal).is_scalar, self._native.marks(signal).astype(np.uint8)
        return Mark(marks.item()) if is_scalar else marks

    def __setitem__(self, name: str, value: ArrayLike) -> None:
        self.set({name: value})

    def set(self, values: Mapping[str, ArrayLike]) -> None:
        """Writes parameters as one set, or none of them. Text is read as in a loop file."""
        self._parameters.write(self._parameters.checked(values))

    def press(self, button: str) -> None:
        key = self._catalog.parameter(button).key
        with about(button):
            self._native.press(key)

    def hold(self, on: bool = True) -> None:
        """While held, writes collect. apply(), or the end of the hold, gives the loop all of them or none."""
        self._native.hold(bool(on))

    def apply(self) -> None:
        self._native.apply()

    @property
    def pending(self) -> int:
        return self._native.pending

    def _rows(self, inputs: Inputs) -> dict[str, Floats]:
        rows = {}
        for name, values in arguments.mapping(inputs).items():
            width = len(self._catalog.signal(name).elements)
            with about(name):
                rows[name] = as_rows(values, width)
        return rows

    def step(
        self,
        inputs: Inputs = None,
        *,
        missed: int = 0,
        dt: Time | None = None,
        fail: Names = (),
        marks: Mapping[str, Mark] | None = None,
        plant: Any = None,
        raw: bool = True,
    ) -> None:
        """One cycle, after `missed` ticks. A fault shows in `state` and `fault`.

        `inputs` are raw, so that scales and rails apply. `marks` adds to their status, and the calls in `fail` fail.
        The other arguments are those of simulate().
        """
        rows, failures = self._rows(inputs), self._failures.checked(fail)
        for name, values in rows.items():
            if len(values) != 1:
                raise UserError(f"{name}: it has {values.shape[1]} elements, and was given {values.size} numbers")
        with about("missed"):
            missed = arguments.count(missed, MOST_TICKS)
        with Session(self, Pace.of(self._native, dt), alone=True) as session:
            session.feed(rows, raw)
            session.mark(arguments.mapping(marks))
            session.connect(plant)
            session.advance(missed, missed=True)
            with self._failures.meanwhile(failures):
                session.advance(1)

    def simulate(
        self,
        duration: Time | None = None,
        *,
        record: Names | None = None,
        plant: Any = None,
        inputs: Inputs = None,
        changes: ByTime[Change] | None = None,
        stalls: ByTime[int | str] | None = None,
        failures: ByTime[Names] | None = None,
        dt: Time | None = None,
        raw: bool = True,
        alone: bool = False,
        on_fault: str = "raise",
    ) -> Run:
        """Runs on from where the loop is, and records the signals in `record`, or all.

        plant: a linear system, a function, the path of an FMU, a Plant, or a list of these.
        inputs: constants, or arrays with a row for each tick, which may give the duration. `raw=False` is for
            engineering units.
        changes, stalls, failures: by the time since the start of this call. A change is parameters to set, or a
            function of the loop. A stall is a number of ticks, or a time as text. A failure lasts one cycle.
        dt: the time between a trigger's ticks.
        alone: the loops beside this one stand still.
        on_fault: "raise" ends the run with LoopFault, and "continue" lists faults in Run.faults.
        """
        pace, rows = Pace.of(self._native, dt), self._rows(inputs)
        with about("duration"):
            if duration is None and not rows:
                raise UserError('give a time, as in simulate("2s"), or arrays of inputs')
            ticks = max(map(len, rows.values())) if duration is None else pace.ticks_before(duration)
            if not 0 < ticks <= MOST_TICKS:
                raise UserError(f"{duration} is out of range. Accepted: 1 to {MOST_TICKS:,} ticks")
        for name, values in rows.items():
            if len(values) not in (1, ticks):
                raise UserError(f"{name}: it has {len(values)} rows, and the run has {ticks} ticks")
        schedule = Schedule(self, pace, ticks)
        schedule.add(changes, stalls, failures)
        with Session(self, pace, alone=alone, on_fault=on_fault) as session:
            session.record(record, ticks)
            session.feed(rows, raw)
            session.connect(plant)
            schedule.play(session)
            return session.result()

    def linearize(
        self, inputs: Names | None = None, outputs: Names | None = None, *, dt: Time | None = None
    ) -> "StateSpace":
        """The running law for small changes, in engineering units. The loop stays as it is.

        By default it goes from the devices' inputs to their outputs. Inputs may also be signals, or setpoints.
        """
        from rtloop.offline import linear

        return linear.linearize(self, inputs, outputs, dt)

    def loop_gain(self, at: Names | None = None, *, plant: Any = None, dt: Time | None = None) -> "StateSpace":
        """The open loop as `rtloop bode` measures it, with sim's plant or `plant`, broken `at` some signals."""
        from rtloop.offline import linear

        return linear.loop_gain(self, at, plant, dt)

    def margins(self, at: Names | None = None, *, plant: Any = None, dt: Time | None = None) -> "ModelMargins":
        """The figures that `rtloop bode` would give for loop_gain() at one element, and whether the loop is stable."""
        from rtloop.offline import linear

        return linear.margins(self, at, plant, dt)

    def replay(
        self,
        capture: Capture | str | os.PathLike[str],
        *,
        record: Names | None = None,
        parameters: bool = True,
        on_fault: str = "raise",
    ) -> Run:
        """Runs on a capture's inputs, missed ticks, Enable and, unless told not to, parameters.

        It records the capture's signals. One that begins in mid-run, or a loop that has run, needs parameters=False.
        """
        if not isinstance(capture, Capture):
            from rtloop.capture import files

            capture = files.load(Path(arguments.path(capture)))
        return replay(self, capture, record, parameters, on_fault)
