"""Getting captures from a running IOC."""

import contextlib
import math
import queue
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from epics import ca

from rtloop.blockpvs import BlockPvs
from rtloop.capture import image
from rtloop.capture.model import Capture, joined
from rtloop.errors import UserError
from rtloop.waiting import wait_until


def shown(pvs: BlockPvs) -> Capture:
    if pvs.get("Number") == 0:
        raise UserError(f"{pvs.loop.prefix}{pvs.block} has no capture yet: use --trigger, or --arm")
    return image.from_waveform(pvs.get("Image"))


def take(pvs: BlockPvs, button: str, wait: float | None) -> Capture:
    """Presses Trigger or Arm, and returns the next capture."""
    if pvs.get("Unread"):
        raise UserError("a post-mortem is waiting to be read: save it first, without --trigger or --arm")
    before = pvs.get("Number")
    pvs.put(button)
    try:
        if not wait_until(lambda: pvs.get("Number") != before, math.inf if wait is None else wait):
            raise UserError(f"no capture came within {wait:g} s")
    except BaseException:
        with contextlib.suppress(UserError):
            pvs.put("Disarm")
        raise
    return shown(pvs)


def post_mortems(pvs: BlockPvs) -> Iterator[Capture]:
    """Each one as it is shown, for ever. The caller releases them. It outlasts a restart of the IOC."""
    pvs.get("Unread")
    last = None
    while True:
        try:
            capture = shown(pvs) if pvs.get("Unread") else None
        except (UserError, ca.ChannelAccessException, ca.ChannelAccessGetFailure):
            capture = None
        if capture is not None and capture.description.post_mortem and capture.description != last:
            last = capture.description
            yield capture
        time.sleep(0.1)


def stream(pvs: BlockPvs, seconds: float) -> Capture:
    """An interrupt, or an end of the cycles, keeps what has arrived."""
    updates: queue.SimpleQueue[Any] = queue.SimpleQueue()
    channel = pvs.loop.channel(pvs.name("Stream"))
    was_streaming = pvs.get("streaming_RBV")
    if not was_streaming:
        pvs.refuse_hold()
    left_over = np.asarray(pvs.get("Stream")).tobytes()
    subscription = ca.create_subscription(channel, callback=lambda value, **_: updates.put(value))
    pieces: list[Capture] = []
    try:
        if not was_streaming:
            pvs.put("streaming", 1)
        while not pieces or _span(pieces) < seconds:
            update = updates.get(timeout=pvs.loop.timeout)
            if update is not None and np.asarray(update).tobytes() not in (b"", left_over):
                pieces.append(image.from_waveform(update))
    except queue.Empty:
        if not pieces:
            raise UserError(f"no samples came within {pvs.loop.timeout:g} s: is the loop cycling?") from None
        pieces[0].description.cause = "stream, cut short: the samples stopped coming"
    except KeyboardInterrupt:
        if not pieces:
            raise
        pieces[0].description.cause = "stream, cut short by an interrupt"
    finally:
        ca.clear_subscription(subscription[2])
        if not was_streaming:
            with contextlib.suppress(UserError):
                pvs.put("streaming", 0)
    return joined(pieces)


def _span(pieces: list[Capture]) -> float:
    first, last = pieces[0], pieces[-1]
    return float((last.description.origin_ns - first.description.origin_ns) / 1e9 + last.cycles["time"][-1])
