"""Receives every sample of a running loop."""

import contextlib
import queue
import signal
import threading
from collections.abc import Generator, Iterator
from typing import Any

import numpy as np

from rtloop.blockpvs import BlockPvs
from rtloop.capture import image
from rtloop.capture.channel_names import column_names
from rtloop.capture.ending import catching_signals
from rtloop.capture.model import UNFINISHED, Capture, Description
from rtloop.libca import Reading

MOST_WAITING_BYTES = 64 << 20
POLL_SECONDS = 0.05
RENEW_SECONDS = 1


class Stream:
    """While it is open, a signal ends the stream and not the process, so that the files can be finished."""

    def __init__(self, pvs: BlockPvs) -> None:
        self.pvs = pvs
        self.channel = pvs.loop.channel(pvs.name("Stream"))
        self.updates: queue.Queue[Any] = queue.Queue(max(4, MOST_WAITING_BYTES // (8 * self.channel.capacity)))
        self._names = column_names(pvs)
        self.description: Description | None = None
        self.samples = self.lost = 0
        self.last_sample = -1
        self.caught: signal.Signals | None = None
        self.why_cut_short = ""

    def holding_signals(self) -> contextlib.AbstractContextManager[None]:
        def catch(number: signal.Signals) -> None:
            self.caught = number

        return catching_signals(catch)

    @contextlib.contextmanager
    def _kept_streaming(self) -> Iterator[None]:
        """From a thread, since a slow disk holds up this one."""
        button, ended = self.pvs.loop.channel(self.pvs.name("KeepStreaming")), threading.Event()

        def renew() -> None:
            while not ended.wait(RENEW_SECONDS):
                button.put_and_go(np.ones(1))

        # Whoever may only read can stream while `streaming` is on.
        if button.may_write or not self.pvs.get("streaming_RBV"):
            self.pvs.put("KeepStreaming")
        thread = threading.Thread(target=renew)
        thread.start()
        try:
            yield
        finally:
            ended.set()
            thread.join()

    @contextlib.contextmanager
    def _subscribed(self) -> Iterator[None]:
        def receive(reading: Reading) -> None:
            value = reading.value
            # The gap in the samples' numbers counts what finds no room.
            with contextlib.suppress(queue.Full):
                if np.size(value) > 1 and not np.array_equal(value.view("<u8"), left_over):
                    self.updates.put_nowait(value)

        left_over = np.asarray(self.pvs.get("Stream"), "<f8").view("<u8")
        unsubscribe = self.channel.subscribe(receive)
        try:
            with self._kept_streaming():
                yield
        finally:
            unsubscribe()

    def _updates(self) -> Iterator[Any]:
        # Polls are counted, and not time, which goes on while the process is stopped.
        idle = 0
        with self._subscribed():
            while not self.why_cut_short:
                if self.caught:
                    self.why_cut_short = f"by {self.caught.name}"
                elif not self.channel.connected.is_set():
                    self.why_cut_short = "by the loss of the IOC"
                elif idle * POLL_SECONDS > self.pvs.loop.timeout:
                    self.why_cut_short = "when the samples stopped coming"
                else:
                    try:
                        yield self.updates.get(timeout=POLL_SECONDS)
                        idle = 0
                    except queue.Empty:
                        idle += 1
        while not self.updates.empty():
            yield self.updates.get()

    def pieces(self, seconds: float) -> Generator[Capture]:
        """With time counted from the first. Once `why_cut_short` is set, only those that have arrived follow."""
        for update in self._updates():
            piece = image.from_waveform(update)
            samples, origin_ns = piece.cycles["sample"], piece.description.origin_ns
            # The server sends its newest piece again for each one that a slow client has missed.
            if samples[-1] == self.last_sample:
                continue
            if self.description is None:
                self.description, self.last_sample = piece.description, int(samples[0]) - 1
                self.description.cause, self.description.names = UNFINISHED, self._names
            elif samples[0] <= self.last_sample or piece.description.units != self.description.units:
                self.why_cut_short = "by a restart of the IOC"
                return
            piece.description = self.description
            piece.cycles["time"] += (origin_ns - self.description.origin_ns) / 1e9
            self.samples += len(piece)
            self.lost += int(samples[-1]) - self.last_sample - len(piece)
            self.last_sample = int(samples[-1])
            yield piece
            if piece.cycles["time"][-1] >= seconds and not self.why_cut_short:
                return
