"""`rtloop spectrum`, `step` and `autotune` on a running loop, and what they leave behind."""

import contextlib
import json
import subprocess

import numpy as np
import pytest
from scipy.signal import dlsim

from rtloop import UserError
from rtloop.cli import main
from rtloop.restorer import restoring
from rtloop.testing import TIMEOUT, wait_until
from rtloop.tuning import measure_spectra, measure_step
from support import command
from support.udp import free_address, text

RATE, KI = 200, 40
# The plant is one cycle of delay, with a gain of 1 in channel 0, and of 1.5 in channel 1.
SCRIPT = f"""
    loopCreate fb "rate={RATE} enable=1 timeout=60s"
    loopAddIo fb daq sim "response=[1 0; 0 1.5] ao=ctl.out ao.max=5 disturbanceFrequency=12.5"
    loopAddBlock fb ctl pid "in=daq.ai setpoint=[1 2] ki={KI}"
    loopAddBlock fb guard interlock "in=0 high=1"
    loopAddBlock fb wired pid "in=daq.ai0 setpoint=daq.ai1 manual=daq.ai1"
    loopAddBlock fb slow pid "in=daq.ai0 ramp=1s"
    loopAddBlock fb cap capture "signals=daq.ai,ctl.error backlog=10000"
    loopLoadRecords fb $(P)
"""


@pytest.fixture(scope="module")
def shared(rtloop_module_ioc):
    return rtloop_module_ioc(SCRIPT)


@pytest.fixture
def ioc(shared):
    settings = {"ctl:mode": "auto", "ctl:setpoint": [1, 2], "ctl:kp": 0, "ctl:ki": KI, "daq:disturbance": 0}
    shared.connect(settings)
    for name, value in {"Hold": 0, "guard:in": 0, "ClearFault": 1, **settings, "Enable": 1}.items():
        shared.put(name, value)
    return settled(shared)


def settled(ioc):
    ioc.wait_for("daq:ai", pytest.approx([1, 2], abs=1e-9))
    return ioc


def on_paper(gain, ki):
    """The rise time of 1 - (1 - gain ki dt) ** k, between the cycles."""
    _, response = dlsim(([gain * ki / RATE], [1, gain * ki / RATE - 1], 1 / RATE), np.ones(25))
    return np.ptp(np.interp([0.1, 0.9], response[:, 0], np.arange(25))) / RATE


@pytest.mark.timing
def test_a_step_gives_gains_that_are_applied_in_one_cycle(rtloop_ioc, tmp_path, capsys):
    ioc = settled(rtloop_ioc(SCRIPT.replace(f"ki={KI}", f"ki=[{KI}]")))
    step = measure_step(ioc, -0.5, duration=0.4, attempts=8)
    assert [each.flaw for each in step.figures] == ["", ""]
    assert [each.rise_time for each in step.figures] == pytest.approx([on_paper(1, KI), on_paper(1.5, KI)], rel=0.04)
    assert list(ioc.get("ctl:setpoint_RBV")) == [1, 2]

    step.save(path := tmp_path / "step.csv")
    words = ["autotune", str(path), "--json", "--terms", "i", "--gain-margin", "12"]
    assert main([*words, "--apply", ioc.prefix, "--pid", "wired"]) == 2
    assert "is of" in capsys.readouterr().err
    ioc.put("ctl:kp", 0.01)
    assert ioc.get("ctl:ki1_RBV") == KI
    kp, ki = ioc.monitor("ctl:kp_RBV"), ioc.monitor("ctl:ki1_RBV")
    assert main([*words, "--apply", ioc.prefix]) == 0
    printed = json.loads(capsys.readouterr().out)
    wait_until(lambda: len(kp) == len(ki) == 2, "the new gains")
    assert (kp[1].value, ki[1].value, kp[1].timestamp) == (0, printed["proposed"]["ki"], ki[1].timestamp)
    # At half the rate, the stronger channel's loop gain is -1.5 ki dt / 2.
    assert ki[1].value <= 1.02 * 2 * RATE / 1.5 / 10 ** (12 / 20) and ki[1].value > KI
    assert printed["applied"] and not ioc.get("Hold")


def test_a_step_into_a_limit_has_no_figures(ioc):
    step = measure_step(ioc, 4.5, duration=0.4, channel=0, attempts=8)
    assert step.figures[0].rise_time is None and "ctl was at a limit" in step.figures[0].flaw
    assert list(ioc.get("ctl:setpoint_RBV")) == [1, 2]


@pytest.mark.timing(only=[UserError, AssertionError])
def test_the_spectra_show_the_rejection_of_a_tone(rtloop_ioc):
    ioc = settled(rtloop_ioc(SCRIPT))
    ioc.put("daq:disturbance", 0.1)
    spectra = measure_spectra(ioc, duration=1.2, open_for=1.2, resolution=2.5)
    z = np.exp(2j * np.pi * 12.5 / RATE)
    sensitivity = abs((z - 1) / (z - 1 + np.array([1, 1.5]) * KI / RATE))
    assert (spectra.closed.names, spectra.unit, ioc.label("ctl:mode_RBV")) == (["daq.ai0", "daq.ai1"], "V", "auto")
    assert spectra.open.rms == pytest.approx(0.1 / np.sqrt(2), rel=0.02)
    assert spectra.rejection_db[3] == pytest.approx(10 * np.log10(np.mean(sensitivity**2)), abs=0.3)


def test_the_open_record_ends_when_the_loop_closes_though_its_trigger_is_slow(rtloop_ioc):
    address = text(free_address())
    ioc = rtloop_ioc(
        f"""
        loopCreate sender "rate=250Hz enable=1 timeout=60s"
        loopAddIo sender daq sim "plant=loopback noise=0.1"
        loopAddIo sender net udp "to={address} tx=x:f64 x=daq.ai0"
        loopCreate fb "trigger=net rate=500Hz enable=1 timeout=60s"
        loopAddIo fb net udp "listen={address} rx=x:f64 maxAge=60s fallback=0 startup=0s"
        loopAddBlock fb ctl pid "in=net.x kp=1"
        loopAddBlock fb cap capture "signals=ctl.out backlog=10000"
        loopLoadRecords fb $(P)
        """
    )
    ioc.wait_for("State", "Running")
    spectra = measure_spectra(ioc, duration=0.5, open_for=2, resolution=25)
    assert spectra.closed.total_rms > 0.05 and spectra.open.total_rms == 0


def test_the_setpoint_walks_back_when_the_command_is_killed(ioc):
    words = [*command.RTLOOP, "step", ioc.prefix, "--timeout", f"{TIMEOUT}s", "--size", "1", "--duration", "1.5s"]
    with subprocess.Popen(words, env=command.environment()) as process:
        try:
            ioc.wait_for("ctl:setpoint_RBV", lambda setpoint: setpoint[0] > 1)
            seen = ioc.monitor("ctl:setpoint_RBV")
        finally:
            process.kill()
    wait_until(lambda: list(seen[-1].value) == [1, 2], "the setpoint")
    assert len({each.value[0] for each in seen}) > 4


@contextlib.contextmanager
def opened(ioc, seconds=10 * TIMEOUT):
    with restoring(ioc) as restorer:
        restorer.borrow("ctl:mode", related=("ctl:manual",))
        restorer.put(1, seconds)
        yield restorer


def test_the_loop_closes_when_its_time_is_up_though_the_command_hangs(ioc):
    modes = ioc.monitor("ctl:mode_RBV")
    with opened(ioc, 0.1):
        wait_until(lambda: [each.value for each in modes] == [0, 1, 0], "the loop to open and close")


@pytest.mark.parametrize("write", [("ctl:mode", "manual"), ("ctl:manual", 0.5)], ids=lambda write: write[0])
def test_an_operator_who_takes_over_keeps_the_loop_open(ioc, write):
    with pytest.raises(UserError, match="somebody else has written"), opened(ioc):
        ioc.put(*write)
    assert ioc.label("ctl:mode_RBV") == "manual"


def test_the_mode_goes_back_and_a_fault_stays_even_if_the_restorer_is_killed(ioc):
    with opened(ioc) as restorer:
        ioc.put("guard:in", 2)
        ioc.wait_for("State", "Fault")
        restorer._process.kill()
    assert [ioc.label(name) for name in ("ctl:mode_RBV", "State")] == ["auto", "Fault"]


def test_nobody_elses_held_writes_are_applied_and_refused_gains_leave_no_trace(ioc):
    with pytest.raises(UserError, match=r"only when .*Hold ends"), opened(ioc) as restorer:
        with pytest.raises(UserError, match="ctl:ki refused"):
            restorer.put_together({"ctl:kp": 0.1, "ctl:ki": np.nan})
        assert [ioc.get(name) for name in ("ctl:kp_RBV", "Hold", "Pending")] == [0, 0, 0]
        ioc.put("Hold", 1)
        ioc.put("ctl:ki", 1)
        with pytest.raises(UserError, match="Hold is set"):
            restorer.put_together({"ctl:kp": 0.1})
    assert ioc.get("ctl:ki_RBV") == KI
    ioc.put("Hold", 0)
    assert ioc.label("ctl:mode_RBV") == "auto"


def test_nothing_is_written_that_a_drive_limit_would_clamp(rtloop_ioc):
    ioc = rtloop_ioc(SCRIPT.replace("setpoint=[1 2]", "setpoint=1 setpoint.DRVH=1.2 ki.DRVH=50"))
    ioc.wait_for("State", "Running")
    with pytest.raises(UserError, match=r"1\.5 is beyond its drive limits"):
        measure_step(ioc, 0.5, duration=0.4)
    with pytest.raises(UserError, match="60 is beyond its drive limits"), restoring(ioc) as restorer:
        restorer.put_together({"ctl:kp": 0.1, "ctl:ki": 60})
    assert [ioc.get(f"ctl:{name}_RBV") for name in ("setpoint", "kp", "ki")] == [1, 0, KI]


def test_what_cannot_be_measured_is_refused_before_any_write(ioc):
    before = ioc.read("ctl:setpoint").timestamp, ioc.read("ctl:mode").timestamp
    for message, attempt in [
        ("no pid block guard", lambda: measure_step(ioc, 1, pid="guard")),
        ("setpoint is wired", lambda: measure_step(ioc, 1, pid="wired")),
        ("ramp", lambda: measure_step(ioc, 1, pid="slow")),
        ("manual is wired", lambda: measure_spectra(ioc, pid="wired", open_for=1)),
        ("no capture block guard", lambda: measure_spectra(ioc, capture="guard")),
        ("does not record daq.ao", lambda: measure_spectra(ioc, "daq.ao")),
    ]:
        with pytest.raises(UserError, match=message):
            attempt()
    assert (ioc.read("ctl:setpoint").timestamp, ioc.read("ctl:mode").timestamp) == before


# The third monitor sees the first two correctors alike, and the last monitor the third corrector.
RING = f"""
    loopCreate fb "rate={RATE} enable=1 timeout=60s"
    loopAddIo fb daq sim "response=[1 0 0; 0 1 0; 1 1 0; 0 0 1] ao=corr.out disturbanceFrequency=12.5"
    loopAddBlock fb bpm mask "in=daq.ai use=[1 1 0 1]"
    loopAddBlock fb inverse matrix "in=bpm.out matrix=[1.5 -0.5 1 0; -0.5 1.5 1 0; 0 0 0 1]"
    loopAddBlock fb ctl pid "in=inverse.out setpoint=[0 0 0] ki=20"
    loopAddBlock fb exc excite "in=ctl.out limit=0.5"
    loopAddBlock fb corr switchoff "in=exc.out use=[1 1 0]"
    loopAddBlock fb cap capture "signals=daq.ai,bpm.out,ctl.error backlog=10000"
    loopLoadRecords fb $(P)
"""


def test_a_channel_without_feedback_is_not_stepped_into_its_limit(rtloop_ioc):
    ioc = rtloop_ioc(RING.replace("use=[1 1 0]", "use=[1 1 1]").replace("; 0 0 0 1]", "; 0 0 0 0]"))
    ioc.wait_for("State", "Running")
    ioc.wait_for("daq:ao2:Max", 0)
    highest = ioc.monitor("daq:ao2:Max")
    with pytest.raises(UserError, match="no feedback in channel 2,"):
        measure_step(ioc, 0.5, duration=0.5)
    assert list(ioc.get("ctl:setpoint_RBV")) == [0, 0, 0]
    # A whole step would have integrated to 5.
    assert 0 < max(each.value for each in highest) < 2


@pytest.mark.timing
def test_a_coupled_loop_with_a_corrector_off_is_tuned_for_its_strongest_mode(rtloop_ioc, tmp_path, capsys):
    """With that monitor masked, two equal steps meet a gain of 1, and opposite ones a gain of 2."""
    ioc, path = rtloop_ioc(RING), str(tmp_path / "step.csv")
    ioc.wait_for("State", "Running")
    words = ["step", ioc.prefix, "--size=0.5", "--duration=0.5s", "--attempts=8", f"--timeout={TIMEOUT}s"]
    result = command.rtloop(*words, "-o", path, "--plot", tmp_path / "step.svg")
    assert result.returncode == 0, result.stdout + result.stderr
    assert "their actuators are off: channel 2" in result.stdout and "noise," not in result.stdout
    assert list(ioc.get("ctl:setpoint_RBV")) == [0, 0, 0]

    assert main(["autotune", path, "--terms=i", "--gain-margin=12", "--apply", ioc.prefix]) == 0
    assert "channel 2 was off" in capsys.readouterr().out
    # At half the rate, that mode's loop gain is -2 ki dt / 2.
    assert ioc.get("ctl:ki_RBV") == pytest.approx(RATE / 10 ** (12 / 20), rel=0.05)


@pytest.mark.timing(only=[UserError, AssertionError])
def test_the_spectrum_leaves_out_a_masked_monitor(rtloop_ioc):
    ioc = rtloop_ioc(RING.replace("ki=20", "ki=0").replace("=12.5", "=12.5 disturbance=[0.1 0.1 3 0.1]"))
    ioc.wait_for("State", "Running")
    for signal in ("daq.ai", "bpm.out"):
        spectra = measure_spectra(ioc, signal, duration=1, resolution=2.5)
        assert spectra.closed.rms == pytest.approx(0.1 / np.sqrt(2), rel=0.02)
        assert list(spectra.closed.masked) == [False, False, True, False]
        assert spectra.warnings[0] == f"left out, since they are masked: {signal}2"
    with pytest.raises(UserError, match="no mask block ctl"):
        measure_spectra(ioc, mask="ctl")
