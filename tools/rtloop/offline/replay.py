"""Runs a loop on what a live one's capture holds."""

from collections import defaultdict
from typing import TYPE_CHECKING, Any

import numpy as np

from rtloop.capture import image
from rtloop.capture.model import Capture
from rtloop.errors import UserError
from rtloop.offline.arguments import Floats, Names, about
from rtloop.offline.run import Run
from rtloop.offline.session import MOST_BYTES, Pace, Session

if TYPE_CHECKING:
    from rtloop.offline.loop import Loop


def _inputs(loop: "Loop", capture: Capture) -> dict[str, Floats]:
    """With a row for each tick."""
    catalog = loop._catalog
    known = {catalog.signal(name).elements[0]: name for name in capture.signals if catalog.has_signal(name)}
    if lacking := sorted(set(loop._native.inputs_in_use()) - known.keys()):
        labels = catalog.element_names()
        raise UserError(f"the loop reads {', '.join(labels[each] for each in lacking[:10])}, which the capture lacks")
    names = [name for element, name in known.items() if loop._native.is_input(element)]
    repeats = capture.cycles["missed"] + 1
    if repeats.min() < 1 or repeats.sum(dtype=float) * 8 * (len(names) + 1) > MOST_BYTES:
        raise UserError("the capture has too many missed ticks")
    return {name: np.repeat(capture.signals[name], repeats).reshape(-1, 1) for name in names}


def _pace(loop: "Loop", capture: Capture) -> Pace:
    rate, cycles = loop._native.rate, capture.cycles
    if capture.description.rate != rate:
        raise UserError(f"the capture's rate is {capture.description.rate:g} Hz, and the loop's {rate:g} Hz")
    is_regular = rate and np.array_equal(cycles["dt"], 1 / rate * (1 + cycles["missed"]))
    return Pace.of(loop._native, None if is_regular or not loop._native.is_triggered else float(cycles["dt"][-1]))


def _grid_moves(loop: "Loop", capture: Capture) -> dict[int, tuple[int, int]]:
    """By row: the time step in nanoseconds where a timer has moved its tick, or else 0, and the ticks before."""
    if loop._native.is_triggered:
        return {}
    cycles = capture.cycles
    served = image.parse(capture.image) if capture._tick_numbers is None and capture.image else capture
    numbers = cycles["tick"]
    if served._tick_numbers is not None:
        numbers = served._tick_numbers.take(np.searchsorted(served.cycles["sample"], cycles["sample"]), mode="clip")
    before = numbers - loop._native.ticks - np.cumsum(1 + cycles["missed"])
    steps = np.where(cycles["dt"] == 1 / loop._native.rate * (1 + cycles["missed"]), 0, cycles["dt"])
    if not np.all((steps >= 0) & (steps <= 3600)):
        raise UserError("the capture's cycles must follow each other, by at most an hour")
    rows = np.flatnonzero((steps != 0) | (np.diff(before, prepend=before[0] - 1) != 0))
    return {row: (round(steps[row] * 1e9), int(before[row])) for row in rows.tolist()}


def _write(loop: "Loop", values: dict[str, Any], *, only_changes: bool) -> None:
    """Leaves out the nodes that this loop lacks, and numbers that have no value."""
    settings = {}
    for name, value in values.items():
        parameter = loop._catalog.parameters.get(name.lower())
        if parameter and parameter.is_button:
            loop.press(name)
        elif parameter and (value != "" or isinstance(loop.parameter(name), str)):
            settings[name] = value
    loop._parameters.write(loop._parameters.checked(settings), only_changes=only_changes)


def _first_parameters(capture: Capture) -> dict[str, Any]:
    """A shot has those of its first gated cycle, and rows from before that."""
    about = capture.description
    return about.parameters | {each["name"]: each["was"] for each in reversed(about.changes) if "was" in each}


def replay(loop: "Loop", capture: Capture, record: Names | None, parameters: bool, on_fault: str) -> Run:
    if not len(capture) or capture.lost:
        raise UserError(f"the capture has {len(capture)} cycles, and has lost {capture.lost} between them")
    if parameters and loop.parameters and not capture.description.parameters:
        why = capture.description.why_no_replay
        raise UserError(f"the capture holds no parameters, since {why}. To keep the loop's own, give parameters=False")
    ticks, missed, enabled = (capture.cycles[name] for name in ("tick", "missed", "enabled"))
    if parameters and ticks[0] != missed[0] + 1:
        raise UserError(
            f"the capture begins in mid-run, at tick {ticks[0]}, so the results would differ from the live ones. "
            "Replay it in an IOC, with the device `replay`, which restores the blocks' state. "
            "To run only its inputs through this loop, give parameters=False"
        )
    if parameters and loop._native.ticks:
        raise UserError(
            "this loop has run already, so the results would differ from the live ones. Load it anew. "
            "To run only the capture's inputs through it, give parameters=False"
        )
    pace, inputs, moves = _pace(loop, capture), _inputs(loop, capture), _grid_moves(loop, capture)
    changes: dict[int, dict[str, Any]] = defaultdict(dict)
    for change in capture.description.changes if parameters else ():
        changes[int(np.searchsorted(ticks, change["tick"]))][change["name"]] = change["value"]
    # A ramp goes by when the cycles began. A trigger's timestamps show only in dt.
    gaps = (
        capture.cycles["dt"] if pace.is_stamped else np.diff(capture.cycles["time"], prepend=capture.cycles["time"][0])
    )
    if not np.all((gaps >= 0) & (gaps <= 3600)):
        raise UserError("the capture's cycles must follow each other, by at most an hour")

    with Session(loop, pace, alone=True, on_fault=on_fault) as session:
        session.feed(inputs, raw=False)
        session.record(filter(loop._catalog.has_signal, capture.signals) if record is None else record, len(capture))
        if pace.is_stamped:
            session.times = np.repeat(np.cumsum(capture.cycles["dt"]) - capture.cycles["dt"][0], missed + 1)
        with about("the capture's parameters"):
            _write(loop, _first_parameters(capture) if parameters else {}, only_changes=True)
        was_enabled = None
        for row, (gap, stall, is_enabled) in enumerate(
            zip(gaps.tolist(), missed.tolist(), enabled.tolist(), strict=True)
        ):
            session.advance(stall, missed=True, gap_ns=0)
            if row in moves:
                loop._native.move_grid(*moves[row])
            if row in changes:
                _write(loop, changes[row], only_changes=False)
            if is_enabled != was_enabled:
                if was_enabled := is_enabled:
                    loop.clear_fault()
                loop._native.set_enabled(bool(is_enabled))
            session.advance(1, gap_ns=round(gap * 1e9))
        return session.result()
