"""A sequence in an IOC: its PVs, its log, a timed start, replays and restarts."""

import importlib
import json
import re
import time

import numpy as np
import pytest

import rtloop
from offline.sequence.sequences import COIL, changed, described
from rtloop.client import MINOR
from rtloop.errors import RefusedError
from rtloop.testing import wait_until
from support import command
from support.autosave import Site

LONGEST_NAME = "A_state_of_25_characters_"
WHEN = [{"command": name, "go": "Pulse"} for name in ("fire", "startAt")]
STATES = changed(COIL, Waiting={"when": WHEN}, Pulse={"after": "10min"}, **{LONGEST_NAME: {}})
SIGNALS = "daq.ai,seq.state,seq.time,seq.ref,seq.shot,seq.countdown"


def loop_file(path, prefix, **more):
    blocks = {
        "guard": {"type": "interlock", "in": "daq.ai3", "high": 1, "action": "abort"},
        "cap": {"type": "capture", "signals": SIGNALS, "samples": 60000, "pre": 59999, "backlog": 60000},
    }
    loop = described(STATES, blocks, {"prefix": prefix, "devices": {"daq": {"type": "sim", "ao0": "seq.ref"}}} | more)
    path.write_text(json.dumps(loop))
    return path


def start_soon(ioc):
    """A busy host can miss any margin, so it tries again."""

    def has_started():
        ioc.put("seq:startAt", moment := time.time() + 0.3, check=False)
        wait_until(lambda: time.time() > moment + 0.2, "the time to pass")
        return ioc.label("seq:state") == "Pulse"

    wait_until(has_started, "a timed start")


@pytest.mark.parametrize("clock", ["monotonic", "tai"])
def test_pulses_are_shown_logged_and_replayed(rtloop_ioc, tmp_path, clock):
    ioc = rtloop_ioc(file := loop_file(tmp_path / "fb.json5", "SEQ:", clock=clock))
    listed = {name[4:] for name in ioc.command("dbl").split() if name.startswith("SEQ:") and ":Tai:" not in name}
    # Not at the top, since the tests of races run without the extension module.
    assert listed == set(importlib.import_module("rtloop._core").CheckedFile(file, "").pvs)
    assert LONGEST_NAME in ioc.command("dbgf SEQ:seq:state.THST")
    ioc.put("seq:fire", 1)
    ioc.wait_for_text("seq:Ignored", "fire was ignored: the loop was not running")
    assert ioc.severity("seq:Ignored") == MINOR

    ioc.put("Enable", 1)
    ioc.put("seq:Pulse:ref", [0, 1e300, 0.001, 3])
    ioc.put("seq:fire", 1)
    ioc.wait_for("seq:state", "Pulse")
    ioc.wait_for("daq:ao0", 3)
    with pytest.raises(RefusedError, match="cannot change during a pulse"):
        ioc.put("seq:Pulse:after", 1)
    assert ioc.get("seq:Pulse:after_RBV") == 600
    assert "Pulse.ref = [0, present, 0.001, 3]" in ioc.command("loopReport fb 2")
    ioc.put("guard:high", -1)
    ioc.wait_for("seq:Transitions", 3)
    ioc.wait_for_text("seq:AbortCause", "Pulse: guard: daq.ai3 is 0, above high=-1")
    ioc.put("guard:high", 1)

    with pytest.raises(RefusedError, match="in the past"):
        ioc.put("seq:startAt", time.time() - 1)
    start_soon(ioc)
    started = ioc.read("seq:time")
    assert started.time - started.value == pytest.approx(ioc.get("seq:startAt_RBV"), abs=0.2)
    ioc.put("seq:abort", 1)
    ioc.wait_for_text("seq:Log", "ABORT: the abort button")
    ioc.wait_for("seq:Transitions", 6)
    wait_until(lambda: ioc.output.count("Abort -> Waiting") == 2, "the log")

    capture = ioc.capture()
    offline = rtloop.Loop.load(file)
    run = offline.replay(capture)
    for name, live in capture.signals.items():
        assert np.array_equal(run[name], live), name
    logged = re.findall(r"loop fb: seq: tick (\d+): (\w+) -> (\w+)", ioc.output)
    assert logged == [(str(each.tick), each.source, each.target) for each in offline.transitions]

    command.rtloop("capture", "SEQ:", "-o", tmp_path / "a.replay").check_returncode()
    replay = {"daq": {"type": "replay", "file": "a.replay", "speed": 20, "ao0": "seq.ref"}}
    again = rtloop_ioc(loop_file(tmp_path / "again.json5", "AGAIN:", devices=replay, trigger="daq"))
    again.wait_for("daq:Done", "Done")
    assert (again.get("daq:Differences"), again.text("daq:FirstDifference")) == (0, "")
    again.wait_for("seq:Log", ioc.get("seq:Log"))


def test_a_flood_of_transitions_is_counted_and_many_states_are_a_number(rtloop_ioc):
    names = [f"S{number}" for number in range(17)]
    lines = [
        f'loopSet fb seq "{a}.idle=1 {a}.after=50us {a}.next={b}"'
        for a, b in zip(names, names[1:] + names, strict=False)
    ]
    ioc = rtloop_ioc(
        'loopCreate fb "rate=20kHz timeout=10min realtime=off enable=1"\n'
        f'loopAddBlock fb seq sequence "states={",".join(names)}"\n' + "\n".join(lines) + "\nloopLoadRecords fb $(P)"
    )
    ioc.wait_for("seq:Lost", lambda count: count > 0)
    ioc.put("Enable", 0)
    ioc.wait_for("seq:time", 0)

    def is_all_accounted_for():
        left_out = sum(map(int, re.findall(r"and (\d+) more, too many", ioc.output)))
        return left_out + ioc.output.count(" -> S") == ioc.get("seq:Transitions")

    wait_until(is_all_accounted_for, "the log to account for every transition")
    ioc.wait_for("seq:StateName", "S0")
    assert "DBF_DOUBLE" in ioc.command(f"dbgf {ioc.prefix}seq:state")


def test_a_restart_keeps_the_schedule_and_cancels_a_timed_start(rtloop_ioc, tmp_path):
    script = """loopCreate fb "rate=1kHz timeout=10min enable=1"
    loopAddBlock fb seq sequence "states=A,B waveforms=ref A.when0.command=startAt A.when0.go=B B.ref=1"
    """
    site = Site(rtloop_ioc, tmp_path)
    ioc = site.boot(script)
    ioc.wait_for("Cycles", lambda count: count > 1)
    ioc.put("seq:B:ref", points := [0, 1e300, 1 / 3, 2])
    ioc.put("seq:startAt", time.time() + 1000)
    ioc.wait_for("seq:countdown", lambda seconds: seconds > 0)
    site.save()
    ioc = site.boot(script)
    ioc.wait_for("Cycles", lambda count: count > 0)
    assert ioc.get("seq:B:ref_RBV").tolist() == points
    assert (ioc.label("State"), ioc.get("seq:startAt_RBV"), ioc.get("seq:countdown")) == ("Running", 0, 0)
    assert "a restart cancels a timed start" in ioc.output
