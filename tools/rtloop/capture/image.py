"""Reads the image that a capture block serves. docs/reference/capture-files.md describes it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rtloop.capture.model import Capture, Description
from rtloop.errors import UserError

MAGIC = b"\x89RTCAPTR"
VERSION = 2
PRESSED = 1
# The words with which a row begins
NUMBER, TICK, MISSED, DT, DUE, START, END, FLAGS, FAULTS, FIRST_COLUMN = range(10)
ENABLED = 1


class _Reader:
    def __init__(self, words: NDArray[np.int64]) -> None:
        self.words = words
        self.position = 0

    def take(self, count: int) -> NDArray[np.int64]:
        self.position += count
        if count < 0 or self.position > len(self.words):
            raise UserError("the capture is damaged or cut short")
        return self.words[self.position - count : self.position]

    def integer(self) -> int:
        return int(self.take(1)[0])

    def real(self) -> float:
        return float(self.take(1).view("<f8")[0])

    def text(self) -> str:
        length = self.integer()
        return self.take(-(-length // 8)).tobytes()[:length].decode(errors="replace")

    def setting(self) -> tuple[str, bool, Any]:
        name, is_button, number, text = self.text(), self.integer() == PRESSED, self.real(), self.text()
        if self.integer():
            return name, is_button, self.take(self.integer()).view("<f8").tolist()
        return name, is_button, text if text or np.isnan(number) else number


def check(image: bytes) -> None:
    if not image.startswith(MAGIC) or len(image) < 24:
        raise UserError("this is not a capture's image")
    words = np.frombuffer(image, "<u8", len(image) // 8)
    if not 1 <= words[1] <= VERSION:
        raise UserError(f"the capture has format version {words[1]}. This rtloop reads versions 1 to {VERSION}")
    weights = np.arange(1, 2 * len(words) - 1, 2, dtype=np.uint64)
    if np.sum(weights * words[:-1], dtype=np.uint64) != words[-1]:
        raise UserError("the capture is damaged or cut short")


def _read_changes(reader: _Reader, rows: NDArray[np.int64], description: Description) -> None:
    """Those up to the first sample make up the parameters that the capture starts with."""
    seen = set()
    for _ in range(reader.integer()):
        sample, _generation, node = reader.integer(), reader.integer(), reader.text()
        row = int(np.searchsorted(rows[:, NUMBER], sample))
        for name, is_button, value in [reader.setting() for _ in range(reader.integer())]:
            if row > 0 and node in seen and row < len(rows):
                change = {"tick": int(rows[row, TICK]), "name": f"{node}.{name}"}
                description.changes.append({**change, "value": "pressed" if is_button else value})
            elif row == 0 and not is_button:
                description.parameters[f"{node}.{name}"] = value
        seen.add(node)


def parse(image: bytes) -> Capture:
    check(image)
    reader = _Reader(np.frombuffer(image, "<i8", len(image) // 8)[2:-1])
    loop, block, number, cause = reader.text(), reader.text(), reader.integer(), reader.text()
    post_mortem, rate, clock_offset = bool(reader.integer()), reader.real(), reader.integer()
    units = {reader.text(): reader.text() for _ in range(reader.integer())}
    stride, first_shown, trigger_row = reader.integer(), reader.integer(), reader.integer()
    rows = reader.take(reader.integer()).reshape(-1, stride)
    origin = int(rows[trigger_row, START]) if len(rows) else 0
    rows = rows[first_shown:]

    description = Description(loop, block, number, cause, post_mortem, rate, origin + clock_offset, units, "")
    _read_changes(reader, rows, description)
    description.why_no_replay = reader.text()
    reals = rows.view("<f8")
    cycles = {
        "sample": rows[:, NUMBER],
        "tick": rows[:, TICK],
        "time": (rows[:, START] - origin) / 1e9,
        "dt": reals[:, DT],
        "missed": rows[:, MISSED],
        "enabled": rows[:, FLAGS] & ENABLED,
    }
    signals = {name: reals[:, FIRST_COLUMN + index] for index, name in enumerate(units)}
    return Capture(description, cycles, signals, b"" if description.why_no_replay else image)


def from_waveform(waveform: Any) -> Capture:
    return parse(np.asarray(waveform, "<f8").tobytes())
