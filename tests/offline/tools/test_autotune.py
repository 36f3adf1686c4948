"""Proposed gains, against python-control and against the engine's own loop with those gains."""

import dataclasses
import json

import control
import numpy as np
import pytest

from rtloop import Client, Loop, UserError
from rtloop.bode.output import Saved, as_csv
from rtloop.bode.response import Point, Response
from rtloop.cli import main
from rtloop.pidpvs import Setting
from rtloop.tuning import Pid, apply_gains, autotune, step_response
from rtloop.tuning.model import model_of

RATE = 2000
SCALAR = "inputs=1 outputs=1 plant=continuous"
NOTCH = "notch in=ctl.out frequency=110Hz q=0.7"
# The options of sim, the gains of the measurement, the terms to tune, and words for the plant
CASES = {
    "delay": ("plant=lowpass frequency=150 delay=3ms", {"ki": 30}, "pi", "a delay of 6 cycles"),
    "negative": ("inputs=1 outputs=1 plant=lowpass response=[-2]", {"kp": -0.1, "ki": -90}, "i", "a gain of -2"),
    "resonance": ("plant=resonant frequency=100 q=5", {"ki": 40}, "pid", "a resonance with Q"),
    "notch": ("plant=resonant frequency=100 q=10", {"kp": 0.1, "ki": 60}, "pi", "a resonance with Q"),
    "integrator": (f"{SCALAR} a=[0] b=[30] c=[1] delay=1ms", {"kp": 2, "ki": 20}, "pi", "an integrator"),
    "mass": (f"{SCALAR} a=[0 1;0 0] b=[0;50] c=[1 0]", {"kp": 40, "ki": 300, "kd": 2}, "pid", "2 integrators"),
    "unstable": (f"{SCALAR} a=[20] b=[30] c=[1]", {"kp": 4, "ki": 40}, "pi", "(unstable)"),
}


def running(sim, law, notch=False):
    blocks = {"ctl": f"pid in=daq.ai0 kp={law.kp} ki={law.ki} kd={law.kd}"} | ({"n": NOTCH} if notch else {})
    loop = Loop.build(f"rate={RATE} enable=1", {"daq": f"sim {sim} range=1e4 ao0={[*blocks][-1]}.out"}, blocks)
    loop.step()
    return loop


def swept(gain, noise=1e-3, frequencies=None):
    """What `rtloop bode` would measure on this loop gain."""
    frequencies = np.geomspace(2, 800, 40) if frequencies is None else frequencies
    values = gain(np.exp(2j * np.pi * frequencies / RATE))
    closed = values / (1 + values) + noise * np.random.default_rng(1).normal(size=(len(values), 2)) @ [0.7, 0.7j]
    coherence = 1 / (1 + 3 * noise**2 / np.minimum(abs(closed), abs(1 - closed)) ** 2)
    return Response([Point(f, -t, 1 - t, c) for f, t, c in zip(frequencies, closed, coherence, strict=True)])


def stepped(loop):
    run = loop.simulate("3s", changes={"1s": {"ctl.setpoint": 1}}, record=["daq.ai0"])
    return step_response(run["daq.ai0"], RATE, at=1, integrates=True)


def lag(delay=2):
    return control.c2d(control.tf(1, [1 / (2 * np.pi * 50), 1]), 1 / RATE) / control.tf([1, 0], 1, 1 / RATE) ** delay


def documented(law):
    """The pid as the manual describes it."""
    z, dt = control.tf([1, 0], 1, 1 / RATE), 1 / RATE
    slope = (z - 1) / (z * dt)
    corner = 2 * np.pi * (law.derivative_frequency or RATE / 10)
    return law.kp + law.ki * dt * z / (z - 1 + law.leak * dt) + law.kd * slope / (1 + slope / corner)


def test_the_law_is_the_engines():
    law, frequency = Pid(RATE, 0.3, 70, 0.002), np.array([1, 30, 400, 990])
    z = np.exp(2j * np.pi * frequency / RATE)
    linear = running("plant=lowpass", law).linearize(["daq.ai0", "ctl.setpoint"], ["ctl.out"])
    assert model_of(law)(frequency) == pytest.approx(-linear(z)[0, 0])
    assert model_of(law, from_setpoint=True)(frequency) == pytest.approx(linear(z)[0, 1])


@pytest.mark.parametrize(
    ("name", "how"), [*((name, "bode") for name in CASES), ("delay", "step"), ("integrator", "step")]
)
def test_the_loop_with_the_new_gains_has_the_predicted_margins(name, how):
    sim, gains, terms, words = CASES[name]
    loop = running(sim, law := Pid(RATE, **gains), name == "notch")
    proposal = autotune(swept(loop.loop_gain(), 2e-4) if how == "bode" else stepped(loop), law=law, terms=terms)
    (prediction,) = proposal.predictions
    true, predicted = running(sim, proposal.law, name == "notch").margins(), prediction.margins
    assert true.is_stable and words in prediction.plant
    assert predicted.phase_margin_deg == pytest.approx(true.phase_margin_deg, abs=0.5)
    assert predicted.gain_margin_db == pytest.approx(true.gain_margin_db, abs=0.2)
    assert predicted.bandwidth_hz == pytest.approx(true.bandwidth_hz, rel=0.02)
    # All are kept, and one only just
    spare = (true.phase_margin_deg - 60) / 2.5, abs(true.gain_margin_db) - 10, 6 - true.peak_sensitivity_db
    assert min(spare) == pytest.approx(0, abs=0.2)


def test_a_leaky_pid_gets_the_strongest_gains_by_python_controls_margins():
    law = Pid(RATE, 0.2, 50, 1e-4, derivative_frequency=500, leak=20)
    proposal = autotune(swept(documented(law) * lag()), law=law, phase_margin=50, gain_margin=8)
    lines = 2 * np.pi * np.geomspace(5, 990, 150)

    def margins(kp, ki):
        gain = (documented(Pid(RATE, kp, ki, leak=20)) * lag())(np.exp(1j * lines / RATE))
        ratio, degrees, *_ = control.stability_margins(control.frd(gain, lines, smooth=True))
        return degrees, 20 * np.log10(ratio)

    new, predicted = proposal.law, proposal.predictions[0].margins
    assert (new.kd, new.leak) == (0, 20)
    assert margins(new.kp, new.ki) == pytest.approx((predicted.phase_margin_deg, predicted.gain_margin_db), abs=0.3)
    for share in (0.7, 0.9, 1, 1.1, 1.4):
        degrees, decibels = margins(share * new.kp, 1.05 * new.ki)
        assert degrees < 50 or decibels < 8
    fitted, z = proposal.predictions[0].fit.model.system(), np.exp([0.01j, 0.3j, 2j])
    assert fitted(z) == pytest.approx(lag()(z), rel=0.02)


LAW = Pid(RATE, 0.2, 50)


def test_the_bandwidth_can_be_capped():
    proposal = autotune(swept(documented(LAW) * lag()), law=LAW, bandwidth=12)
    closed = control.feedback(documented(proposal.law) * lag())
    assert abs(closed(np.exp(2j * np.pi * 12 / RATE))) == pytest.approx(0.5**0.5, rel=0.01)
    assert proposal.limited_by == "the bandwidth"


def test_the_worst_channel_decides():
    channels = [Saved(swept(documented(LAW) * lag() * gain), None, index) for index, gain in enumerate((1, 2))]
    both, weak = autotune(*channels, law=LAW), autotune(channels[0], law=LAW)
    assert both.law.ki == pytest.approx(weak.law.ki / 2, rel=0.02)


def test_beyond_a_short_sweep_no_margin_is_claimed_and_the_gain_at_most_doubles():
    proposal = autotune(swept(documented(LAW) * lag(), frequencies=np.geomspace(1, 30, 20)), law=LAW)
    assert proposal.predictions[0].margins.gain_margin_db is None and "only up to 30 Hz" in proposal.warnings[0]
    z = np.exp(2j * np.pi * np.linspace(30, 1000) / RATE)
    assert abs(documented(proposal.law)(z) / documented(LAW)(z)).max() < 2.01
    with pytest.raises(UserError, match="a resonance above 30 Hz could spoil"):
        apply_gains(Client("X:"), proposal)


def test_gains_are_not_applied_to_channels_that_were_not_measured():
    proposal = autotune(Saved(swept(documented(LAW) * lag()), Setting("X:ctl", 3, LAW, "")))
    with pytest.raises(UserError, match="pid's 3 channels were not measured together"):
        apply_gains(Client("X:"), proposal)


def test_a_sharp_resonance_is_never_guessed_at():
    """It rings by less than the step's band, and lies between the points of the sweep. A second sweep resolves it."""
    sim, law = "plant=resonant frequency=400 q=60 noise=1e-3", Pid(RATE, ki=20)
    gain = running(sim, law).loop_gain()
    for measurement in (stepped(running(sim, law)), swept(gain, 2e-3)):
        with pytest.raises(UserError, match=r"near (39|40)\d.* Add a file of rtloop bode"):
            autotune(measurement, law=law)
    proposal = autotune(swept(gain, 2e-3), swept(gain, 2e-3, np.geomspace(340, 460, 40)), law=law)
    assert running(sim, proposal.law).margins().gain_margin_db == pytest.approx(10, abs=0.3)


def test_what_cannot_be_tuned_is_refused():
    good = swept(documented(LAW) * lag())
    random = np.random.default_rng(1)
    ragged = swept(lambda z: (documented(LAW) * lag())(z) * random.uniform(0.5, 1.5, len(z)), 1e-4)
    limited = Response([dataclasses.replace(good.points[0], limited_by="a rail"), *good.points[1:]])
    sim, gains, *_ = CASES["mass"]
    mass = swept(running(sim, Pid(RATE, **gains)).loop_gain(), 1e-4)
    unsettled = stepped(running("plant=lowpass", Pid(RATE, ki=1)))
    for message, measurement, options in [
        ("the fit is poor", ragged, {}),
        ("limited or distorted", limited, {}),
        ("only 4 frequencies", Response(good.points[:4]), {}),
        ("no PI gains give .* 2 integrators.* more terms", mass, {"law": Pid(RATE, **gains)}),
        ("has not settled", unsettled, {}),
        ("its rate was not 1000 Hz", good, {"law": Pid(1000, ki=50)}),
        ("gains were 0", good, {"law": Pid(RATE)}),
        ("which gains", good, {"law": None}),
        ("phase margin is nan", good, {"phase_margin": np.nan}),
        ("kp differ", Saved(good, Setting("X:ctl", 2, None, "the elements of X:ctl:kp differ")), {}),
    ]:
        with pytest.raises(UserError, match=message):
            autotune(measurement, **{"law": LAW} | options)


def test_the_command_needs_no_ioc_and_guesses_no_gains(tmp_path, capsys):
    response, path = swept(documented(LAW) * lag()), tmp_path / "a.csv"
    path.write_text(text := as_csv(response, Setting("X:ctl", 1, LAW, "")))
    assert main(["autotune", str(path), "--json", "--plot", str(tmp_path / "a.svg")]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert not printed["applied"] and printed["channels"][0]["phase_margin_deg"] == pytest.approx(60, abs=0.2)
    assert f"ki={printed['proposed']['ki']:g}" in (tmp_path / "a.svg").read_text()
    for damaged, message in [
        (as_csv(response), "--gains-from"),
        (text[: text.index("# setting")], "cut short"),
        (text.replace("version: 2", "version: 3"), "format version 3"),
        (text.replace('"ki": 50', '"ki": "50"'), "law.ki"),
        (text.replace("closed_loop_db,", "x,").replace("open_loop_db", "closed_loop_db"), "do not agree"),
        (text.replace("\n2.0,", "\n2,0,"), "line 4"),
        (text.replace("\n2.0,", "\n#N/A,"), "line 4"),
        (text.replace("\n2.0,", "\nnan,"), "finite"),
    ]:
        path.write_text(damaged)
        assert main(["autotune", str(path)]) == 2
        assert message in capsys.readouterr().err
