"""Capture and replay in an IOC, through CA, PVA and `rtloop capture`."""

import contextlib
import json
import re
import resource
import signal
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest

from rtloop.capture import files
from rtloop.client import MINOR
from rtloop.testing import wait_until
from support import build, command
from support.board import LOAD_TEST_NODES
from support.command import rtloop

BLOCKS = """
    loopAddBlock("fb", "ctl", "pid", "in=daq.ai0 setpoint=1 kp=0.3 ki=20 kd=1e-4")
    loopAddBlock("fb", "cap", "capture", "signals=daq.ai0,ctl.out,daq.ao0 samples={samples} pre={pre} backlog=20000")
    loopSet("fb", "daq", "ao.max=[1.2 10] ai[0:1].scale=[1.1 1]")
    loopLoadRecords("fb", "$(P)")
"""
# The blocks that remember something, beside the loop
OTHER_BLOCKS = """
    loopAddBlock("fb", "gen", "generator", "shape=noise autostart=1")
    loopAddBlock("fb", "late", "delay", "in=mix.out cycles=3")
    loopAddBlock("fb", "avg", "average", "in=daq.ai0 length=7")
    loopAddBlock("fb", "dec", "decimate", "in=gen.out factor=7")
    loopAddBlock("fb", "fir", "fir", "in=daq.ao0 taps=[0.5,0.3,0.2]")
    loopAddBlock("fb", "low", "lowpass", "in=late.out frequency=5Hz order=3")
    loopAddBlock("fb", "slew", "limit", "in=gen.out slew=10")
    loopAddBlock("fb", "ss", "statespace", "in=daq.ai1 a=[0.999] b=[1] c=[1]")
    loopAddBlock("fb", "mat", "matrix", "in=daq.ai[0:1] rows=1 matrix=[1,2]")
    loopAddBlock("fb", "mix", "sum", "in=avg.out,dec.out,fir.out,slew.out,ss.out,mat.out")
    loopSet("fb", "daq", "ao1=low.out")"""


def live_script(samples=200, pre=100, others=""):
    return (
        """
    loopCreate("fb", "rate=1kHz enable=1 timeout=60s")
    loopAddIo("fb", "daq", "sim", "plant=lowpass noise=0.05 ao0=ctl.out")"""
        + others
        + BLOCKS.format(samples=samples, pre=pre)
    )


def summary(*arguments):
    result = rtloop("capture", *arguments, "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def failure(*arguments, **options):
    result = rtloop("capture", *arguments, **options)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1), result.stderr
    return result.stderr


def trip(ioc):
    """An output that is not finite is a fault."""
    ioc.put("Enable", 1)
    ioc.put("daq:noise", 1.7e308)
    ioc.wait_for("State", "Fault")
    ioc.put("daq:noise", 0.05)
    cycles = ioc.get("Cycles")
    ioc.wait_for("Cycles", lambda count: count > cycles + 200)
    ioc.put("ClearFault", 1)
    ioc.wait_for("State", "Disabled")


def test_a_capture_is_the_same_in_waveforms_table_and_files(rtloop_ioc, tmp_path):
    ioc = rtloop_ioc(live_script())
    assert "no capture yet" in failure(ioc.prefix)
    ioc.wait_for("Cycles", lambda count: count > 200)
    hdf5, csv, png = (tmp_path / f"a.{suffix}" for suffix in ("h5", "csv", "png"))
    result = summary(ioc.prefix, "--trigger", "-o", hdf5, "-o", csv, "--plot", png)
    assert (result["samples"], result["lost"], result["signals"]) == (200, 0, ["daq.ai0", "ctl.out", "daq.ao0"])
    assert png.read_bytes().startswith(b"\x89PNG")

    lines = [line for line in csv.read_text().splitlines() if not line.startswith("#")]
    table = dict(zip(lines[0].split(","), np.loadtxt(lines[1:], delimiter=",").T, strict=True))
    with h5py.File(hdf5) as file:
        assert (file.attrs["version"], file["signals/daq.ai0"].attrs["unit"]) == (2, "V")
        assert json.loads(file["parameters"][()])["ctl.ki"] == 20
        for pv, name in {"Tick": "tick", "Data0": "signals/daq.ai0", "Data1": "signals/ctl.out"}.items():
            assert list(ioc.get(f"cap:{pv}")) == list(file[name]) == list(table[name.removeprefix("signals/")])
    assert ioc.get("cap:Time") == pytest.approx(table["time"], abs=1e-12)
    assert table["time"][100] == 0
    assert list(np.diff(table["tick"])) == list(1 + table["missed"][1:])
    assert list(table["daq.ao0"]) == list(np.minimum(table["ctl.out"], 1.2))

    # The records share the capture's only copy.
    for name in ("Data1", "Image"):
        ioc.put(f"cap:{name}", [13, 13], check=False)
    assert list(ioc.get("cap:Data1")) == list(table["ctl.out"])
    assert list(ioc.get("cap:Data1.[3:5]")) == list(table["ctl.out"][3:6])
    assert summary(ioc.prefix, "-o", hdf5)["samples"] == 200

    pvget = [build.BASE_BIN / "pvget", "-w", "20", "-M", "json", f"{ioc.prefix}cap:Table"]
    printed = subprocess.run(pvget, capture_output=True, text=True, check=True).stdout.partition(" ")[2]
    served = json.loads(re.sub(r"([{,])(\w+):", r'\1"\2":', printed))  # it is JSON5
    assert served["labels"] == ["tick", "time", "daq.ai0", "ctl.out", "daq.ao0"]
    assert list(served["value"]) == ["tick", "time", "daq_ai0", "ctl_out", "daq_ao0"]
    assert served["value"]["ctl_out"] == pytest.approx(table["ctl.out"], rel=1e-5)

    def small_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    before = {path: path.read_bytes() for path in tmp_path.glob("*.*")}
    assert "cannot write" in failure("--from", csv, "-o", hdf5, "--force", preexec_fn=small_disk)
    assert {path: path.read_bytes() for path in tmp_path.glob("*.*")} == before
    assert f"no PV {ioc.prefix}nothing:Number" in failure(ioc.prefix, "nothing", "--timeout", "200ms")


def test_replay_from_mid_run_across_a_gain_change(rtloop_ioc, tmp_path):
    # The replay does without this file.
    (tmp_path / "taps.csv").write_text("n,k\n0,0.5\n1,0.25\n2,0.25\n")
    others = OTHER_BLOCKS.replace("taps=[0.5,0.3,0.2]", f"file={tmp_path}/taps.csv columns=k")
    live = rtloop_ioc(live_script(samples=3000, pre=2999, others=others))
    # Checkpoints are at most 2501 cycles apart, and the capture must begin after the second.
    cycles = live.wait_for("Cycles", lambda count: count > 5600)
    live.put("ctl:kp", 0.6)
    live.put("low:frequency", 9)
    live.put("mat:matrix", [-1, 0.5])
    live.put("cap:Trigger", 1)
    live.wait_for("cap:Number", 1)
    assert summary(live.prefix, "-o", tmp_path / "a.csv", "-o", tmp_path / "a.h5")["changes"] == 3
    for form in ("csv", "h5"):
        summary("--from", tmp_path / f"a.{form}", "-o", tmp_path / f"{form}.replay")
    assert (tmp_path / "csv.replay").read_bytes() == (tmp_path / "h5.replay").read_bytes()

    again = rtloop_ioc(
        f"""
    loopCreate("fb", "rate=1kHz trigger=daq timeout=60s")
    loopAddIo("fb", "daq", "replay", "file={tmp_path}/csv.replay speed=20 ao0=ctl.out ai0.names=$(P)LIVE")"""
        + OTHER_BLOCKS
        + BLOCKS.format(samples=3000, pre=0)
    )
    again.wait_for("daq:Done", "Done")
    assert (again.get("daq:Differences"), again.text("daq:FirstDifference")) == (0, "")
    assert 3000 <= again.get("daq:Played") < cycles
    assert again.present(["LIVE", "daq:ai:Names"]) == {"daq:ai:Names"}
    again.wait_for("ctl:kp_RBV", 0.6)
    again.put("cap:Trigger", 1)
    again.wait_for("cap:Number", 1)
    for name in ("Tick", "Data0", "Data1", "Data2"):
        assert again.get(f"cap:{name}").tobytes() == live.get(f"cap:{name}").tobytes()


def test_post_mortems_wait_until_they_are_saved(rtloop_ioc, tmp_path):
    ioc = rtloop_ioc(live_script())
    for _ in range(3):
        trip(ioc)
    ioc.wait_for("cap:Unread", 3)
    assert ioc.severity("cap:Unread") == MINOR
    assert "save it first" in failure(ioc.prefix, "--trigger")
    assert not summary(ioc.prefix)["released"]
    assert not summary(ioc.prefix, "--keep", "-o", tmp_path / "first.h5")["released"]
    first = summary(ioc.prefix, "-o", tmp_path / "first.h5", "--plot", tmp_path / "first.png")
    assert (first["number"], first["released"]) == (1, True)
    assert "not finite" in first["cause"]
    ioc.wait_for("cap:Number", 2)
    assert "--force" in failure(ioc.prefix, "-o", tmp_path / "first.h5")
    with h5py.File(tmp_path / "first.h5") as file:
        assert file.attrs["number"] == 1
        at_trip = list(file["time"]).index(0)
        assert not np.isfinite(file["signals/ctl.out"][at_trip])
        assert list(file["enabled"][at_trip : at_trip + 2]) == [1, 0]

    follow = [*command.RTLOOP, "capture", ioc.prefix, "--follow", "-o", tmp_path / "trip{number}-{time}.csv"]
    with subprocess.Popen(follow, env=command.environment()) as process:
        try:
            ioc.wait_for("cap:Unread", 0, timeout=120)
        finally:
            process.kill()
    assert sorted(path.name[:5] for path in tmp_path.glob("trip*")) == ["trip2", "trip3"]


def test_a_stream_has_every_sample_or_counts_it(rtloop_ioc, tmp_path):
    ioc = rtloop_ioc(live_script().replace("backlog=20000", "backlog=30"))
    result = summary(ioc.prefix, "--stream", "700ms", "-o", tmp_path / "stream.h5")
    with h5py.File(tmp_path / "stream.h5") as file:
        samples, times = file["sample"][()], file["time"][()]
    assert result["samples"] + result["lost"] == samples[-1] - samples[0] + 1
    assert 0 < result["lost"] <= ioc.get("cap:Lost")
    assert times[-1] >= 0.7
    assert np.all(np.diff(times) > 0)


def test_streams_do_not_end_each_other_and_leave_nothing_on(rtloop_ioc, tmp_path):
    ioc = rtloop_ioc(live_script())
    words = [*command.RTLOOP, "capture", ioc.prefix, "--stream", "5min", "-o"]
    paths = [tmp_path / "a.csv", tmp_path / "b.csv"]

    def start(path):
        process = stack.enter_context(subprocess.Popen([*words, path], env=command.environment()))
        stack.callback(process.kill)
        wait_until(path.exists, "the stream to begin", timeout=120)
        return process

    def is_still():
        piece, cycles = ioc.get("cap:Stream").tobytes(), ioc.get("Cycles")
        ioc.wait_for("Cycles", lambda count: count > cycles + 300)
        return ioc.get("cap:Stream").tobytes() == piece

    with contextlib.ExitStack() as stack:
        first, _ = map(start, paths)
        first.terminate()
        first.wait(120)
        # Longer than one press of KeepStreaming lasts
        wait_until(lambda: np.any(files.load(paths[1]).cycles["time"] > 6), "the second to go on", timeout=120)
    assert files.load(paths[1]).lost == 0
    wait_until(is_still, "the stream to stop after the kill", timeout=120)


@pytest.mark.parametrize("keep", [[], ["--keep"]])
def test_a_post_mortem_does_not_take_the_place_of_the_capture_asked_for(rtloop_ioc, tmp_path, keep):
    ioc = rtloop_ioc(live_script())
    # This one is shown again when the post-mortem is released.
    summary(ioc.prefix, "--trigger")
    path = tmp_path / "step.h5"
    words = [*command.RTLOOP, "capture", ioc.prefix, "--arm", "-o", path, *keep]
    with subprocess.Popen(words, env=command.environment(), stderr=subprocess.PIPE, text=True) as process:
        try:
            ioc.wait_for("cap:State", "Armed", timeout=120)
            trip(ioc)
            if keep:
                assert (process.wait(120), ioc.get("cap:Unread"), ioc.get("cap:State")) == (2, 1, 1), "still armed"
                assert "Save each in turn" in process.stderr.read() and not path.exists()
                return
            wait_until(lambda: list(tmp_path.glob("step-*")), "the post-mortem to be saved", timeout=120)
            ioc.wait_for("cap:Number", 1)
            ioc.put("cap:Trigger", 1)
            assert process.wait(120) == 0
            (aside,) = tmp_path.glob("step-post-mortem-*.h5")
            assert str(aside) in process.stderr.read()
        finally:
            process.kill()
    saved = [files.load(each).description for each in (aside, path)]
    assert [(each.number, each.post_mortem) for each in saved] == [(2, True), (3, False)]


@pytest.mark.parametrize(
    ("ending", "status", "cause"),
    [(signal.SIGHUP, 129, "by SIGHUP"), (signal.SIGKILL, -9, "not finished"), (None, 2, "loss of the IOC")],
)
def test_a_stream_that_is_cut_short_keeps_its_samples_and_says_so(rtloop_ioc, tmp_path, ending, status, cause):
    ioc = rtloop_ioc(live_script())
    hdf5, csv = tmp_path / "a.h5", tmp_path / "a.csv"
    words = [*command.RTLOOP, "capture", ioc.prefix, "--stream", "5min", "-o", hdf5, "-o", csv]
    with subprocess.Popen(words, env=command.environment()) as process:
        try:
            wait_until(lambda: csv.exists() and len(files.load(csv)) > 300, "samples on the disk", timeout=120)
            early = files.load(csv)
            if ending:
                process.send_signal(ending)
            else:
                ioc.close()
            assert process.wait(120) == status
        finally:
            process.kill()
    for capture in map(files.load, (hdf5, csv)):
        assert re.match(f"stream, cut short.*{cause}", capture.description.cause)
        assert list(capture.signals["daq.ai0"][: len(early)]) == list(early.signals["daq.ai0"])
        assert np.all(np.diff(capture.cycles["sample"]) > 0)


@pytest.mark.skipif(bool(build.sanitizers()), reason="a sanitizer has its own use of memory")
def test_the_memory_of_a_large_capture(rtloop_ioc):
    data = 100_000 * 16 * 8 / 1e6
    script = """
        loopCreate fb "rate=100kHz realtime=off timeout=60s"
        loopAddIo fb daq sim "inputs=16 noise=1 ao0=1"
        loopAddBlock fb cap capture "signals=daq.ai samples={}"
        loopLoadRecords fb $(P)
    """

    def megabytes(ioc, field):
        return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{ioc.process.pid}/status").read_text())[1]) * 1024e-6

    def with_a_capture(samples):
        ioc = rtloop_ioc(script.format(f"{samples} backlog=1000"))
        ioc.put("cap:Trigger", 1)
        ioc.wait_for("cap:Number", 1, timeout=120)
        return ioc

    # With the default backlog, which is largest at this rate
    refused = rtloop_ioc(script.format("100000 maxMemory=1"), check=False)
    stated = int(re.search(r"could need (\d+) MB", refused.output)[1])
    small = with_a_capture(2)
    base = megabytes(small, "VmRSS")
    small.close()
    ioc = with_a_capture(100_000)
    assert data < megabytes(ioc, "VmRSS") - base < 4 * data
    assert megabytes(ioc, "VmHWM") - base < stated < 256


def test_a_hung_block_leaves_a_post_mortem(rtloop_ioc, tmp_path):
    hang = tmp_path / "hang"
    trouble = f'\n    {LOAD_TEST_NODES}\n    loopAddBlock("fb", "t", "trouble", "hangsWhile={hang}")'
    ioc = rtloop_ioc(live_script(others=trouble).replace("timeout=60s", "timeout=2s"))
    ioc.wait_for("Cycles", lambda count: count > 200)
    hang.touch()
    try:
        ioc.wait_for("cap:Number", 1)
        assert "cycles stopped" in ioc.text("cap:Cause")
        assert (ioc.get("cap:Samples"), ioc.get("cap:Tick")[-1]) == (200, ioc.get("Tick"))
    finally:
        hang.unlink()


def test_the_example_replays_its_own_capture(rtloop_ioc, tmp_path):
    live = rtloop_ioc(build.example("iocCapture"), prefix="CAP:")
    summary(live.prefix, "--trigger", "-o", tmp_path / "a.replay")
    folder = build.TOP / "iocBoot/iocCapture"
    script, environment = f"cd {folder}\n< replay.cmd", {"FILE": str(tmp_path / "a.replay")}
    again = rtloop_ioc(script, preamble="", init=False, prefix="REPLAY:", environment=environment)
    again.wait_for("daq:Done", "Done")
    assert (again.get("daq:Played") > 1000, again.get("daq:Differences")) == (True, 0)
