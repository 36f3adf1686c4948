"""The facility's names for monitors and actuators, where the loop has them."""

from collections.abc import Iterable, Sequence

from rtloop.channels import name_of
from rtloop.terminal import printable, some_of


def with_names(indices: Iterable[int], names: Sequence[str]) -> str:
    """As in "3,7 (SR:BPM4:X, SR:BPM8:X)". The numbers stay, since masks and tables go by them."""
    numbers = sorted(indices)
    listed, named = list(map(str, numbers)), [printable(name_of(each, names)) for each in numbers]
    return ",".join(listed) + (f" ({some_of(named, 20)})" if named != listed else "")
