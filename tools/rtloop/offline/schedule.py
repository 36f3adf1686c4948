"""What happens at given times in a simulation: changes, stalls and failures."""

import functools
import numbers
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from rtloop.errors import UserError
from rtloop.offline import arguments
from rtloop.offline.arguments import Names, Value, about
from rtloop.offline.session import MOST_TICKS, Pace, Session

if TYPE_CHECKING:
    from rtloop.offline.loop import Loop

Change = Mapping[str, Any] | Callable[["Loop"], object]
# The keys are times. A Mapping's key is invariant, so Time would shut out a dict[str, ...] and a dict[float, ...].
ByTime = Mapping[Any, Value]


class Schedule:
    """It refuses what it can before the first cycle. A time stands for the first tick at or after it."""

    def __init__(self, loop: "Loop", pace: Pace, ticks: int) -> None:
        self._loop, self._pace, self._ticks = loop, pace, ticks
        self._changes: dict[int, list[Callable[[], object]]] = defaultdict(list)
        self._stall_ends: dict[int, int] = defaultdict(int)
        self._failures: dict[int, list[str]] = defaultdict(list)

    def _by_tick(self, events: ByTime[Any] | None) -> Iterator[tuple[int, Any]]:
        for time, event in sorted(arguments.mapping(events).items(), key=lambda each: arguments.seconds(each[0])):
            if (tick := self._pace.ticks_before(time)) >= self._ticks:
                raise UserError(f"{time} is after the last tick, at {(self._ticks - 1) / self._pace.rate:.9g} s")
            yield tick, event

    def add(
        self,
        changes: ByTime[Change] | None,
        stalls: ByTime[int | str] | None,
        failures: ByTime[Names] | None,
    ) -> None:
        loop = self._loop
        with about("changes"):
            for tick, change in self._by_tick(changes):
                if callable(change):
                    self._changes[tick].append(functools.partial(change, loop))
                else:
                    self._changes[tick].append(
                        functools.partial(loop._parameters.write, loop._parameters.checked(change))
                    )
        with about("stalls"):
            for tick, stall in self._by_tick(stalls):
                if not isinstance(stall, str | numbers.Integral):
                    raise UserError(f'{stall!r:.60} is not accepted. Give whole ticks, or a time as text: "5ms"')
                length = (
                    self._pace.ticks_before(stall) if isinstance(stall, str) else arguments.count(stall, MOST_TICKS)
                )
                self._stall_ends[tick] = max(self._stall_ends[tick], min(tick + length, self._ticks))
        with about("failures"):
            for tick, failure in self._by_tick(failures):
                if self._next_cycle(tick) == self._ticks:
                    raise UserError(f"the stall at {tick / self._pace.rate:.9g} s leaves no cycle to fail in")
                self._failures[tick] += loop._failures.checked(failure)

    def _next_cycle(self, tick: int) -> int:
        for start, end in sorted(self._stall_ends.items()):
            if start <= tick < end:
                tick = end
        return tick

    def play(self, session: Session) -> None:
        stops = {self._ticks, *self._changes, *self._stall_ends, *self._stall_ends.values(), *self._failures} - {0}
        stalled_until = 0
        # One that is due in a stall waits for the next cycle.
        failures: list[str] = []
        for stop in sorted(stops):
            for change in self._changes.get(session.tick, ()):
                with about(f"the change at {session.tick / self._pace.rate:.9g} s"):
                    change()
            stalled_until = max(stalled_until, self._stall_ends.get(session.tick, 0))
            failures += self._failures.get(session.tick, ())
            is_stalled = session.tick < stalled_until
            if failures and not is_stalled:
                with self._loop._failures.meanwhile(failures):
                    session.advance(1)
                failures.clear()
            session.advance(stop - session.tick, missed=is_stalled)
