"""Shows how far a campaign has come, on standard error."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

from rtloop.lab.results import Outcome
from rtloop.measures.benchmarks import CYCLICTEST
from rtloop.quantities import format_figure
from rtloop.terminal import printable, status_line

# In a log, as opposed to a terminal
_SECONDS_BETWEEN_LINES = 60


def clock(seconds: float) -> str:
    minutes, rest = divmod(max(round(seconds), 0), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}"


class Progress:
    def __init__(self) -> None:
        self._title, self._length, self._shown_at = "", 0.0, 0.0
        self._on_terminal = sys.stderr.isatty()
        self._show: Callable[[str], None] = self.say

    def say(self, text: str) -> None:
        # The terminal may have hung up, and the results are still to be saved.
        with contextlib.suppress(OSError):
            print(printable(text), file=sys.stderr, flush=True)

    @contextlib.contextmanager
    def measuring(self, title: str, length: float) -> Iterator[None]:
        self._title, self._length, self._shown_at = title, length, time.monotonic()
        with status_line() as show:
            self._show = show if self._on_terminal else self.say
            show(f"{title}: starting")
            yield

    def show(self, seconds: float, longest: float | None) -> None:
        if time.monotonic() - self._shown_at >= (0.5 if self._on_terminal else _SECONDS_BETWEEN_LINES):
            self._shown_at = time.monotonic()
            worst = "" if longest is None else f", max {format_figure(longest)} µs"
            self._show(f"{self._title}: {clock(self._length - seconds)} left{worst}")

    def finish(self, outcome: Outcome) -> None:
        parts = [f"{outcome.missed_percent:.3g}% missed"]
        if response := outcome.measures.get("Response"):
            median, longest = format_figure(response.quantile("0.5")), format_figure(response.max)
            parts.insert(0, f"median {median} µs, max {longest} µs")
        if reference := outcome.measures.get(CYCLICTEST):
            parts.append(f"cyclictest max {format_figure(reference.max)} µs")
        self.say(f"{self._title}: {', '.join(parts)}{'' if outcome.complete else ' (interrupted)'}")
        for note in outcome.notes:
            self.say(f"  Note: {note}")
