"""Tells which elements of a measured signal a `mask` block has out of use."""

import contextlib
from collections.abc import Iterator

import numpy as np

from rtloop.channels import split_element
from rtloop.client import Client
from rtloop.errors import UserError
from rtloop.libca import Reading
from rtloop.tuning.series import Flags

USUAL_MASK = "bpm"
# Behind an inverse matrix these count actuators, even if there are as many sensors.
_NOT_SENSORS = ("out", "error", "integral", "ao")


def _mask_of(loop: Client, named: str | None, vector: str, highest: int) -> str | None:
    """One that was named must exist. Otherwise it is the signal's own block, or for a device's inputs the usual one."""
    node, _, signal = vector.partition(".")
    candidates = [named] if named else [node] if signal in _NOT_SENSORS else [node, USUAL_MASK]
    found = loop.present([vector.replace(".", ":"), *(f"{block}:used" for block in candidates)])
    width = loop.channel(pv).capacity if (pv := vector.replace(".", ":")) in found else highest + 1
    for block in candidates:
        if f"{block}:used" in found and loop.channel(f"{block}:used").capacity == width:
            return block
    if named:
        raise UserError(f"the loop {loop.prefix} has no mask block {named} that is as wide as {vector}")
    return None


@contextlib.contextmanager
def watching_mask(loop: Client, named: str | None, columns: list[str]) -> Iterator[Flags]:
    """A column's flag is set once its sensor has been masked, for any reason."""
    vectors, indices = zip(*map(split_element, columns), strict=True)
    masked = np.zeros(len(columns), bool)

    def note(used: Reading) -> None:
        masked[np.atleast_1d(used.value)[list(indices)] == 0] = True

    with contextlib.ExitStack() as ends:
        # Whoever asks for one sensor wants to see it, masked or not.
        if len(columns) > 1 and (block := _mask_of(loop, named, vectors[0], max(indices))):
            note(loop.read(f"{block}:used"))
            ends.callback(loop.channel(f"{block}:used").subscribe(note))
        yield masked
