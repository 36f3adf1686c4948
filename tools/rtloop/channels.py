"""The elements of a vector, by number or by the name that `names=` gave them."""

from collections.abc import Sequence

from rtloop.errors import UserError, guess
from rtloop.terminal import some_of


def split_element(column: str) -> tuple[str, int]:
    """The vector and the index of one such as daq.ai3. A scalar is its own element 0."""
    vector = column.rstrip("0123456789")
    return vector, int(column[len(vector) :] or 0)


def name_of(channel: int, names: Sequence[str]) -> str:
    """Its number, if it has no name."""
    return (names[channel] if channel < len(names) else "") or str(channel)


def number_of(channel: int | str, names: Sequence[str], width: int) -> int:
    if isinstance(channel, str) and channel and channel in names:
        return names.index(channel)
    if str(channel).isascii() and str(channel).isdecimal() and int(channel) < width:
        return int(channel)
    known = list(filter(None, names))
    accepted = f"0 to {width - 1}" + (f", or {some_of(known)}" if known else "")
    raise UserError(f"there is no channel {channel}.{guess(str(channel), known)} Accepted: {accepted}")
