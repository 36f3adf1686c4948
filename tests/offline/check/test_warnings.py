"""Each warning, for a loop that deserves it and for its nearest neighbour that does not."""

import random
import re

import numpy as np
import pytest

import rtloop
from support import build
from support.lint import project_files
from support.loop_files import loop_of, loops_of_script, written

DAQ = "sim inputs=4 outputs=2 ao.min=-5 ao.max=5"
PINS = "gpio chip=absent diLines=1-4 doLines=5"
BOARD = "daqmx device=Dev9 aiChannels=0-1 aoChannels=0-1 doLines=0"
CLAMP = "limit in=daq.ai0 min=-5 max=5"
PERMIT = "permit waveform={} upstream=daq.ai0 downstream={} shot=daq.ai2 threshold={} maxLoss=1"


@pytest.fixture
def warnings(tmp_path):
    def find(name, options="rate=1kHz", daq=DAQ, pins="", **blocks):
        devices = {"daq": daq} | ({"pins": pins} if pins else {})
        found = rtloop.check(written(loop_of(options, devices, **blocks), tmp_path / "fb.json5"))
        assert [each for each in found if each.severity == "error"] == []
        return [f"{each.node}: {each.text}" for each in found if each.name == name]

    return find


@pytest.mark.parametrize(
    ("blocks", "deserves", "clean", "says"),
    [
        ({"a": CLAMP}, "in=a.out high=6", "in=a.out high=4.9", "high is out of reach: a.out is never above 5"),
        ({"a": CLAMP}, "in=a.out high=5", "in=a.out low=-4 high=5", "never above 5"),
        (
            {"a": CLAMP},
            "in=a.out low=-6 high=4",
            "in=a.out low=-4 high=4",
            "low is out of reach: a.out is never below -5",
        ),
        ({"a": CLAMP + " slew=10"}, "in=a.out high=6", "in=a.out high=4", "never above 5"),
        ({"a": CLAMP, "b": "gain in=a.out gain=-2 offset=1"}, "in=b.out high=11", "in=b.out high=10.9", "above 11"),
        ({"a": CLAMP, "b": "gain in=a.out gain=a.out"}, "in=b.out high=25", "in=b.out high=24", "never above 25"),
        ({"a": "pid in=daq.ai0 kp=daq.ai1 max=3"}, "in=a.out high=4", "in=a.out high=2", "never above 3"),
        ({"a": CLAMP, "b": "hold in=a.out trigger=daq.ai1"}, "in=b.out high=6", "in=b.out high=4", "never above 5"),
        ({"a": "timer in=daq.ai0 duration=1s"}, "in=a.out high=1", "in=a.out high=0.5", "never above 1"),
        (
            {"a": CLAMP, "b": "compare in=a.out threshold=5", "c": "compare in=a.out threshold=4"},
            "in=b.out high=0.5",
            "in=c.out high=0.5",
            "a constant, 0",
        ),
        ({"a": CLAMP, "b": "sum in=a.out,daq.ao0"}, "in=b.out low=-5.1", "in=b.out low=-4.9", "never below -5"),
        ({"a": CLAMP, "b": "delay in=a.out"}, "in=b.out high=6", "in=b.out high=4", "never above 5"),
        ({"a": CLAMP, "b": "lowpass in=a.out frequency=9"}, "in=a.out high=5.1", "in=b.out high=5.1", "above 5"),
        ({"a": CLAMP, "b": "delay in=a.out initial=7"}, "in=b.out high=7", "in=b.out high=6", "never above 7"),
        (
            {"a": "limit in=daq.ai[0:1] min=0 max=1", "b": "matrix in=a.out matrix=[2 -3]"},
            "in=b.out low=-3",
            "in=b.out low=-2.9",
            "never below -3",
        ),
        (
            {"a": CLAMP, "c": "const value=7", "b": "switch in=a.out,c.out"},
            "in=b.out high=7",
            "in=b.out high=6",
            "never above 7",
        ),
        ({"a": "pid in=daq.ai0 kp=1 max=3"}, "in=a.out high=4", "in=a.out low=-40 high=2", "never above 3"),
        ({"a": "const value=2"}, "in=a.out low=0 high=3", "in=daq.ai0 low=0 high=3", "a.out is a constant, 2"),
        ({"a": "calc a=2 expr=A*A"}, "in=a.out high=5", "in=a.out high=daq.ai0", "a constant, 4"),
        ({"a": "gain in=daq.ai0 gain=0"}, "in=a.out high=5", "in=daq.ai0 high=5", "a constant, 0"),
        ({}, "in=daq.ao1 high=1", "in=daq.ai1 high=1", "daq.ao1 is a constant, 0"),
        ({}, "in=daq.ai0 high=1 arm=0", "in=daq.ai0 high=1 arm=daq.ai1", "arm is always 0"),
        ({}, "in=daq.ai measure=rms low=-1 high=3", "in=daq.ai measure=rms low=0 high=3", "the rms of daq.ai"),
        ({}, "in=pins.di0 high=1", "in=pins.di0 high=0.5", "pins.di0 is never above 1"),
        ({}, "in=pins.di measure=mean high=2", "in=pins.di measure=mean high=0.9", "the mean of pins.di"),
        ({}, "in=pins.di high=[0 1 1 0]", "in=pins.di high=[0 1 1 0] first=3", "pins.di[1:2] are"),
        # Beyond a clamped end the result is at a rail, which trips. A curve that has gone flat has none.
        (
            {"a": "lookup in=daq.ai0 x=[0 1 2] y=[0 5 5]", "b": "lookup in=daq.ai0 x=[0 1] y=[0 5]"},
            "in=a.out high=6",
            "in=b.out high=6",
            "never above 5",
        ),
    ],
)
def test_an_interlock_that_cannot_trip(warnings, blocks, deserves, clean, says):
    (text,) = warnings("cannotTrip", pins=PINS, **blocks, guard=f"interlock {deserves}")
    assert text.startswith("guard: ") and says in text
    assert warnings("cannotTrip", pins=PINS, **blocks, guard=f"interlock {clean}") == []


def test_a_limit_beyond_an_outputs_cannot_trip_and_one_beyond_a_rail_can(warnings):
    daq = DAQ + " quantise=1 ao0=daq.ai0"
    assert "daq.ao0 is never above 5" in warnings("cannotTrip", daq=daq, guard="interlock in=daq.ao0 high=6")[0]
    assert warnings("cannotTrip", daq=daq, guard="interlock in=daq.ai0 high=60") == []
    loop = rtloop.Loop.build("rate=1kHz", devices={"daq": daq}, blocks={"guard": "interlock in=daq.ai0 high=60"})
    loop.step({"daq.ai0": 10})
    assert "at a rail" in loop.fault


def test_a_permit_that_cannot_drop(warnings):
    assert warnings("cannotTrip", a=CLAMP, p=PERMIT.format("a.out", "daq.ai1", 4)) == []
    assert "threshold is out of reach" in warnings("cannotTrip", a=CLAMP, p=PERMIT.format("a.out", "daq.ai1", 6))[0]
    assert "on maxLoss" in warnings("cannotTrip", a=CLAMP, p=PERMIT.format("a.out", "daq.ai0", 4))[0]


def random_law(dice):
    def number():
        return dice.randint(-40, 40) / 8

    def ends():
        return "min={} max={}".format(*sorted([number(), number()]))

    signals, blocks = ["daq.ai0", "daq.ai1", "pins.di0", "daq.ao0"], {}
    for index in range(10):
        a, b = dice.choice(signals[-4:]), dice.choice(signals)
        blocks[f"b{index}"] = dice.choice(
            [
                f"limit in={a} {ends()}",
                f"limit in={a} {ends()} slew=100",
                f"limit in={a} min=-100 max=pins.di0",
                f"gain in={a} gain={number()} offset={number()}",
                f"sum in={a},{b} weights=[{number()} {number()}]",
                f"const value={number()}",
                f"delay in={a} cycles=2" + dice.choice(["", f" initial={number()}"]),
                f"lowpass in={a} frequency=100",
                f"switch in={a},{b} select=pins.di1",
                f"lookup in={a} x=[-2 0 1 3] y={[dice.choice([1, number()]) for _ in range(4)]} "
                + dice.choice(["", "outside=extrapolate"]),
                f"pid in=daq.ai2 ff={a} kp=2 ki=100 {ends()}",
                f"calc a={a} expr=A*2",
            ]
        )
        signals.append(f"b{index}.out")
    return blocks


def test_no_simulation_passes_a_limit_that_is_said_to_be_out_of_reach(tmp_path):
    """Each block gets two guards with absurd limits, whose warnings say how far it goes."""
    claims = met = 0
    for seed in range(150):
        blocks = random_law(random.Random(seed))
        watched = {f"{name}.out": name for name in blocks}
        for name in watched.values():
            blocks[f"{name}high"] = f"interlock in={name}.out high=1e200 persistence=9999"
            blocks[f"{name}low"] = f"interlock in={name}.out low=-1e200 persistence=9999"
        devices = {"daq": DAQ + " ao0=b9.out ao0.safe=-4", "pins": PINS}
        file = written(loop_of("rate=1kHz", devices, **blocks), tmp_path / "fb.json5")
        noise = np.random.default_rng(seed)
        inputs = {
            "daq.ai": np.repeat(noise.normal(0, 30, (30, 4)), 10, axis=0),
            "pins.di": np.repeat(noise.integers(0, 2, (60, 4)), 5, axis=0),
        }
        changes = {0.02: rtloop.Loop.enable, 0.15: rtloop.Loop.disable, 0.2: rtloop.Loop.enable}
        run = rtloop.Loop.load(file).simulate(0.3, inputs=inputs, changes=changes)
        for finding in (
            each for each in rtloop.check(file) if each.name == "cannotTrip" and "in control" not in each.text
        ):
            signal, kind, bound = re.search(
                r"(\S+) is (never above|never below|a constant,) ([^,]+)", finding.text
            ).groups()
            beyond = run[signal] - float(bound)
            beyond = {"never above": beyond, "never below": -beyond, "a constant,": abs(beyond)}[kind]
            assert beyond.max() < 1e-6, (seed, finding, blocks)
            assert not run[f"{finding.node}.outside"][run.marks(signal) == 0].any()
            claims, met = claims + 1, met + (beyond.max() > -1e-6)
    assert claims > 1000 and met > claims / 2


@pytest.mark.parametrize("law", ["pid in=daq.ai0 kp=1 ki=500 min=1 max=3", "limit in=daq.ai0 min=1 max=3 slew=500"])
def test_a_limit_that_is_passed_only_on_the_way_from_the_safe_value_is_told_apart(warnings, law):
    daq, blocks = DAQ + " ao0=a.out", {"a": law, "guard": "interlock in=a.out low=0.75 persistence=9999"}
    assert "low is out of reach once the law is in control" in warnings("cannotTrip", daq=daq, **blocks)[0]
    loop = rtloop.Loop.build("rate=1kHz", devices={"daq": daq}, blocks=blocks)
    swings = np.repeat([30.0, -30.0] * 5, 30)
    outside = loop.simulate(0.3, inputs={"daq.ai0": swings}, changes={0.01: rtloop.Loop.enable})["guard.outside"]
    assert outside[:20].any() and not outside[20:].any()


def test_an_interlock_that_always_trips(warnings):
    assert "always below low=6" in warnings("alwaysTrips", a=CLAMP, guard="interlock in=a.out low=6")[0]
    assert warnings("alwaysTrips", a=CLAMP, guard="interlock in=a.out low=5") == []
    assert warnings("alwaysTrips", guard="interlock in=1 high=0 arm=daq.ai0") == []
    ctl = "pid in=daq.ai0 setpoint=4 ki=100"
    assert "taken to 4 by ctl, above high=3" in warnings("alwaysTrips", ctl=ctl, guard="interlock in=daq.ai0 high=3")[0]
    for guard in ("in=daq.ai0 high=4.5", "in=daq.ai1 high=3"):
        assert warnings("alwaysTrips", ctl=ctl, guard=f"interlock {guard}") == []


@pytest.mark.parametrize(
    ("daq", "says"),
    [
        ("sim ao0=daq.ai0", ["daq: ao0 has no min or max, so it can go from -10 to 10"]),
        ("sim ao0=1 ao0.max=2 ao0.scale=3", ["daq: ao0 has no min, so it can go to -30"]),
        ("sim ao0=daq.ai0 ao0.min=-10 ao.max=10", []),
        ("sim", []),
        (
            BOARD + " ao=daq.ai ao.range=5 do0=daq.ai0",
            ["daq: ao[0:1] have no min or max, so the first can go from -5 to 5"],
        ),
        (BOARD + " ao=daq.ai ao.unipolar=1 ao.max=4", []),
        (
            "sim inputs=4096 outputs=4096 ao=daq.ai ao[8:99].min=0 ao[8:99].max=1 publish=vector",
            ["daq: ao[0:7], ao[100:4095] have no min or max, so the first can go from -10 to 10"],
        ),
        (
            "sim inputs=99 outputs=99 ao=daq.ai ao.min=0 " + " ".join(f"ao{n}.max=1" for n in range(0, 99, 2)),
            ["daq: ao1, ao3, ao5, ao7 and 45 more have no max, so the first can go to 10"],
        ),
    ],
)
def test_an_output_with_no_limits(warnings, daq, says):
    assert warnings("noLimits", daq=daq) == says


def test_a_flag_needs_no_limits(warnings):
    assert warnings("noLimits", daq="sim ao0=beat.out", beat="heartbeat") == []


def test_an_output_that_never_leaves_its_limit(warnings):
    daq = DAQ + " ao0=a.out"
    assert "always above max=5" in warnings("alwaysLimited", daq=daq, a="limit in=daq.ai0 min=6")[0]
    assert warnings("alwaysLimited", daq=daq, a="limit in=daq.ai0 min=4") == []


def test_a_signal_that_nothing_reads(warnings):
    def unread(wires="", **blocks):
        return [text.partition(":")[0] for text in warnings("unread", daq=f"{DAQ} {wires}", **blocks)]

    chain = {"a": "gain in=daq.ai0", "b": "gain in=a.out"}
    assert unread(**chain) == ["b"]
    assert unread("ao0=a.out", **chain) == ["b"]
    assert unread("ao0=b.out", **chain) == []
    assert unread(**chain, guard="interlock in=b.out high=1") == []
    assert unread(**chain, cap="capture signals=b.out") == []
    assert unread(**chain, c="gain in=b.out nowarn=unread") == []
    assert unread(old="delay in=total.out", total="sum in=old.out,daq.ai0") == ["total"]
    assert unread("ao0=ctl.out1", ctl="pid in=daq.ai kp=1") == []
    assert unread(ctl="pid in=daq.ai0 kp=1", cap="capture signals=ctl.out") == ["ctl"]
    assert unread("ao0=ctl.error", ctl="pid in=daq.ai0 kp=1") == ["ctl"]
    integrator = "statespace in=daq.ai0 a=[1] b=[0.1] c=[1]"
    assert unread("ao0=k.out", k=integrator) == unread("ao0=k.state", k=integrator) == []
    assert unread(k=integrator, cap="capture signals=k.out") == ["k"]
    assert unread("ao0=p.keepAlive", p=PERMIT.format("daq.ai", "daq.ai1", 1)) == ["p"]
    assert unread("ao0=p.out", p=PERMIT.format("daq.ai", "daq.ai1", 1)) == []
    assert unread("ao0=b.out", pins=PINS, **chain) == ["pins"]
    assert unread(pins=PINS) == []


def test_a_controller_with_no_feedback(warnings):
    daq = DAQ + " ao0=ctl.out ao1=daq.ai1"
    assert "written itself" in warnings("noFeedback", daq=daq, ctl="pid in=daq.ao0")[0]
    assert "a.out is a constant" in warnings("noFeedback", daq=daq, a="gain in=daq.ai0 gain=0", ctl="pid in=a.out")[0]
    assert warnings("noFeedback", daq=daq, ctl="pid in=daq.ao1") == []
    assert warnings("noFeedback", daq=daq, ctl="pid in=daq.ai0") == []


def test_units_that_differ(warnings):
    daq = DAQ + " ai[0:1].unit=mT"
    assert warnings("units", daq=daq, ctl="pid in=daq.ai0 setpoint=daq.ai2") == [
        "ctl: setpoint=daq.ai2 is in V, and in=daq.ai0 is in mT"
    ]
    assert len(warnings("units", daq=daq, a="lowpass in=daq.ai0 frequency=9", g="interlock in=a.out high=daq.ai3")) == 1
    assert warnings("units", daq=daq, a="gain in=daq.ai2", ctl="pid in=daq.ai0 setpoint=a.out ff=daq.ai3") == []
    assert warnings("units", daq=daq, ctl="pid in=daq.ai0 setpoint=daq.ai1") == []


def test_a_restart_that_clears_a_trip(warnings):
    guard, board = "interlock in=daq.ai0 high=1", BOARD + " ao0=daq.ai0"
    assert len(warnings("restarts", "rate=1kHz enable=1", board, a=guard, b=guard)) == 1
    assert warnings("restarts", "rate=1kHz", board, a=guard) == []
    assert warnings("restarts", "rate=1kHz enable=1", board) == []
    assert warnings("restarts", "rate=1kHz enable=1", DAQ + " ao0=daq.ai0", a=guard) == []


def test_nowarn_silences_only_what_it_names(warnings, tmp_path):
    assert warnings("noLimits", daq="sim ao0=1 nowarn=units,NoLimits") == []
    assert len(warnings("noLimits", daq="sim ao0=1 nowarn=unread")) == 1
    (error,) = rtloop.check(written(loop_of(a="const nowarn=unraed"), tmp_path / "fb.json5"))
    assert error.severity == "error" and 'Did you mean "unread"' in error.text


def test_the_shipped_examples_are_clean(tmp_path, monkeypatch):
    scripts = [path for path in (build.TOP / "iocBoot").glob("*/*.cmd") if "loopCreate" in path.read_text()]
    # It needs a capture.
    scripts.remove(build.TOP / "iocBoot/iocCapture/replay.cmd")
    files = [
        written(loop, tmp_path / f"{script.parent.name}-{script.stem}-{loop['name']}")
        for script in scripts
        for loop in loops_of_script(script)
    ]
    assert len(files) > 12
    files += [
        build.TOP / path
        for path in project_files()
        if path.parts[0] in ("iocBoot", "examples") and path.suffix == ".json5"
    ]
    # It needs its FMU, so `make check-fmu` checks it.
    files.remove(build.TOP / "examples/coil/plant.json5")
    # These two copy an input to an output over the board's whole range.
    deserved = [("iocComedi-st-copy", "noLimits"), ("iocDaqmx-st-copy", "noLimits")]
    # Its inverse is yet to be measured.
    deserved += [("ring.json5", "noFeedback")]
    monkeypatch.setenv("P", "X:")
    assert sorted((file.name, finding.name) for file in files for finding in rtloop.check(file)) == deserved
