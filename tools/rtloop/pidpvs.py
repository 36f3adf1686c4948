"""The PVs of a running loop's `pid`."""

import functools
from dataclasses import dataclass
from typing import Self

import numpy as np

from rtloop.blockpvs import BlockPvs
from rtloop.client import Client
from rtloop.errors import UserError

AUTO, MANUAL = 0, 1
GAINS = ("kp", "ki", "kd")
# An input that is wired to a signal has no PV, and an earlier IOC has no leak or ramp.
_PARAMETERS = (*GAINS, "derivativeFrequency", "leak", "ramp", "mode", "setpoint", "manual")
_LAW = (*GAINS, "derivativeFrequency", "leak")


@dataclass(frozen=True)
class Pid:
    """A `pid`'s law, with the names of its parameters. `derivative_frequency` is a tenth of the rate by default."""

    rate: float
    kp: float = 0
    ki: float = 0
    kd: float = 0
    derivative_frequency: float | None = None
    leak: float = 0


@dataclass(frozen=True)
class Setting:
    """The pid that closed the loop during a measurement."""

    # The start of its PVs' names, such as DEMO:ctl
    name: str
    width: int
    # None if it cannot be told, and then the next says why.
    law: Pid | None
    why_no_law: str
    # Of its channels
    names: list[str] | None = None


class PidPvs(BlockPvs):
    def __init__(self, loop: Client, block: str) -> None:
        super().__init__(loop, block)
        self.title = loop.prefix + block
        self.parameters = self.present(_PARAMETERS)
        if not self.parameters >= {"mode", "derivativeFrequency"}:
            raise _NoPidError(f"the loop {loop.prefix} has no pid block {block}: name yours")
        loop.connect(map(self.name, ("error", "saturated", *(f"{each}_RBV" for each in self.parameters))))
        self.width = loop.channel(self.name("error")).capacity

    @classmethod
    def find(cls, loop: Client, named: str | None, usual: str) -> Self | None:
        """One that was named must exist."""
        try:
            return cls(loop, named or usual)
        except _NoPidError:
            if named:
                raise
            return None

    @functools.cached_property
    def names(self) -> list[str]:
        """Of its channels, if they have any."""
        return self.loop.names(self.name("error")) if self.width > 1 else []

    def require_auto(self) -> None:
        if self.get("mode_RBV") != AUTO:
            raise UserError(f"{self.title} is in manual mode: close the loop first")

    def last_writes(self) -> dict[str, int]:
        """When each parameter was written, which also tells of a change that was taken back."""
        return {name: self.loop.read(self.name(name)).timestamp for name in sorted(self.parameters)}

    def written(self, since: dict[str, int]) -> list[str]:
        return [name for name, time in self.last_writes().items() if since.get(name, time) != time]

    def law(self, rate: float) -> Pid:
        if wired := [name for name in GAINS if name not in self.parameters]:
            raise UserError(f"{self.title}:{wired[0]} is wired to a signal, and only fixed gains can be tuned")
        values = {name: np.unique(self.get(f"{name}_RBV") if name in self.parameters else 0) for name in _LAW}
        if uneven := [name for name in _LAW if len(values[name]) != 1]:
            raise UserError(f"the elements of {self.title}:{uneven[0]} differ, and only one gain for all can be tuned")
        return Pid(rate, *(float(values[name][0]) for name in _LAW))

    def setting(self, rate: float, since: dict[str, int]) -> Setting:
        try:
            if changed := [name for name in self.written(since) if name in (*_LAW, "mode")]:
                raise UserError(f"{self.title}:{changed[0]} was written during the measurement")
            self.require_auto()
            return Setting(self.title, self.width, self.law(rate), "", self.names or None)
        except UserError as error:
            return Setting(self.title, self.width, None, str(error), self.names or None)


class _NoPidError(UserError):
    pass
