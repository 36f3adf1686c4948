import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rtloop.documents import validate
from rtloop.errors import UserError, guess
from rtloop.textfiles import check_format

FORMAT = "rtloop-capture"
BLOCK = 4096
CUT_SHORT = "stream, cut short"
# The cause in a stream's file until its end has been written
UNFINISHED = f"{CUT_SHORT} or still running: `rtloop capture --from` reads what has arrived"
ALTERED = "NOT AS RECORDED"
# The value of a button, among the changes
PRESS = "pressed"
# What every sample has before its signals
CYCLE_COLUMNS: dict[str, type] = {
    "sample": np.int64,
    "tick": np.int64,
    "time": np.float64,
    "dt": np.float64,
    "missed": np.int64,
    "enabled": np.int64,
}


@dataclass
class Shot:
    # Names of signals. `numbered_by` is empty if the shots are counted.
    gate: str
    numbered_by: str
    # Counts the shots of one run of the IOC from 1
    index: int
    # Those in which the gate was open
    cycles: int
    # Samples that belong to it, and are not here
    lost: int
    # How, as in "by a disable". Empty if it was not.
    cut_short: str
    # False if it was saved without its end
    finished: bool
    changes_lost: bool
    # For each signal that counts states: their names
    states: dict[str, list[str]]
    transitions: list[dict[str, Any]]


@dataclass
class Description:
    loop: str
    block: str
    number: int
    cause: str
    post_mortem: bool
    rate: float
    # The moment at which `time` is 0, in nanoseconds since 1970
    origin_ns: int
    units: dict[str, str]
    # Empty if it can be replayed
    why_no_replay: str
    parameters: dict[str, Any] = field(default_factory=dict)
    changes: list[dict[str, Any]] = field(default_factory=list)
    shot: Shot | None = None
    # The facility's name for each signal that has one
    names: dict[str, str] | None = None

    def title(self, signal: str) -> str:
        """Its name at the facility, or else its own."""
        return (self.names or {}).get(signal, signal)

    @property
    def origin(self) -> datetime:
        return datetime.fromtimestamp(self.origin_ns / 1e9, UTC)

    @property
    def presses(self) -> list[dict[str, Any]]:
        return [each for each in self.changes if each["value"] == PRESS]

    @property
    def is_altered(self) -> bool:
        return self.cause.startswith(ALTERED)

    def mark_altered(self, rows: int, rows_written: int) -> None:
        """In the cause, which every plot and every converted file carries on."""
        how = f"cut short or cropped to {rows} of {rows_written} rows" if rows < rows_written else "edited or damaged"
        self.cause = f"{ALTERED} ({how}): {self.cause}"


@dataclass
class Capture:
    description: Description
    cycles: dict[str, NDArray[Any]]
    signals: dict[str, NDArray[np.float64]]
    # What the IOC served, if a replay can use it
    image: bytes = b""
    # Each tick's number since the epoch. Files have it only in the image.
    _tick_numbers: NDArray[np.int64] | None = None

    def __len__(self) -> int:
        return len(self.cycles["sample"])

    def __getitem__(self, name: str) -> NDArray[Any]:
        """One of the CYCLE_COLUMNS, a facility's name, or a signal such as "daq.ai0", "daq.ai" or "daq.ai[0:3]"."""
        columns, names = self.cycles | self.signals, self.elements(name)
        if names[0].lower() == name.lower() or self._named(name) or re.search(r"\[\d+\]$", name):
            return columns[names[0]]
        return np.column_stack([columns[each] for each in names])

    def _named(self, name: str) -> list[str]:
        names = self.description and self.description.names
        return [signal for signal, its in (names or {}).items() if its == name and signal in self.signals]

    def elements(self, name: str) -> list[str]:
        """The names of the columns that `name` stands for."""
        columns = {key.lower(): key for key in self.cycles | self.signals}
        if name.lower() in columns:
            return [columns[name.lower()]]
        if len(named := self._named(name)) > 1:
            raise KeyError(f"{name} is the name of {' and '.join(named)}: give one of those")
        if named:
            return named
        part = re.fullmatch(r"(.*)\[(\d+)(?::(\d+))?\]", name)
        element = re.compile(re.escape(part[1] if part else name) + r"(\d+)", re.IGNORECASE)
        held = {int(found[1]): columns[key] for key in columns if (found := element.fullmatch(key))}
        wanted = range(int(part[2]), int(part[3] or part[2]) + 1) if part else range(len(held))
        if not wanted or not all(index in held for index in wanted):
            raise KeyError(f"the capture has no {name}.{guess(name, self.cycles | self.signals)}")
        return [held[index] for index in wanted]

    @property
    def time(self) -> NDArray[np.float64]:
        return self.cycles["time"]

    @property
    def lost(self) -> int:
        """Cycles that ran between the first sample and the last, and are not here. A shot knows its ends."""
        if self.description.shot:
            return self.description.shot.lost
        samples = self.cycles["sample"]
        return int(samples[-1] - samples[0]) + 1 - len(self) if len(self) else 0

    def contents(self) -> tuple[str, list[bytes], bytes]:
        """For comparing. All NaNs are alike, as they are in a CSV."""
        columns = [np.where(np.isnan(each), np.nan, each).tobytes() for each in (self.cycles | self.signals).values()]
        return repr(self.description), columns, self.image

    def blocks(self) -> Iterator[dict[str, NDArray[Any]]]:
        """All columns, BLOCK samples at a time."""
        for first in range(0, len(self), BLOCK):
            yield {name: values[first : first + BLOCK] for name, values in (self.cycles | self.signals).items()}


def header(description: Description, version: int) -> dict[str, Any]:
    """The fields, as a file has them. A shot has the next version, so other captures stay open to earlier programs."""
    fields = {name: value for name, value in asdict(description).items() if value is not None}
    return {"format": FORMAT, "version": version + bool(description.shot), **fields}


def check_version(fields: dict[str, Any], path: Path, version: int) -> None:
    """`version` is that of a capture which is no shot."""
    is_of_shots = fields.get("format") == FORMAT and fields.get("version") == version + 1
    if is_of_shots and not fields.get("shot"):
        raise UserError(f"{path} has format version {version + 1}, which is that of a shot, but no field shot")
    is_earlier = fields.get("version") == version and "shot" not in fields
    check_format(fields, path, FORMAT, version if is_earlier else version + 1)


def from_file(fields: dict[str, Any], columns: dict[str, Any], image: bytes, path: Path) -> Capture:
    """Checks what a file holds. Raises ValueError or KeyError."""
    description = validate(Description, fields, f"cannot read {path} as a capture")
    if not all(type(each.get("tick")) is int and {"name", "value"} <= each.keys() for each in description.changes):
        raise ValueError("each of the changes needs a tick, a name and a value")
    for name, kind in CYCLE_COLUMNS.items():
        values = columns[name]
        if kind is np.int64 and not (np.all(abs(values) < 2.0**63) and np.all(values == np.floor(values))):
            raise ValueError(f"the column {name} holds something other than whole numbers")
    cycles = {name: columns[name].astype(kind) for name, kind in CYCLE_COLUMNS.items()}
    return Capture(description, cycles, {name: columns[name] for name in description.units}, image)
