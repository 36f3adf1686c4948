"""The PVs of one block of a running loop."""

import time
from collections.abc import Collection
from typing import Any

import numpy as np

from rtloop.client import Client
from rtloop.errors import RefusedError, UserError
from rtloop.libca import DTYPES

STATE_RUNNING, STATE_STALLED, STATE_INVALID = 1, 3, 4
LEAST_TIMED_SECONDS = 1


def not_running(fault: str, is_stalled: bool) -> UserError:
    if fault:
        return UserError(f"the loop has a fault: {fault}")
    return UserError("the loop is stalled" if is_stalled else "the loop is not enabled")


def require_running(loop: Client) -> None:
    if (state := loop.get("State")) != STATE_RUNNING:
        raise not_running(loop.text("Fault"), is_stalled=state == STATE_STALLED)


def measured_rate(loop: Client) -> float:
    """An IOC that has only just started has none yet."""
    return float(loop.wait_for("Rate", lambda rate: rate > 0))


def refuse_clamping(loop: Client, name: str, value: Any) -> None:
    """The record of a scalar clamps a value to its drive limits, and reports success."""
    fields, channel = [f"{name}.DRVL", f"{name}.DRVH"], loop.channel(name)
    if channel.capacity == 1 and DTYPES[channel.type].kind == "f" and len(loop.present(fields)) == len(fields):
        lowest, highest = map(loop.get, fields)
        if lowest < highest and not lowest <= (number := np.asarray(value).item()) <= highest:
            raise RefusedError(loop.prefix + name, f"{number:g} is beyond its drive limits, {lowest:g} to {highest:g}")


class TickTimer:
    """Finds the rate that the loop was given. `Rate` is lower by the ticks that it misses."""

    def __init__(self, loop: Client) -> None:
        self._loop, self._first, self._started = loop, loop.read("Tick"), time.monotonic()

    def rate(self) -> float:
        """The roundest number that fits the ticks since this was made."""
        time.sleep(max(0, self._started + LEAST_TIMED_SECONDS - time.monotonic()))
        last = self._loop.read("Tick")
        if (ticks := last.value - self._first.value) <= 0 or last.timestamp <= self._first.timestamp:
            raise UserError(f"{self._loop.prefix}Tick does not count")
        found = float(ticks * 1e9 / (last.timestamp - self._first.timestamp))
        rounded = (float(f"{found:.{digits}g}") for digits in range(1, 18))
        return next(each for each in rounded if abs(each / found - 1) <= 1 / ticks + 1e-3)


class BlockPvs:
    def __init__(self, loop: Client, block: str) -> None:
        self.loop = loop
        self.block = block
        # Such a loop's blocks have no PVs.
        if self.loop.get("State") == STATE_INVALID:
            raise UserError(f"the loop is Invalid: {self.loop.text('Fault')}")

    def name(self, suffix: str) -> str:
        return f"{self.block}:{suffix}"

    def get(self, suffix: str) -> Any:
        return self.loop.get(self.name(suffix))

    def put(self, suffix: str, value: Any = 1) -> None:
        self.loop.put(self.name(suffix), value)

    def present(self, suffixes: Collection[str]) -> set[str]:
        """Those that the block has."""
        found = self.loop.present(list(map(self.name, suffixes)))
        return {each for each in suffixes if self.name(each) in found}

    def refuse_hold(self) -> None:
        if self.loop.get("Hold"):
            raise UserError(
                f"{self.loop.prefix}Hold is set, so no setting would reach {self.block}: end the hold first"
            )
