"""Rows from a capture block's stream, which needs none of the block's settings changed."""

import contextlib
import math
from collections.abc import Callable, Iterator

import numpy as np

from rtloop.blockpvs import BlockPvs, require_running
from rtloop.capture.model import Capture
from rtloop.capture.stream import Stream
from rtloop.channels import split_element
from rtloop.client import MAJOR, Client
from rtloop.errors import UserError
from rtloop.libca import Reading
from rtloop.pidpvs import PidPvs
from rtloop.terminal import some_of
from rtloop.tuning.series import Reals, Ticks

Progress = Callable[[str], None]


class Recorder:
    def __init__(self, stream: Stream, pieces: Iterator[Capture]) -> None:
        self._stream, self._pieces, self.block = stream, pieces, stream.pvs.block
        self.newest = self._next()
        if not (rate := self.newest.description.rate) > 0:
            raise UserError("the loop has no rate: give it the `rate` of its trigger")
        self.rate = rate

    def _next(self) -> Capture:
        if (piece := next(self._pieces, None)) is None:
            raise UserError(f"the recording was cut short {self._stream.why_cut_short}")
        return piece

    def names(self, signal: str) -> list[str]:
        held = list(self.newest.signals)
        with contextlib.suppress(KeyError):
            if (names := self.newest.elements(signal))[0] in held:
                return names
        raise UserError(f"{self.block} does not record {signal}: add it to its `signals`. It has {some_of(held)}")

    def titles(self, columns: list[str]) -> list[str]:
        """Each one's name at the facility, or else its own."""
        elements = list(map(split_element, columns))
        names = {vector: self._stream.pvs.loop.names(vector) for vector in {each[0] for each in elements}}
        pairs = zip(columns, elements, strict=True)
        return ["".join(names[vector][index : index + 1]) or column for column, (vector, index) in pairs]

    def rows(
        self, names: list[str], first: int, count: int, title: str, progress: Progress, within: float = math.inf
    ) -> Iterator[tuple[Reals, Ticks]]:
        """Those of `count` ticks, piece by piece. The last piece is kept, since the next call may need its rest.

        They end early after `within` seconds, which a trigger that is slower than the loop's rate can take.
        """
        end = math.inf
        while True:
            piece = self.newest
            ticks = piece.cycles["tick"]
            wanted = (ticks >= first) & (ticks < first + count)
            if wanted.any():
                end = min(end, piece.cycles["time"][wanted][0] + within)
            wanted &= piece.cycles["time"] < end
            if not piece.cycles["enabled"][wanted].all():
                require_running(self._stream.pvs.loop)
                raise UserError("the loop was disabled meanwhile")
            yield np.column_stack([piece.signals[name][wanted] for name in names]), ticks[wanted]
            if ticks[-1] + 1 >= first + count or piece.cycles["time"][-1] >= end:
                return
            progress(f"{title}: {max(ticks[-1] - first, 0) / self.rate:.1f} of {count / self.rate:.3g} s")
            self.newest = self._next()


@contextlib.contextmanager
def recording(loop: Client, block: str, example: str) -> Iterator[Recorder]:
    pvs = BlockPvs(loop, block)
    if not pvs.present(["Stream"]):
        advice = f'name yours, or add one with "signals={example}"'
        raise UserError(f"the loop {loop.prefix} has no capture block {block}: {advice}")
    stream = Stream(pvs)
    with contextlib.closing(stream.pieces(math.inf)) as pieces:
        yield Recorder(stream, pieces)


@contextlib.contextmanager
def watching_limits(pid: PidPvs | None) -> Iterator[list[str]]:
    """The list grows by what the pid's PVs show. They update ten times a second, so a brief limit may not."""
    found: list[str] = []

    def watch(pvs: PidPvs, suffix: str, is_limited: Callable[[Reading], bool], text: str) -> Callable[[], None]:
        def receive(reading: Reading) -> None:
            if is_limited(reading) and text not in found:
                found.append(text)

        return pvs.loop.channel(pvs.name(suffix)).subscribe(receive)

    with contextlib.ExitStack() as ends:
        if pid:
            ends.callback(watch(pid, "saturated", lambda now: now.value > 0, f"{pid.block} was at a limit"))
            rail = f"the input of {pid.block} was at a rail, or stale"
            ends.callback(watch(pid, "error", lambda now: now.severity >= MAJOR, rail))
        yield found
