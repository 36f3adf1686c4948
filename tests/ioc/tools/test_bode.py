"""`rtloop bode` on the simulated resonant plant, against scipy."""

import dataclasses
import json
import subprocess

import numpy as np
import pytest
from scipy import signal

from rtloop import Loop
from rtloop.bode.output import as_text, read_csv
from rtloop.bode.response import FIGURES, Point, Response
from rtloop.pidpvs import Pid
from rtloop.testing import wait_until
from support import command
from support.command import rtloop

RATE, RESONANCE, Q, KI = 500, 40, 3, 35
SCRIPT = f"""
    loopCreate("fb", "rate={RATE} enable=1 timeout=60s")
    loopAddIo("fb", "daq", "sim", "plant=resonant frequency={RESONANCE} q={Q} noise=1e-4 ao0=exc.out")
    loopAddBlock("fb", "ctl", "pid", "in=daq.ai0 setpoint=1 ki={KI}")
    loopAddBlock("fb", "exc", "excite", "in=ctl.out limit=0.5")
    loopLoadRecords("fb", "$(P)")
"""


def settings_of(ioc):
    names = [f"exc:{name}_RBV" for name in ("amplitude", "channel", "frequency", "periods", "segments", "settle")]
    ioc.connect(names)
    return list(map(ioc.get, names))


def analytic_loop(frequencies):
    """An integrator that includes the present error, and the plant behind a zero-order hold."""
    natural = 2 * np.pi * RESONANCE
    top, bottom, _ = signal.cont2discrete(([natural**2], [1, natural / Q, natural**2]), 1 / RATE, "zoh")
    z = np.exp(2j * np.pi * np.asarray(frequencies) / RATE)
    return KI / RATE * z / (z - 1) * np.polyval(top[0], z) / np.polyval(bottom, z)


def test_margins_of_a_case_worked_on_paper():
    """L = exp(-s / 1000) * 100 / s crosses 0 dB at 100 rad/s, and -180° at 500 pi rad/s."""
    frequencies = np.geomspace(1, 900, 400)
    loop = 100 * np.exp(-2j * np.pi * frequencies / 1000) / (2j * np.pi * frequencies)
    points = [Point(f, -each / (1 + each), 1 / (1 + each), 1) for f, each in zip(frequencies, loop, strict=True)]
    noisy = Point(5.001, -0.1, 1, coherence=0.2)
    margins = Response([*points, noisy]).margins()
    assert (margins.crossover_hz, margins.phase_crossover_hz) == pytest.approx((50 / np.pi, 250), rel=1e-3)
    assert margins.phase_margin_deg == pytest.approx(90 - np.degrees(0.1), abs=0.01)
    assert margins.gain_margin_db == pytest.approx(20 * np.log10(5 * np.pi), abs=0.01)
    assert Response(points[:50]).margins().phase_margin_deg is None


def test_no_margin_is_made_up_where_points_were_left_out():
    """The same loop. It is noisy around the crossover, at 15.9 Hz."""
    frequencies = np.geomspace(1, 900, 400)
    loop = 100 * np.exp(-2j * np.pi * frequencies / 1000) / (2j * np.pi * frequencies)
    pairs = zip(frequencies, loop, strict=True)
    response = Response([Point(f, -each / (1 + each), 1 / (1 + each), 0.85 if 10 < f < 30 else 1) for f, each in pairs])
    margins = response.margins()
    assert (margins.crossover_hz, margins.phase_margin_deg, margins.bandwidth_hz) == (None, None, None)
    unknown = ("phase_margin_deg", "bandwidth_hz", "peak_sensitivity_db")
    assert margins.unresolved.keys() == set(unknown)
    assert [margins.unresolved[name] for name in unknown[:2]] == [pytest.approx((10, 30), rel=0.02)] * 2
    assert margins.gain_margin_db == pytest.approx(20 * np.log10(5 * np.pi), abs=0.01)
    assert response.frequencies_to_refine()[0] == pytest.approx(50 / np.pi, rel=1e-3)
    louder = [point if point.trusted else dataclasses.replace(point, coherence=0.5) for point in response.points]
    assert "gain_margin_db" in Response(louder).margins().unresolved


@pytest.mark.parametrize(
    ("low", "high", "boost", "unknown"),
    [
        (500, 900, 1, set()),
        (1, 3, 1, set()),
        (200, 900, 1, {"gain_margin_db", "peak_sensitivity_db"}),
        (1, 25, 1, {"phase_margin_deg", "bandwidth_hz", "peak_sensitivity_db"}),
        (10, 900, 1, {"phase_margin_deg", "gain_margin_db", "bandwidth_hz", "peak_sensitivity_db"}),
        (600, 900, -12, {"gain_margin_db", "peak_sensitivity_db"}),
    ],
)
def test_a_noisy_end_costs_the_figures_that_it_may_hide_and_no_others(low, high, boost, unknown):
    """The same loop. The boost is a resonance that brings a worse gain margin."""
    points = []
    for f in np.geomspace(1, 900, 60):
        noisy = low <= f <= high
        loop = 100 * np.exp(-2j * np.pi * f / 1000) / (2j * np.pi * f) * (boost if noisy else 1)
        points.append(Point(f, -loop / (1 + loop), 1 / (1 + loop), 0.85 if noisy else 1))
    figures = dataclasses.asdict(Response(points).margins())
    assert figures.pop("unresolved").keys() == unknown
    assert {name for name in FIGURES if figures[name] is None} == unknown


def test_a_sweep_that_ended_after_one_point_says_so():
    assert as_text(Response([Point(3, -0.9, 0.1, 1)])).count("unknown: only one point was measured") == 4


def test_an_invalid_loop_gives_its_fault(rtloop_ioc):
    ioc = rtloop_ioc(SCRIPT.replace("setpoint=", "setpiont="), check=False)
    ioc.wait_for("State", "Invalid")
    result = rtloop("bode", ioc.prefix, "--amplitude", "0.1")
    assert result.returncode == 2 and "the loop is Invalid" in result.stderr and "setpiont" in result.stderr


def test_one_limited_point_or_noise_throughout_leaves_every_figure_unknown():
    clean = [Point(f, 10j / (f - 10j), f / (f - 10j), 1) for f in (1, 5, 20, 100)]
    assert Response(clean).margins().phase_margin_deg == pytest.approx(90)
    for points in (
        [*clean, Point(400, -0.1, 0.9, 1, limited_by="daq.ao0 was limited")],
        [*clean, Point(400, -0.1, 0.9, 1, distorted=True)],
        [dataclasses.replace(point, coherence=0.5) for point in clean],
    ):
        figures = dataclasses.asdict(Response(points).margins())
        assert len(figures.pop("unresolved")) == 4 and set(figures.values()) == {None}


def test_a_limited_sweep_says_why_exits_with_1_and_keeps_an_earlier_file(rtloop_ioc, tmp_path):
    ioc = rtloop_ioc(SCRIPT.replace("setpoint=1", "setpoint=1 max=1.01"))
    ioc.wait_for("State", "Running")
    path = tmp_path / "bode.csv"
    path.write_text("the only copy")
    sweep = ["bode", ioc.prefix, "--amplitude", "0.2", "--lowest", "30", "--highest", "40", "--points", "2", "-o", path]
    refused = rtloop(*sweep)
    assert (refused.returncode, path.read_text(), ioc.get("exc:result")[0]) == (2, "the only copy", 0)

    result = rtloop(*sweep, "--force", "--attempts", "1", "--plot", tmp_path / "bode.png")
    assert result.returncode == 1, result.stderr
    assert "Gain margin        unknown" in result.stdout and "ctl.out was limited: lower --amplitude" in result.stdout
    assert list(np.genfromtxt(path, delimiter=",", skip_header=2, names=True)["clipped"]) == [1, 1]


# Without real-time scheduling, a busy host misses so many ticks that it is another loop.
@pytest.mark.realtime
@pytest.mark.timing
def test_agrees_with_the_analytic_response(rtloop_ioc, tmp_path):
    ioc = rtloop_ioc(SCRIPT)
    options = ["--amplitude", "0.2", "--lowest", "5Hz", "--highest", "100", "--points", "9", "--attempts", "30"]
    files = ["-o", tmp_path / "bode.csv", "--plot", tmp_path / "bode.png"]
    result = rtloop("bode", ioc.prefix, *options, *files, "--json", timeout=300)
    assert result.returncode == 0, result.stderr
    report = json.loads(result.stdout)
    measured = np.genfromtxt(tmp_path / "bode.csv", delimiter=",", skip_header=2, names=True)
    assert list(measured["open_loop_db"]) == [point["open_loop_db"] for point in report["points"]]
    assert read_csv(tmp_path / "bode.csv").setting.law == Pid(RATE, 0, KI, 0, RATE / 10)

    loop = analytic_loop(measured["frequency_hz"])
    for name, expected in {"open_loop": loop, "closed_loop": loop / (1 + loop)}.items():
        error = 10 ** (measured[f"{name}_db"] / 20) * np.exp(1j * np.radians(measured[f"{name}_deg"])) / expected
        decibels, degrees = np.abs(20 * np.log10(np.abs(error))).max(), np.abs(np.angle(error, deg=True)).max()
        print(f"{name}: within {decibels:.3f} dB and {degrees:.3f}°; {report['warnings']}")
        assert decibels < 0.5
        assert degrees < 3
    assert measured["coherence"].min() > 0.99

    fine = np.linspace(1, 100, 20000)
    loop = analytic_loop(fine)
    crossover, half_turn = np.argmax(np.abs(loop) < 1), np.argmax(np.unwrap(np.angle(loop)) < -np.pi)
    assert report["phase_margin_deg"] == pytest.approx(180 + np.angle(loop[crossover], deg=True), abs=3)
    assert report["gain_margin_db"] == pytest.approx(-20 * np.log10(np.abs(loop[half_turn])), abs=0.5)
    assert report["bandwidth_hz"] == pytest.approx(fine[np.argmax(np.abs(loop / (1 + loop)) < 0.5**0.5)], rel=0.05)
    assert (tmp_path / "bode.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.realtime
@pytest.mark.timing
def test_agrees_with_the_linear_model_of_a_coupled_loop(rtloop_ioc):
    """One channel is measured while the other stays closed, through a plant and a law that both mix them."""
    devices = {"daq": "sim plant=lowpass frequency=60 delay=4ms response=[1 0.6; -0.5 1] ai.scale=2 ao=exc.out"}
    blocks = {
        "mix": "matrix in=daq.ai matrix=[0.5 0; 0.1 0.4]",
        "ctl": "pid in=mix.out setpoint=1 kp=0.2 ki=50 kd=2e-4",
        "hum": "notch in=ctl.out frequency=120",
        "exc": "excite in=hum.out limit=0.5",
    }
    options = f"rate={RATE} enable=1 timeout=60s"
    loop = Loop.build(options, devices, blocks)
    loop.simulate("1s")
    model = loop.loop_gain("exc.out1")
    script = [f'loopCreate fb "{options}"']
    for verb, nodes in (("loopAddIo", devices), ("loopAddBlock", blocks)):
        script += ['{} fb {} {} "{}"'.format(verb, name, *text.split(" ", 1)) for name, text in nodes.items()]
    ioc = rtloop_ioc("\n".join([*script, "loopLoadRecords fb $(P)"]))
    sweep = [
        "--channel=1",
        "--amplitude=0.2",
        "--lowest=6",
        "--highest=60",
        "--points=4",
        "--segments=2",
        "--attempts=30",
    ]
    before = settings_of(ioc)
    result = rtloop("bode", ioc.prefix, *sweep, "--json", timeout=300)
    assert result.returncode == 0, result.stderr
    assert settings_of(ioc) == before
    report = json.loads(result.stdout)
    for point in report["points"]:
        measured = 10 ** (point["open_loop_db"] / 20) * np.exp(1j * np.radians(point["open_loop_deg"]))
        assert measured == pytest.approx(model(np.exp(2j * np.pi * point["frequency_hz"] / RATE)), rel=0.03)
    margins = loop.margins("exc.out1")
    print(margins, {name: report[name] for name in FIGURES})
    assert report["gain_margin_db"] == pytest.approx(margins.gain_margin_db, abs=0.3)
    assert report["phase_margin_deg"] == pytest.approx(margins.phase_margin_deg, abs=2)


def test_a_sweep_that_is_terminated_saves_its_points(rtloop_ioc, tmp_path):
    ioc = rtloop_ioc(SCRIPT)
    ioc.wait_for("State", "Running")
    before = settings_of(ioc)
    options = ["--amplitude=0.1", "--lowest=20", "--points=500", "--settle=50ms", "--attempts=1", "--segments=2"]
    sweep = [*command.RTLOOP, "bode", ioc.prefix, *options, "-o", tmp_path / "a.csv"]
    with subprocess.Popen(sweep, env=command.environment()) as process:
        try:
            ioc.wait_for("exc:frequency_RBV", lambda frequency: 20.05 < frequency < 100, timeout=120)
        finally:
            process.terminate()
    assert process.returncode == 130
    assert settings_of(ioc) == before
    assert float((tmp_path / "a.csv").read_text().splitlines()[3].split(",")[0]) == pytest.approx(20, rel=0.01)


def test_the_tone_is_bounded_and_ends_when_the_tool_dies(rtloop_ioc):
    ioc = rtloop_ioc(SCRIPT)
    ioc.wait_for("State", "Running")
    ioc.put("exc:amplitude", 0.03)
    before = settings_of(ioc)
    refused = rtloop("bode", ioc.prefix, "--amplitude", "0.6", "--segments", "7")
    assert settings_of(ioc) == before
    assert refused.returncode == 2
    assert "exc:amplitude" in refused.stderr
    assert ioc.get("exc:result")[0] == 0

    endless = [*command.RTLOOP, "bode", ioc.prefix, "--amplitude", "0.1", "--settle", "1h", "--lowest", "7.3"]
    with subprocess.Popen(endless, env=command.environment()) as process:
        try:
            ioc.wait_for("exc:tone", lambda tone: tone != 0, timeout=120)
        finally:
            process.kill()
    ioc.wait_for("exc:result", lambda result: result[1] == 4)
    ioc.wait_for("exc:tone", 0)
    wait_until(lambda: settings_of(ioc) == before, "the block's own settings")

    ioc.put("Enable", 0)
    ioc.wait_for("State", "Disabled")
    assert rtloop("bode", ioc.prefix, "--amplitude", "0.1").stderr == "rtloop bode: the loop is not enabled\n"
