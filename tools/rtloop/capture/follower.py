"""Gives all that a capture block records, for as long as it is asked."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Self

from rtloop.blockpvs import BlockPvs
from rtloop.capture.arrivals import Arrivals
from rtloop.capture.channel_names import column_names
from rtloop.capture.losses import Losses
from rtloop.capture.model import Capture
from rtloop.capture.shots import Shots
from rtloop.client import Client
from rtloop.errors import NoAnswerError, UserError

POLL_SECONDS = 0.03
_PVS = ("Gated", "Number", "Unread", "Dropped", "Labels", "Image", "Saved")


class Follower:
    """It follows from the moment that it is made. `count` is of shots, or without a gate of captures, lost ones too."""

    def __init__(self, client: Client, block: str, count: int | None, new: bool, timeout: float | None) -> None:
        self.lost = Losses()
        self.saved_count = 0
        # Where a long shot waits for its end. By default in the temporary folder.
        self.scratch: Path | None = None
        # Is given a sentence about each loss, and about the connection
        self.tell: Callable[[str], None] = lambda _: None
        self._client = client
        self._left = math.inf if count is None else count
        self._timeout = math.inf if timeout is None else timeout
        self._stops: list[str] = []
        self._is_connected = True
        self._told = str(self.lost)
        with contextlib.ExitStack() as undo:
            undo.callback(client.close)
            self._pvs = BlockPvs(client, block)
            self.is_gated = self._connect()
            self._names = column_names(self._pvs)
            self._arrivals = Arrivals(self._pvs, self.lost, new, self.is_gated)
            self._shots = Shots(self._pvs, self.lost, new) if self.is_gated else None
            undo.pop_all()
        self._captures = self._follow()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Capture:
        capture = next(self._captures)
        capture.description.names = self._names
        return capture

    def stop(self, how: str = "by its follower") -> None:
        """From any thread. What the IOC holds still comes, unless it is called again, and so does a shot under way."""
        self._stops.append(how)

    def saved(self, capture: Capture) -> bool:
        """Tells the IOC, of the capture that came last. Returns whether that has released a post-mortem."""
        self.saved_count += 1
        about = capture.description
        if not about.shot:
            self._arrivals.saved(capture)
        if not self._is_whole_connection():
            return False
        with contextlib.suppress(NoAnswerError):
            if about.shot and self._shots:
                self._shots.saved(about.shot)
            elif self._arrivals.release():
                return about.post_mortem
            elif about.post_mortem:
                self.tell("You may not release that post-mortem, and it hides later ones until somebody does.")
        return False

    def discount(self, capture: Capture) -> None:
        """The caller had this one from before."""
        self.saved_count -= 1
        self._left += self._counts(capture)

    def close(self) -> None:
        self._arrivals.settle()
        if self._shots:
            self._shots.drop_parts()
            if self._is_whole_connection():
                with contextlib.suppress(UserError):
                    self._shots.sign_off()
        self._is_connected = False
        self._client.close()

    def _counts(self, capture: Capture) -> bool:
        return not self.is_gated or bool(capture.description.shot and capture.description.shot.finished)

    def _is_done(self) -> bool:
        return self._left <= (self.lost.shots if self.is_gated else self.lost.captures) or len(self._stops) > 1

    def _connect(self) -> bool:
        """Returns whether the block has a gate."""
        self._client.connect(map(self._pvs.name, _PVS))
        self._witness = self._client.channel(self._pvs.name("Number"))
        self._connections = self._witness.connections
        return bool(self._pvs.get("Gated"))

    def _is_whole_connection(self) -> bool:
        """libca connects again by itself, and it may then be another IOC."""
        return (
            self._is_connected and self._witness.connected.is_set() and self._witness.connections == self._connections
        )

    def _reconnect(self) -> Iterator[Capture]:
        # Anew, since libca waits for longer and longer before it looks for a lost channel.
        self._client.disconnect()
        yield from self._arrivals.waiting()
        try:
            if self._connect() != self.is_gated:
                raise UserError(f"the IOC has restarted, and {self._pvs.block} has gained or lost its gate")
            self._arrivals.connect()
            if self._shots:
                self._shots.connect()
            self._names = column_names(self._pvs)
        except NoAnswerError:
            if self._is_connected:
                self.tell("The IOC does not answer. Waiting for it.")
            self._is_connected = False
            yield from self._shots.so_far("by the loss of the IOC") if self._shots else ()
            return
        if not self._is_connected:
            self.tell("The IOC is back.")
        self._is_connected = True

    def _poll(self) -> Iterator[Capture]:
        if not self._is_whole_connection():
            yield from self._reconnect()
        if not self._is_connected:
            return
        try:
            if self._shots:
                self._shots.scratch = self.scratch
                yield from self._shots.poll()
            yield from self._arrivals.poll()
        except NoAnswerError:
            self._connections = -1

    def _position(self) -> tuple[int, int]:
        return self._shots.position if self._shots else (0, 0)

    def _until_stopped(self) -> Iterator[Capture]:
        progressed, end = time.monotonic(), None
        while not self._is_done():
            if self._stops and end is None:
                end = (0, 0)
                with contextlib.suppress(NoAnswerError):
                    end = self._shots.look_for_end() if self._shots and self._is_whole_connection() else end
            before = self._position()
            for capture in self._poll():
                yield capture
                progressed = time.monotonic()
            if (losses := str(self.lost)) != self._told:
                self.tell(f"Lost so far: {losses}.")
                self._told = losses
            if end and (not self._is_connected or self._position()[0] != end[0] or self._position() >= end):
                break
            if self._position() != before:
                progressed = time.monotonic()
            elif time.monotonic() > progressed + self._timeout:
                raise NoAnswerError(f"no {'shot' if self.is_gated else 'capture'} came within {self._timeout:g} s")
            else:
                time.sleep(POLL_SECONDS)

    def _rest(self, how: str) -> Iterator[Capture]:
        if self._shots:
            yield from self._shots.so_far(how) if self._is_connected else self._shots.leave_run()

    def _follow(self) -> Iterator[Capture]:
        try:
            for capture in self._until_stopped():
                self._left -= self._counts(capture)
                yield capture
                if self._is_done():
                    break
        except NoAnswerError:
            yield from self._rest("when no more came")
            raise
        if self._stops:
            yield from self._rest(self._stops[0])
        self._arrivals.settle()
