"""Finds the pattern of channels that a coupled loop answers most strongly, which limits the gains.

A step of all channels can miss it: behind a masked monitor or a damped inverse, "all alike" may be a weak pattern.
This is Arnoldi's iteration, with a step of the real loop in the place of each product with the matrix.
"""

import dataclasses
from collections.abc import Callable

import numpy as np

from rtloop.errors import UserError
from rtloop.tuning.series import Reals, bridged
from rtloop.tuning.step import StepResponse

# They find the highest of evenly spread gains within about 4%.
MOST_PATTERNS = 7
# As a share of the gain
ALIKE = 0.01
# In degrees. No step shows the phase that a complex eigenvalue takes from the margin.
MOST_TWIST = 10
# Steps the channels by these shares of the step, from -1 to 1. None if that was not recorded.
StepAlong = Callable[[Reals], StepResponse | None]


class ModeError(UserError):
    """The strongest mode stays unknown. The step of all channels is still good."""


def _projected(step: StepResponse, pattern: Reals) -> StepResponse:
    return dataclasses.replace(step, values=step.values @ pattern[:, None] / (pattern @ pattern), channels=[0])


def _undisturbed(step_along: StepAlong, pattern: Reals, attempts: int) -> StepResponse:
    for _ in range(attempts):
        if (step := step_along(pattern)) and not _projected(step, pattern).is_disturbed:
            return step
    raise ModeError("ticks were missed, or rows lost, in every step of a pattern: raise --attempts")


def _early(step: StepResponse, rows: int) -> Reals:
    """It grows with the loop's gain, which the final value does not."""
    return np.asarray(bridged(step.values, step.absent)[step.before : step.before + rows].mean(axis=0))


def _early_rows(whole: StepResponse) -> int:
    return 2 + min(int(np.argmax(each.shape >= 0.5)) for each in whole.curves)


def is_like_channel(mode: StepResponse, whole: StepResponse, column: int) -> bool:
    """As it is like the quickest one in a loop that is not coupled."""
    rows = _early_rows(whole)
    return bool(abs(_early(mode, rows)[0] / _early(whole, rows)[column] - 1) < ALIKE)


def strongest_mode(whole: StepResponse, step_along: StepAlong, attempts: int = 1) -> StepResponse:
    """`whole` is the step of all channels. Returns the response along the strongest pattern, as one channel."""
    width, random = len(whole.channels), np.random.default_rng(0)
    rows = _early_rows(whole)
    basis, answers = [np.ones(width) / width**0.5], [_early(whole, rows) / width**0.5]
    wanted: Reals = random.choice([-1.0, 1.0], width)
    while len(basis) < min(width, MOST_PATTERNS):
        # So that something is left of an answer that holds nothing new
        wanted = wanted + 1e-6 * random.normal(size=width)
        known = np.array(basis)
        wanted -= known.T @ (known @ wanted)
        pattern = wanted / abs(wanted).max()
        wanted = _early(_undisturbed(step_along, pattern, attempts), rows)
        basis.append(pattern / np.linalg.norm(pattern))
        answers.append(wanted / np.linalg.norm(pattern))
    reduced = np.array(basis) @ np.array(answers).T
    if not np.isfinite(reduced).all():
        raise ModeError("the measurement was not finite in the step of a pattern")
    gains = np.linalg.eigvals(reduced)
    if (twist := abs(np.angle(gains[abs(gains) > abs(gains).max() / 2], deg=True)).max()) > MOST_TWIST:
        advice = "measure the response matrix again, and load its inverse. If the noise is high, take a larger step"
        raise ModeError(f"the channels turn each other's phase by {twist:.0f}°: {advice}")
    pattern = np.linalg.eigh(reduced + reduced.T)[1][:, -1] @ np.array(basis)
    pattern /= abs(pattern).max()
    mode = _projected(_undisturbed(step_along, pattern, attempts), pattern)
    return dataclasses.replace(mode, integrates=whole.integrates, band=whole.band)
