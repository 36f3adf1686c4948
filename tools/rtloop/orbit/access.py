"""One block of a loop, whether that runs in an IOC or is an rtloop.Loop."""

import contextlib
import re
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rtloop.blockpvs import BlockPvs, measured_rate, not_running
from rtloop.client import Client
from rtloop.errors import NoAnswerError, UserError
from rtloop.offline.arguments import Floats
from rtloop.offline.loop import Loop

# Well within the shortest lease
WAIT_SECONDS = 0.05
# A prefix stands for a Client.
AnyLoop = str | Client | Loop


class LiveBlock:
    def __init__(self, loop: Client, name: str) -> None:
        self.name, self.timeout = name, loop.timeout
        self._pvs = BlockPvs(loop, name)

    def get(self, suffix: str) -> Floats:
        return np.atleast_1d(np.asarray(self._pvs.get(suffix), float))

    def setting(self, parameter: str) -> Floats:
        return self.get(f"{parameter}_RBV")

    def put(self, parameter: str, value: ArrayLike) -> None:
        self._pvs.put(parameter, value)

    def press(self, button: str) -> None:
        self._pvs.put(button)

    def rate(self, wanted: float = 0) -> float:
        """A stall lowers it for a second, so it waits a while for one that is as high as `wanted`."""
        with contextlib.suppress(NoAnswerError):
            return float(self._pvs.loop.wait_for("Rate", lambda rate: rate > 0 and rate >= wanted))
        return measured_rate(self._pvs.loop)

    def channel_names(self) -> tuple[list[str], list[str]]:
        """Those of a multitone block's monitors, and of its actuators."""
        loop, monitors = self._pvs.loop, []
        source = loop.text(self._pvs.name("Monitors")) if self._pvs.present(["Monitors"]) else ""
        if found := re.fullmatch(r"(\w+\.\w+?)(?:\[?(\d+)(?::(\d+))?\]?)?", source):
            part = slice(int(found[2]), int(found[3] or found[2]) + 1) if found[2] else slice(None)
            monitors = loop.names(found[1])[part]
        return monitors, loop.names(self._pvs.name("out"))

    def refuse_hold(self) -> None:
        self._pvs.refuse_hold()

    def state(self) -> str:
        return self._pvs.loop.label("State")

    def fault(self) -> str:
        return self._pvs.loop.text("Fault")

    def wait(self) -> None:
        time.sleep(WAIT_SECONDS)


class OfflineBlock:
    """Time passes only in `wait`."""

    timeout = 5.0

    def __init__(self, loop: Loop, name: str) -> None:
        self.name, self._loop = name, loop

    def _array(self, value: Any) -> Floats:
        return np.atleast_1d(np.asarray(value, float))

    def get(self, suffix: str) -> Floats:
        return self._array(self._loop[f"{self.name}.{suffix}"])

    def setting(self, parameter: str) -> Floats:
        return self._array(self._loop.parameter(f"{self.name}.{parameter}"))

    def put(self, parameter: str, value: ArrayLike) -> None:
        self._loop[f"{self.name}.{parameter}"] = value

    def press(self, button: str) -> None:
        self._loop.press(f"{self.name}.{button}")

    def rate(self, wanted: float = 0) -> float:
        return float(self._loop.rate or 0)

    def channel_names(self) -> tuple[list[str], list[str]]:
        """Only an IOC serves them."""
        return [], []

    def refuse_hold(self) -> None:
        """An rtloop.Loop shows its hold only by a write that waits."""
        if self._loop.pending:
            raise UserError(f"the loop is on hold, so no setting would reach {self.name}: end the hold first")

    def state(self) -> str:
        return self._loop.state

    def fault(self) -> str:
        return self._loop.fault

    def wait(self) -> None:
        self._loop.simulate(max(WAIT_SECONDS, 1 / self.rate()), record=[], on_fault="continue")


Block = LiveBlock | OfflineBlock


def require_running(block: Block) -> None:
    block.refuse_hold()
    if (state := block.state()) != "Running":
        raise not_running(block.fault(), is_stalled=state == "Stalled")


@contextlib.contextmanager
def block_of(loop: AnyLoop, name: str, kind: str, telltale: str) -> Iterator[Block]:
    """`telltale` is a parameter that tells a block of this kind from others."""
    with contextlib.ExitStack() as stack:
        if isinstance(loop, str):
            loop = stack.enter_context(Client(loop))
        if not isinstance(loop, Client | Loop):
            raise UserError(f"{loop!r:.60} is no loop. Accepted: a prefix, an rtloop.Client or an rtloop.Loop")
        block = LiveBlock(loop, name) if isinstance(loop, Client) else OfflineBlock(loop, name)
        try:
            block.setting(telltale)
        except UserError:
            raise UserError(f"the loop has no {kind} block {name}: name yours") from None
        yield block
