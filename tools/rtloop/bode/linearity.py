"""A linear loop gives the same response at half the amplitude. That holds wherever a limit may hide."""

from collections.abc import Callable
from dataclasses import replace

from rtloop.bode.response import Point

# Of the open loop's gain: 0.4 dB, or 3°
MOST_CHANGE = 0.05
# Of the tone. A smaller change may come from a converter's steps, and costs only its own point.
LEAST_DISTORTION = 0.01
# The chances that noise alone makes such a change: below these it is worth another look, likely, and certain.
SUSPECT, LIKELY, CERTAIN = 0.4, 0.05, 1e-4
# The same for a steady disturbance near the tone, such as mains hum. It is coherent, but differs from round to round.
REPEATABLE = 2e-3
MOST_ROUNDS = 6


def _chance(change: complex, variance: float, freedom: int) -> float:
    """An F-test for a complex number."""
    return float((1 + abs(change) ** 2 / max(variance * freedom, 1e-30)) ** -freedom)


def checked(first: Point, measure: Callable[[float], Point]) -> Point:
    """Returns `first`, with what repetitions say of it. `measure` takes a share of the amplitude."""
    changes, variance = [], 0.0
    for rounds in range(1, MOST_ROUNDS + 1):
        full, half = first if rounds == 1 else measure(1), measure(0.5)
        if cause := full.limited_by or half.limited_by:
            return replace(first, limited_by=cause)
        changes.append(half.before - full.before)
        change = sum(changes) / rounds
        # Half the tone has four times the variance. The scatter of both gives that of their difference.
        variance += 5 * (full.variance + half.variance / 4) / 2
        chance = _chance(change, variance / rounds**2, 2 * rounds * (first.segments - 1))
        # L is -before / after, and after - before is 1.
        if chance > SUSPECT or abs(change) <= MOST_CHANGE * abs(first.before * first.after):
            return first
        scatter = sum(abs(each - change) ** 2 for each in changes) / max(rounds - 1, 1)
        if chance < CERTAIN and _chance(change, scatter / rounds, rounds - 1) < REPEATABLE:
            is_large = abs(change) > LEAST_DISTORTION
            return replace(first, distorted=is_large, doubtful=not is_large)
    return replace(first, doubtful=chance < LIKELY)
