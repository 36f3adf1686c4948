"""Getting captures from a running IOC."""

import contextlib
import math
import time
from collections.abc import Iterator

from epics import ca

from rtloop.blockpvs import BlockPvs
from rtloop.capture import image
from rtloop.capture.model import Capture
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
