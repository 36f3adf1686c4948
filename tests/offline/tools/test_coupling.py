"""Gains from the steps of a coupled loop, against the margins of the engine's own loop with those gains."""

import dataclasses
import re

import numpy as np
import pytest

from rtloop import Loop, UserError
from rtloop.bode.output import Saved
from rtloop.bode.response import Point, Response
from rtloop.pidpvs import Setting
from rtloop.tuning import Pid, autotune, step_response
from rtloop.tuning.modes import strongest_mode
from rtloop.tuning.plots import draw_step

LAW = Pid(1000, ki=30)


def text(matrix):
    return "[" + "; ".join(" ".join(map(str, row)) for row in np.atleast_2d(matrix)) + "]"


def running(coupling, law=LAW):
    """`coupling` is the inverse, times the mask, times the response matrix."""
    width = len(coupling)
    plant = f"sim inputs={width} outputs={width} plant=lowpass frequency=100 delay=3ms response={text(coupling)}"
    pid = f"pid in=daq.ai kp={law.kp} ki={law.ki} setpoint={text([0] * width)}"
    loop = Loop.build("rate=1kHz enable=1", {"daq": f"{plant} range=1e4 ao=ctl.out"}, {"ctl": pid})
    loop.step()
    return loop


def stepped(coupling, noise=0):
    random = np.random.default_rng(1)

    def step_along(pattern):
        run = running(coupling).simulate("4s", changes={"1s": {"ctl.setpoint": pattern}}, record=["daq.ai"])
        return step_response(random.normal(run["daq.ai"], noise), LAW.rate, at=1, integrates=True)

    whole = step_along(np.ones(len(coupling)))
    return dataclasses.replace(whole, mode=strongest_mode(whole, step_along))


def masked(response, count):
    """The last monitors are masked, and the inverse still counts on them."""
    return np.linalg.pinv(response)[:, :-count] @ np.array(response)[:-count]


def damped_ring(width):
    """A periodic ring with a Tikhonov inverse. All correctors alike are one of its weakest patterns."""
    values = abs(np.fft.fftfreq(width, 1 / width) ** 2 - 3.3**2) ** -0.5
    gains = values**2 / (values**2 + (0.3 * values.max()) ** 2)
    return np.fft.ifft(gains[:, None] * np.fft.fft(np.eye(width), axis=0), axis=0).real


CASES = {
    "a monitor that sees both correctors alike": masked([[1, 0], [0, 1], [1, 1]], 1),
    "two of nine monitors": masked(np.random.default_rng(5).normal(size=(9, 3)), 2),
    "a damped inverse": damped_ring(12),
}


@pytest.mark.parametrize("coupling", CASES.values(), ids=CASES)
def test_the_gains_keep_the_margins_in_each_channel_and_in_the_strongest_mode(coupling, tmp_path):
    stepped(coupling).save(path := tmp_path / "step.csv")
    law = autotune(path, law=LAW).law
    loop, mode = running(coupling, law), running([[abs(np.linalg.eigvals(coupling)).max()]], law)
    for margins in [mode.margins(), *(loop.margins(f"daq.ao{channel}") for channel in range(min(len(coupling), 3)))]:
        assert margins.is_stable and margins.phase_margin_deg > 59.5 and margins.gain_margin_db > 9.9


def test_sweeps_of_the_channels_cover_what_noise_hides_of_the_mode():
    coupling, frequency = masked([[1, 0], [0, 1], [1, 1]], 1), np.geomspace(1, 400, 40)
    gains = running(coupling).loop_gain("daq.ao0")(np.exp(2j * np.pi * frequency / LAW.rate))
    sweep = Response(
        [Point(f, -gain / (1 + gain), 1 / (1 + gain), 1) for f, gain in zip(frequency, gains, strict=True)]
    )
    step = stepped(coupling, noise=2e-3)
    assert not any(each.fit.is_bounded for each in autotune(step, law=LAW).predictions)
    proposal = autotune(step, Saved(sweep, None, 0), Saved(sweep, None, 1), law=LAW)
    assert all(each.fit.is_bounded for each in proposal.predictions)
    margins = running([[1]], proposal.law).margins()
    assert margins.phase_margin_deg > 59 and margins.gain_margin_db > 9.8 and proposal.law.ki > 2 * LAW.ki


def test_a_step_of_all_channels_alone_gives_no_gains():
    """Its two channels look alike, with a third of the gain that opposite steps meet."""
    step = stepped(masked([[1, 0], [0, 1], [1, 1]], 1))
    assert step.figures[0].rise_time > 3 * step.mode.figures[0].rise_time
    with pytest.raises(UserError, match="may be coupled"):
        autotune(dataclasses.replace(step, mode=None), law=LAW)


def test_the_plot_of_a_step_names_its_channels(tmp_path):
    names = [f"SR:COR{index}:H" for index in range(5)]
    step = dataclasses.replace(stepped(np.diag([1, 2, 3, 4, 5])), setting=Setting("SR:ctl", 5, LAW, "", names))
    draw_step(step, tmp_path / "a.svg")
    assert re.findall(r"Channel (\S+)", (tmp_path / "a.svg").read_text()) == names[::-1]


def test_channels_that_turn_each_others_phase_are_refused():
    with pytest.raises(UserError, match="turn each other's phase"):
        stepped([[1, 0.5], [-0.5, 1]])
