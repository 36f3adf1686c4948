"""The screens of wide vectors and of sequences: which PV each widget shows or writes, and beside what."""

import json
from collections import defaultdict
from urllib.parse import parse_qs, urlparse

import numpy as np

from rtloop.cli import main
from support.screenfiles import SUFFIXES, WRITERS, kind_of, load, pvs_of, value_of, visit, widgets_of

SENSORS, ACTUATORS = 100, 30
ORBIT = f"""
    loopCreate fb "rate=20"
    loopAddIo fb ring sim "inputs={SENSORS} outputs={ACTUATORS} ao=corr.out"
    loopAddBlock fb bpm mask "in=ring.ai"
    loopAddBlock fb some pick "in=bpm.out index={",".join(map(str, range(ACTUATORS)))}"
    loopAddBlock fb ctl pid "in=some.out kp=[0.1] ki=[1]"
    loopAddBlock fb corr switchoff "in=ctl.out"
    loopAddBlock fb wired mask "in=ring.ai use=bpm.used publish=vector"
    loopAddBlock fb few mask "in=[1,2,3]"
    loopAddBlock fb one mask "in=1"
    loopLoadRecords fb $(P)
"""
NAMES = [f"SR:{{BPM{n + 1}}}X" for n in range(12)]
NAMED = f"""
    loopCreate fb "rate=20"
    loopAddIo fb ring sim "inputs=12 outputs=12 ai.names={",".join(NAMES)}"
    loopAddBlock fb bpm mask "in=ring.ai"
    loopAddBlock fb two gain "in=[1,2]"
    loopLoadRecords fb $(P)
"""
PULSED = """
    loopCreate fb "rate=20"
    loopAddIo fb daq sim "ao0=seq.ref"
    loopAddBlock fb seq sequence "states=Idle,Busy waveforms=ref Idle.when0.command=fire Idle.when0.go=Busy"
    loopSet fb seq "Idle.ref=0 Busy.ref=[0 0; 1 1] Busy.after=1s Busy.next=Idle"
    loopLoadRecords fb $(P)
"""


class Screens:
    """Those of one program. PVs are named without the prefix."""

    def __init__(self, folder, kind):
        self.folder, self.suffix = folder / kind, SUFFIXES[kind]

    def widgets(self, name):
        return widgets_of(load(self.folder / (name + self.suffix), {"P": ""}))

    def plots(self, name):
        return [pvs_of(each) for each in self.widgets(name) if kind_of(each) in ("PyDMWaveformPlot", "xyplot")]

    def table(self, pattern):
        """For each channel's number, the widgets that stand to its right, up to the next number."""
        rows = defaultdict(list)
        for path in self.folder.glob(pattern + self.suffix):
            number, top = None, None
            for widget in self.widgets(path.stem):
                y = widget.findtext("y") or widget.findtext("property/rect/y")
                if (text := value_of(widget, "text") or "").isdecimal():
                    number, top = int(text), y
                elif y == top:
                    rows[number].append(widget)
        return rows


def write_screens(ioc, folder):
    assert "ERROR" not in ioc.output
    ioc.command(f"dbDumpRecord > {folder}/dump")
    assert main(["screens", str(folder), "--dump", str(folder / "dump")]) == 0
    records = {name.removeprefix(ioc.prefix) for name in ioc.command("dbl").split()}
    programs = [Screens(folder, kind) for kind in SUFFIXES]
    for screens in programs:
        seen = visit(screens.folder / f"loop{screens.suffix}", {"P": ""}, {})
        assert {path.name for path in screens.folder.glob("node-*")} <= seen["files"]
        assert {pv.removesuffix(".VAL$") for pv, _ in seen["pvs"]} <= records
    return programs


def writes(widgets):
    return {
        (*pvs_of(each), value_of(each, "text"), value_of(each, "pressValue") or value_of(each, "value"))
        for each in widgets
        if kind_of(each) in WRITERS and pvs_of(each)
    }


def reads(widgets):
    return {pv for each in widgets if kind_of(each) not in WRITERS for pv in pvs_of(each)}


def calculate(address, values):
    """As PyDM's calc plugin does."""
    query = {key: value for key, (value,) in parse_qs(urlparse(address).query).items()}
    expression = query.pop("expr")
    inputs = {key: values[pv.removeprefix("ca://")] for key, pv in query.items()}
    return eval(expression, {"np": np, "nan": np.nan, **inputs})


def apply_rule(widget, values):
    """As PyDM's rules do."""
    (rule,) = json.loads(value_of(widget, "rules"))
    channels = [values[each["channel"].removeprefix("ca://")] for each in rule["channels"]]
    return eval(rule["expression"], {"np": np, "ch": channels})


def check_tables(screens):
    sensors, actuators = screens.table("node-bpm-*"), screens.table("node-corr-*")
    assert (sorted(sensors), sorted(actuators)) == (list(range(SENSORS)), list(range(ACTUATORS)))
    for n, row in sensors.items():
        assert writes(row) == {(f"bpm:use{n}", "Mask", "0"), (f"bpm:use{n}", "Use", "1")}
        assert reads(row) >= {f"bpm:out{n}", f"bpm:used{n}"}
    for n, row in actuators.items():
        assert writes(row) == {(f"corr:use{n}", "Off", "0"), (f"corr:use{n}", "On", "1")}
        assert reads(row) >= {f"corr:out{n}", f"corr:use{n}_RBV"}
    gains = screens.table("node-ctl-*")
    for n in range(ACTUATORS):
        assert writes(gains[n]) == {(f"ctl:kp{n}", None, None), (f"ctl:ki{n}", None, None)}
        assert reads(gains[n]) >= {f"ctl:kp{n}_RBV", f"ctl:ki{n}_RBV"}
    assert ("few:use2", "Mask", "0") in writes(screens.table("node-few")[2])
    assert ("one:use0", "Mask", "0") in writes(screens.table("node-one")[0])


def check_plots(screens):
    for node, use in [("bpm", "used"), ("wired", "used"), ("few", "used"), ("corr", "use_RBV")]:
        (plot,) = screens.plots(f"node-{node}")
        assert plot >= {f"{node}:out", f"{node}:{use}"}
    plotted = {pv for name in ("node-ctl", "node-ctl-plots2") for plot in screens.plots(name) for pv in plot}
    assert plotted >= {"ctl:out", "ctl:error", "ctl:integral", "ctl:kp_RBV", "ctl:ki_RBV"}
    # No screen grows with the number of channels.
    assert max(len(screens.widgets(f"node-{node}")) for node in ("ring", "bpm", "ctl", "corr")) < 100


def check_marks(pydm):
    widgets = pydm.widgets("node-bpm")
    used = np.ones(SENSORS)
    used[[3, 98]] = 0
    curves = [json.loads(each.text) for plot in widgets for each in plot.iterfind("property[@name='curves']/*/string")]
    assert [curve["y_channel"] for curve in curves if curve.get("plot_style") == "Bar"] == ["ca://bpm:out"]
    for out, height in [(np.linspace(-5, 2, SENSORS), 5), (np.zeros(SENSORS), 1), (np.full(SENSORS, np.nan), 1)]:
        x, y = (calculate(curves[-1][axis], {"bpm:used": used, "bpm:out": out}) for axis in ("x_channel", "y_channel"))
        drawn = np.column_stack([x, y])[np.isfinite(y)]
        assert drawn.tolist() == [[3, -height], [3, height], [98, -height], [98, height]]
    (listing,) = (each for each in widgets if value_of(each, "rules"))
    assert apply_rule(listing, {"bpm:used": used}) == "2 of 100: 3, 98"
    assert apply_rule(listing, {"bpm:used": np.ones(SENSORS)}) == "0 of 100"
    (flag,) = (each for each in pydm.table("node-bpm-*")[3] if value_of(each, "text") == "MASKED")
    assert [apply_rule(flag, {"bpm:used3": value}) for value in (0.0, 1.0)] == [True, False]


def test_an_orbit_feedback(rtloop_ioc, tmp_path):
    pydm, phoebus = write_screens(rtloop_ioc(ORBIT), tmp_path)
    for screens in (pydm, phoebus):
        check_tables(screens)
        check_plots(screens)
    check_marks(pydm)


def test_names_and_extremes(rtloop_ioc, tmp_path):
    pydm, phoebus = write_screens(rtloop_ioc(NAMED), tmp_path)
    for screens in (pydm, phoebus):
        inputs = screens.table("node-ring-ai-*")
        assert [value_of(inputs[n][0], "text").strip() for n in range(12)] == NAMES
        outputs = screens.table("node-ring-ao-*")
        assert not any("BPM" in "".join(each.itertext()) for each in outputs[0]), "as wide, but other channels"
        assert screens.plots("node-bpm") == [{"bpm:out", "bpm:out:Min", "bpm:out:Max", "bpm:used"}]
        assert reads(screens.widgets("node-bpm")) >= {"bpm:bad:Min", "bpm:bad:Max", "bpm:bad:Rms", "bpm:out:Names"}
        assert reads(screens.table("node-two")[1]) == {"two:out1", "two:out1:Min", "two:out1:Max", "two:out1:Rms"}

    # The mask inherits its names, so its screens read them from the IOC.
    names = np.frombuffer(",".join(NAMES).encode() + bytes(1), np.uint8)
    rows, scripted = pydm.table("node-bpm-*"), phoebus.table("node-bpm-*")
    for n, name in enumerate(NAMES):
        assert apply_rule(rows[n][0], {"bpm:out:Names": names}) == name
        assert pvs_of(scripted[n][0]) == {"bpm:out:Names"}
        assert f'.split(",")[{n}]' in scripted[n][0].findtext(".//script/text")
    (listing,) = (each for each in pydm.widgets("node-bpm") if value_of(each, "rules"))
    text = apply_rule(listing, {"bpm:out:Names": names, "bpm:used": np.arange(12) % 11})
    assert text == "2 of 12: SR:{BPM1}X (0), SR:{BPM12}X (11)"


def test_a_sequence(rtloop_ioc, tmp_path):
    for screens in write_screens(rtloop_ioc(PULSED), tmp_path):
        for name in ("loop", "node-seq"):
            assert reads(screens.widgets(name)) >= {"seq:StateName.VAL$", "seq:time", "seq:shot"}
        assert writes(screens.widgets("node-seq")) == {("seq:fire", "fire", "1"), ("seq:abort", "abort", "1")}
        assert ("seq:Busy:after", None, None) in writes(screens.widgets("node-seq-schedule"))
        assert screens.plots("node-seq") == [], "the schedule's text is no vector"
