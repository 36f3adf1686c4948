"""Commissions examples/ring with the commands of its page in the manual. Each fixture is a step, and needs the last."""

import json
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

import at
import control
import numpy as np
import pytest
from scipy.linalg import block_diag

import rtloop
from rtloop.client import MINOR
from rtloop.testing import wait_until
from support import build, command
from system.manual import pages

EXAMPLE = build.TOP / "examples/ring"
sys.path.append(str(EXAMPLE))
import lattice  # noqa: E402

PAGE = pages.named("commission-an-orbit-feedback.md")
LINES = [line.partition("#")[0].strip() for block in pages.blocks(PAGE) for line in block.text.splitlines()]
MONITORS = (EXAMPLE / "monitors.txt").read_text().split()
PATIENCE = 120

# The ring, as the page describes it
PERIOD, NOISE, GROUND_MOTION = 0.5e-3, 0.2, 0.02
CORRECTOR = control.c2d(control.tf(1, [1 / (2 * np.pi * 500), 1]), PERIOD)
GROUND = control.c2d(control.tf(1, [1 / (2 * np.pi * 10), 1]), PERIOD)


class Terminal:
    """The reader's second one."""

    def __init__(self, folder: Path, variables: dict[str, str]) -> None:
        self.folder, self.address = folder, variables["EPICS_CA_ADDR_LIST"]
        self._options = {"cwd": folder, "env": command.environment() | variables}

    def _client(self, program, *words):
        words = [build.BASE_BIN / program, "-w", str(PATIENCE), "-t", *map(str, words)]
        return subprocess.run(words, stdout=subprocess.PIPE, text=True, check=True, **self._options).stdout.strip()

    def caget(self, name, *flags):
        return self._client("caget", *flags, f"RING:{name}")

    def caput(self, name, value):
        self._client("caput", "-c", f"RING:{name}", value)

    def vector(self, name):
        return np.array(self.caget(name, "-g9").split()[1:], float)

    def rtloop(self, name, *more, statuses=(0,)):
        """Runs the page's line for this subcommand."""
        (line,) = (line for line in LINES if line.startswith(f"rtloop {name} "))
        words = [*shlex.split(line)[1:], *more, "--json", "--timeout", f"{PATIENCE}s"]
        result = command.rtloop(*words, timeout=900, **self._options)
        assert result.returncode in statuses, result.stdout[:2000] + result.stderr
        return json.loads(result.stdout)

    def fail(self, monitors):
        (self.folder / "failed.txt").write_text("\n".join(MONITORS[each] for each in monitors))


def rms(values, axis=None):
    return np.sqrt(np.mean(np.square(values), axis=axis))


def rms_of_planes(orbit):
    return rms(orbit.reshape(2, -1), axis=1)


def loop_gain(ki):
    return ki * PERIOD * control.tf([1, 0], [1, -1], PERIOD) * CORRECTOR


@pytest.fixture(scope="module")
def model():
    """From pyAT's formula and optics. The ring program has its own from the closed-orbit search."""
    ring = lattice.design()
    planes = (at.OrbitResponseMatrix(ring, plane, at.Monitor, lattice.CORRECTORS) for plane in "hv")
    return block_diag(*(plane.build_analytical() for plane in planes))


@pytest.fixture(scope="module")
def terminal(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a ring")
    words = [sys.executable, EXAMPLE / "run.py", folder]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, env=command.environment()) as process:
        try:
            exports = next((line for line in process.stdout if "export" in line), None)
            assert exports, "the example did not start"
            yield Terminal(folder, dict(re.findall(r"(\w+)=(\S+)", exports)))
        finally:
            process.terminate()
    assert process.returncode == 0


@pytest.fixture(scope="module")
def measured(terminal):
    terminal.caput("ctl:mode", "manual")
    terminal.caput("Enable", 1)
    terminal.rtloop("response")
    return np.loadtxt(terminal.folder / "response.csv", delimiter=",")


@pytest.fixture(scope="module")
def inverse(terminal, measured):
    printed = terminal.rtloop("invert")
    terminal.caput("ctl:mode", "auto")
    wait_until(lambda: float(terminal.caget("orbit:rms")) < 5, "the orbit to be corrected", PATIENCE)
    return printed


@pytest.fixture(scope="module")
def proposal(terminal, inverse):
    terminal.rtloop("step")
    # Noise hides the highest frequencies from a step, which the status 1 says.
    return terminal.rtloop("autotune", statuses=(0, 1))


@pytest.fixture(scope="module")
def ki(terminal, proposal):
    terminal.caput("ctl:ki", proposed := proposal["proposed"]["ki"])
    return proposed


def test_the_page_shows_the_loop_file():
    (shown,) = (block.text for block in pages.blocks(PAGE) if block.language == "json5")
    assert shown == (EXAMPLE / "ring.json5").read_text()


def test_channels_have_names_and_units_and_the_uncorrected_orbit_is_in_alarm(terminal):
    with rtloop.Client(timeout=PATIENCE, addresses=terminal.address) as ioc:
        orbit = lattice.closed_orbit(lattice.misaligned())
        for name, index in (("SR:C01:BPM01:X", 0), ("SR:C09:BPM07:X", 86), ("SR:C32:BPM10:Y", 639)):
            ioc.wait_for(name, pytest.approx(orbit[index], abs=1))
        assert [ioc.text(f"{name}.EGU") for name in ("RING:orbit:rms", "SR:C32:SH3:V")] == ["um", "urad"]
        ioc.wait_for_severity("RING:orbit:rms", MINOR)


def test_the_measured_matrix_is_within_2_percent_of_pyats(measured, model):
    assert measured.shape == (640, 192)
    of_rms, worst = rms(measured - model) / rms(model), abs(measured - model).max() / abs(model).max()
    print(f"The rms error is {of_rms:.2%} of the rms element, and the worst {worst:.2%} of the largest")
    assert of_rms < 0.02 and worst < 0.02


def test_every_mode_is_corrected(inverse):
    assert (inverse["modes"], inverse["warnings"]) == (192, [])


def test_the_proposed_gain_keeps_the_margins_and_has_the_predicted_bandwidth(proposal, ki):
    frequencies = np.arange(1.0, 1001)
    gain = loop_gain(ki)(np.exp(2j * np.pi * frequencies * PERIOD))
    bandwidth = frequencies[np.argmax(abs(gain / (1 + gain)) < 0.5**0.5)]
    # The phase reaches -180 degrees only at half the rate.
    phase_margin, gain_margin = np.angle(-gain[np.argmax(abs(gain) < 1)], deg=True), -20 * np.log10(abs(gain[-1]))
    print(f"ki={ki:.0f} gives {bandwidth:.0f} Hz, {phase_margin:.0f} degrees and {gain_margin:.0f} dB")
    assert phase_margin > 60 and gain_margin > 10
    predicted = [each["bandwidth_hz"] for each in proposal["channels"]]
    assert predicted == pytest.approx([bandwidth] * len(predicted), rel=0.2) and max(predicted) < 151


def test_pyat_confirms_the_corrected_orbit(terminal, ki, model):
    # pyAT's ring stands still, so the kicks that follow the ground are averaged out.
    readings = []
    while len(readings) < 100:
        if not np.array_equal(reading := terminal.vector("net:kick"), readings[-1] if readings else None):
            readings.append(reading)
        time.sleep(0.05)
    ring = lattice.misaligned()

    def orbit(kicks):
        lattice.steer(ring, kicks)
        return lattice.closed_orbit(ring)

    best = np.zeros(192)
    for _ in range(4):
        best -= np.linalg.lstsq(model, orbit(best))[0]
    kicks = np.mean(readings, axis=0)
    before, after, least = orbit(0 * kicks), orbit(kicks), orbit(best)
    for title, each in {"before": before, "after": after, "least": least, "after - least": after - least}.items():
        print(f"The rms orbit in um, {title}: {rms_of_planes(each).round(2)}")
    assert all(rms_of_planes(after) < rms_of_planes(before) / 10)
    assert all(rms_of_planes(after - least) < 1)
    assert all(rms_of_planes(orbit(0.9 * kicks) - least) > 1), "kicks that are a tenth too weak would pass"


def test_the_rejection_is_within_1_db_of_python_controls(terminal, ki, model):
    printed = terminal.rtloop("spectrum")
    # Mean squares at a monitor. The feedback acts on the part that the correctors can make.
    girders, modes = block_diag(*lattice.girder_response(lattice.design())), np.linalg.qr(model)[0]
    ground, ground_in_modes = (GROUND_MOTION**2 * np.sum(each**2) / 640 for each in (girders, modes.T @ girders))

    def expected(band, ki):
        lines = np.arange(band["low_hz"], band["high_hz"] + 1, printed["resolution_hz"])
        z = np.exp(2j * np.pi * lines * PERIOD)
        shape = abs(GROUND(z)) ** 2 / control.system_norm(GROUND) ** 2
        whole, in_modes = ground * shape + NOISE**2, ground_in_modes * shape + NOISE**2 * 192 / 640
        sensitivity = abs(control.feedback(1, loop_gain(ki))(z))
        return 10 * np.log10(np.sum(whole - in_modes + in_modes * sensitivity**2) / np.sum(whole))

    bands = [band for band in printed["bands"] if band["rejection_db"] is not None]
    assert len(bands) == len(printed["bands"]) and bands[0]["low_hz"] <= 10 and bands[-1]["high_hz"] == 1000
    for band in bands:
        print(f"{band['low_hz']:4.0f} Hz: {band['rejection_db']:6.2f} dB, for {expected(band, ki):6.2f}")

    def worst(ki):
        return max(abs(band["rejection_db"] - expected(band, ki)) for band in bands)

    print(f"The worst band is off by {worst(ki):.2f} dB")
    assert worst(ki) < 1
    assert min(worst(0.75 * ki), worst(ki / 0.75)) > 1, "a gain that is off by a quarter would pass"


def largest_jump(terminal, monitor):
    """In µm, at any other monitor: from the mean of one 50 ms to that of the next, as this one fails and for 1.2 s."""
    with rtloop.Client("RING:", PATIENCE, addresses=terminal.address) as ioc:
        for name, value in {"mode": "rising", "channel": 0, "level": 0.5}.items():
            ioc.put(f"cap:{name}", value)
        capture = ioc.capture(arm=True, then=lambda: terminal.fail([monitor]))
        positions = capture["net.position"]
        assert np.isfinite(positions[0]).all() and list(np.flatnonzero(np.isnan(positions[-1]))) == [monitor]
        assert (ioc.label("State"), ioc.get("bpm:bad")) == ("Running", 1)
        terminal.fail([])
        ioc.wait_for("bpm:used", np.all)
    sums = np.cumsum(np.delete(positions, monitor, axis=1), axis=0)
    return abs(sums[200:] - 2 * sums[100:-100] + sums[:-200]).max() / 100


def test_a_monitor_fails_and_the_orbit_does_not_jump(terminal, ki):
    # The feedback pulls hardest against the one with the largest error.
    monitor = int(np.argmax(abs(terminal.vector("bpm:out"))))
    faded = largest_jump(terminal, monitor)
    terminal.caput("bpm:fade", 0)
    abrupt = largest_jump(terminal, monitor)
    terminal.caput("bpm:fade", 1)
    print(f"As {MONITORS[monitor]} fails, the orbit moves by {faded:.2f} um, and with no fade by {abrupt:.2f} um")
    assert faded < 1 < abrupt


def test_more_monitors_than_the_mask_may_take_trip_the_loop(terminal, ki):
    terminal.fail(range(100, 105))
    wait_until(lambda: terminal.caget("State") == "Fault", "the trip", PATIENCE)
    assert "5 sensors are bad" in (fault := terminal.caget("Fault.$", "-S"))
    assert any(name in fault for name in MONITORS[100:105])
    wait_until(lambda: not terminal.vector("net:kick").any(), "the correctors to go safe", PATIENCE)
