"""Getting captures from a running IOC."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator

from rtloop.blockpvs import BlockPvs
from rtloop.capture import image
from rtloop.capture.channel_names import column_names
from rtloop.capture.model import Capture
from rtloop.errors import NoAnswerError, UserError
from rtloop.waiting import wait_until

IDLE = 0


def shown(pvs: BlockPvs) -> Capture:
    if pvs.get("Number") == 0:
        advice = "use --trigger, or --arm. Just after a trip, wait until the post-mortem has been recorded"
        raise UserError(f"{pvs.loop.prefix}{pvs.block} has no capture yet: {advice}")
    capture = image.from_waveform(pvs.get("Image"))
    # The samples are worth having even if the IOC has just gone.
    with contextlib.suppress(NoAnswerError):
        capture.description.names = column_names(pvs)
    return capture


def _arrivals(pvs: BlockPvs, before: int, wait: float | None) -> Iterator[Capture]:
    """Each capture that is shown after the one numbered `before`, which comes back when a post-mortem is released."""
    seen, deadline = {before}, time.monotonic() + (math.inf if wait is None else wait)

    def is_new() -> bool:
        return pvs.get("Number") not in seen

    while True:
        if wait_until(is_new, min(pvs.loop.timeout, deadline - time.monotonic())):
            capture = shown(pvs)
            if capture.description.number < before:
                raise UserError("the IOC has restarted")
            if capture.description.number not in seen:
                seen.add(capture.description.number)
                yield capture
        elif time.monotonic() > deadline:
            raise NoAnswerError(f"no capture came within {wait:g} s")
        elif pvs.get("State") == IDLE and not wait_until(is_new, pvs.loop.timeout):
            raise UserError("no capture will come: the block was disarmed, or post-mortems left no room")


@contextlib.contextmanager
def _disarming_on_error(pvs: BlockPvs) -> Iterator[None]:
    try:
        yield
    except BaseException:
        with contextlib.suppress(UserError):
            pvs.put("Disarm")
        raise


def take(
    pvs: BlockPvs,
    button: str,
    wait: float | None,
    set_aside: Callable[[Capture], None],
    then: Callable[[], object] | None = None,
) -> Capture:
    """Presses Trigger or Arm, and returns that capture. A post-mortem hides it, so `set_aside` must release each."""
    pvs.loop.connect(map(pvs.name, ("Unread", "Number", "Image", "Labels", button)))
    if pvs.get("Unread"):
        raise UserError("a post-mortem is waiting to be read: save it first, without --trigger or --arm")
    arrivals = _arrivals(pvs, pvs.get("Number"), wait)
    pvs.put(button)
    if then:
        with _disarming_on_error(pvs):
            then()
    while True:
        with _disarming_on_error(pvs):
            capture = next(arrivals)
        if not capture.description.post_mortem:
            return capture
        try:
            set_aside(capture)
        except UserError as error:
            raise UserError(
                f"a post-mortem came first, and {error}. The IOC keeps it, and behind it the capture that you asked "
                f"for, once that is complete. Save each in turn: rtloop capture {pvs.loop.prefix} {pvs.block} -o FILE"
            ) from None
