"""Names, fields and drive limits, as far as no IOC is needed. tests/ioc/loop/test_pv_settings.py has their records."""

import json5
import pytest

import rtloop
from support.loop_files import loop_of, written

NAMES = ["SR:BPM1:X", "SR{BPM:2}X-I", "03BPM"]
DAQ = "sim inputs=3 outputs=2"
NAMED = f"{DAQ} ai.names={','.join(NAMES)} ao.names=COR1,COR2"


@pytest.fixture
def file(tmp_path):
    return lambda daq=DAQ, options="rate=1kHz", **blocks: written(
        loop_of(options, {"daq": daq}, **blocks), tmp_path / "fb.json5"
    )


def fault_after(path, readings):
    loop = rtloop.Loop.load(path)
    loop.enable()
    loop.step({"daq.ai": readings})
    return loop.fault


def names_read(file, options):
    path = file(f"{DAQ} {options}", guard="interlock in=daq.ai high=1")
    faults = [fault_after(path, [2 * (place == index) for place in range(3)]) for index in range(3)]
    return [fault.partition("(")[2].partition(")")[0] for fault in faults]


def errors(path):
    return [f"{each.node}: {each.text}" for each in rtloop.check(path) if each.severity == "error"]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("{0}\n{1}\n{2}\n", ""),
        ("\ufeff# Monitors\r\n\r\n {0} \r\n{1}\t# moved\r\n{2}", ""),
        ("# rtloop-table 1\n{0}, {1}, {2}\n", ""),
        ('Name\n"{0}"\n"{1}"\n"{2}"\n', ""),
        ("s;PV;limit;;\n0,5;{0};1,5;;\n1,5;{1};2;;\n2,5;{2};;;\n;;;;\n", ""),
        ("sep=;\nName of each monitor, by cell\n\ncell;name\n1;{0}\n1;{1}\n2;{2}\n", ""),
        (",name\n0,{0}\n1,{1}\n2,{2}\n", ""),
        ("x\ty\n{0}\tA\n{1}\tB\n{2}\tC\n", "ai.names.columns=X"),
        ("1 {0}\n2 {1}\n3 {2}\n", "ai.names.columns=2"),
        ("Monitor\n{0}\n{1}\n{2}\n", "ai.names.firstRow=names"),
    ],
)
@pytest.mark.parametrize(("key", "encoding"), [("ai.names", "utf-8"), ("ai.names.file", "utf-16")])
def test_a_file_of_names_is_read_as_people_save_it(file, tmp_path, text, options, key, encoding):
    (tmp_path / "names.csv").write_bytes(text.format(*NAMES).encode(encoding))
    assert names_read(file, f"{key}=names.csv {options}") == NAMES


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("Monitor\nA\nB\nC\n", 'If "Monitor" is a file\'s heading, give ai.names.firstRow=names'),
        ("name\nA\nB\n", "it has 2 names, and ai has 3 elements"),
        ("A,1\nB,2\nC,3\n", "it has 2 columns"),
        ("A\nB 2\nC\n", "line 2 has more cells than line 1"),
        ("name,s\nA,1\n,2\nC,3\n", "line 3 has no name"),
        ("A\nB.VAL\nC\n", "\"B.VAL\" holds '.'"),
        ("A\nB\nA\n", "A names both daq.ai0 and daq.ai2"),
        ("# rtloop-table 2\nA\nB\nC\n", "version"),
        ("name\nA\nname\nB\nC\n", "it has 2 names"),
        ("# none\n", "it holds no names"),
    ],
)
def test_a_doubtful_file_of_names_is_refused(file, tmp_path, text, says):
    (tmp_path / "names.csv").write_text(text)
    (error,) = errors(file(f"{DAQ} ai.names=names.csv"))
    assert says in error


def test_the_narrowest_slice_names_an_element(file):
    assert names_read(file, "ai1.names=ONE ai.names=A,B,C") == ["A", "ONE", "C"]
    assert names_read(file, "ai[1:2].names=[B, C]") == ["", "B", "C"]


@pytest.mark.parametrize(
    ("blocks", "reading", "fault"),
    [
        ({"g": "interlock in=daq.ai1 high=1"}, 2, "g: daq.ai1 (SR{BPM:2}X-I) is 2,"),
        ({"m": "mask in=daq.ai"}, float("nan"), "m: element 1 of daq.ai (SR{BPM:2}X-I) is nan"),
        (
            {"m": "mask in=daq.ai", "k": "gain in=m.out gain=2", "g": "interlock in=k.out high=1"},
            2,
            "g: element 1 of k.out (SR{BPM:2}X-I) is 4,",
        ),
        ({"p": "pack in=daq.ai2,daq.ai1", "g": "interlock in=p.out high=1"}, 2, "of p.out (SR{BPM:2}X-I) is"),
        ({"c": "pid in=daq.ai[0:1]", "g": "interlock in=c.error low=-1"}, 2, "of c.error (SR{BPM:2}X-I) is"),
        ({"s": "sum in=daq.ai1,daq.ai2", "g": "interlock in=s.out high=1"}, 2, "g: s.out is 2,"),
        ({"p": "pick in=daq.ai index=1,0,2", "g": "interlock in=p.out high=1"}, 2, "element 0 of p.out is 2,"),
        (
            {"p": "pick in=daq.ai index=1,0,2", "s": "sum in=daq.ai,p.out", "g": "interlock in=s.out high=1"},
            2,
            "element 0 of s.out is 2,",
        ),
        (
            {"m": "matrix in=daq.ai matrix=[0 1 0]", "s": "sum in=daq.ai0,m.out", "g": "interlock in=s.out high=1"},
            2,
            "g: s.out is 2,",
        ),
        ({"c": "pid in=daq.ai0 ff=daq.ai1 min=2", "g": "interlock in=c.out high=1"}, 2, "g: c.out is 2,"),
        ({"g": "interlock in=daq.ai measure=mean high=0.1"}, 3, " daq.ai is 1,"),
    ],
)
def test_a_fault_has_the_name_of_the_sensor_and_no_other(file, blocks, reading, fault):
    assert fault in fault_after(file(NAMED, **blocks), [0, reading, 0])


@pytest.mark.parametrize("watched", ["inverse.out", "ctl.error", "ctl.out"])
def test_the_names_of_actuators_go_back_as_far_as_a_matrix(file, watched):
    path = file(
        f"{NAMED} ao=off.out",
        inverse="matrix in=daq.ai matrix=[0 0 0; 0 1 0]",
        ctl="pid in=inverse.out kp=1 min=[0 2]",
        off="switchoff in=ctl.out",
        g=f"interlock in={watched} low=-1 high=1",
    )
    assert f"element 1 of {watched} (COR2) is" in fault_after(path, [0, 2, 0])


def test_a_name_never_passes_between_a_sensor_and_an_actuator(file):
    blocks = {"f": "gain in=daq.ai[0:1]", "ctl": "pid in=f.out kp=1 min=[0 2]"}
    path = file(f"{DAQ} ao=ctl.out ao.names=COR1,COR2", **blocks, g="interlock in=f.out high=1")
    assert "element 1 of f.out is 2" in fault_after(path, [0, 2, 0])
    picked = blocks | {"f": "pick in=daq.ai index=1,0"}
    path = file(f"{NAMED} ao=ctl.out", **picked, g="interlock in=f.out high=1")
    assert "element 0 of f.out is 2" in fault_after(path, [0, 2, 0])
    path = file(f"{DAQ} ao=ctl.out ai.names=A,B,C", **blocks, g="interlock in=ctl.out low=-1 high=1")
    assert "element 1 of ctl.out is " in fault_after(path, [0, 2, 0])


def test_a_nan_is_named_where_it_ends_and_where_it_arose(file):
    path = file(f"{NAMED} ao=m.out", m="matrix in=daq.ai matrix=[0 1 0; 0 0 1]")
    fault = fault_after(path, [0, float("nan"), 0])
    assert "ao0 (COR1) was given nan" in fault and "it arose at daq.ai1 (SR{BPM:2}X-I)" in fault


@pytest.mark.parametrize(
    ("daq", "ctl", "says"),
    [
        ("ai2.HYTS=1", "", 'Did you mean "ai2.HYST"?'),
        ("ai3.HIGH=1", "", "ai has elements 0 to 2"),
        ("ia.HIGH=1", "", 'no signal or parameter "ia"'),
        ("ai.HIGH=[1 2]", "", "the length is 2. Accepted: 3"),
        ("ai.HIGH=2 ai1.HIHI=1", "", "ai1.HIHI=1 is below ai1.HIGH=2"),
        ("ai.HSV=MAJOR", "", "ai.HSV= needs ai.HIGH="),
        ("ai.DRVH=1", "", "only a parameter has drive limits"),
        ("ai.DESC.file=bpms.csv", "", "only numbers and names come from a file"),
        ("ai.EGU=mm", "", "write ai.unit="),
        (f"ai.DESC={'x' * 41}", "", "40"),
        ("ai.info.Q:group=x", "", "rtloop sets that tag itself"),
        ("ai.names=bpms", "", "A file's name needs a dot"),
        ("ai.names=bpms.txt", "", "No such file"),
        (f"ai0.names={'X' * 61}", "", "has 61 characters"),
        ("ai0.names=P:State", "", "the loop has a record P:State already"),
        ("", "in.HIGH=1", "in is wired, and so has no PV here: give this to the node of daq.ai"),
        ("", "kp.names=A", "only a signal takes names"),
        # A bo record has a HIGH of another meaning, which would release the button.
        ("", "goToManual.HIGH=1", "goToManual is not a number"),
        ("", "mode.DRVH=0", "mode is not a number"),
        ("", "setpoint=[1 2 3] setpoint.HIGH=1", "has no alarms or deadbands"),
        ("", "kp.info.autosaveFields=DESC", "autosave tags"),
        ("", "kp=2 kp.DRVH=1", "kp=2 is above its drive limit, DRVH=1"),
        ("", "kp.DRVL=1 kp.DRVH=0", "kp.DRVH=0 is below kp.DRVL=1"),
        ("", "out.unit=a$b", "cannot hold"),
    ],
)
def test_a_mistake_is_named(file, daq, ctl, says):
    (error,) = errors(file(f"{DAQ} {daq}", "rate=1kHz prefix=P:", ctl=f"pid in=daq.ai {ctl}"))
    assert says in error and error.startswith("daq: " if daq else "ctl: ")


def test_a_drive_limit_holds_for_each_element_and_in_a_state(file):
    ctl = "pid in=daq.ai ki=[1] ki.DRVL=0 ki.DRVH=[5 6 7] kp.DRVH=2"
    loop = rtloop.Loop.load(file(ctl=ctl))
    loop["ctl.ki"] = [5, 6, 7]
    for key, value, says in [
        ("ki", [5, 7, 7], "ki1=7 is above"),
        ("ki", [0, 0, -1], "ki2=-1 is below"),
        ("kp", 3, "kp=3"),
    ]:
        with pytest.raises(rtloop.UserError, match=says):
            loop[f"ctl.{key}"] = value
    assert list(loop["ctl.ki"]) == [5, 6, 7]
    (error,) = errors(file(ctl=ctl, seq="sequence states=A A.set.ctl.kp=3"))
    assert "kp=3 is above its drive limit" in error


@pytest.mark.parametrize(
    "node",
    [
        "udp listen=127.0.0.1:5000 rx=x:f32[2],x1y:f32 x.names=A,B x1.HIGH=1 x1y.names=C x1y.LOW=0",
        "pv x.read=SOME:PV x.width=2 x.names=A,B x.HIHI=[1 2]",
        "gpio chip=absent diLines=1-2 di.names=A,B di0.DESC=Door",
    ],
)
def test_devices_that_name_their_own_signals_take_them(file, node):
    assert errors(file(node)) == []


def test_a_list_of_descriptions_is_not_taken_for_one(tmp_path):
    loop = loop_of(devices={"daq": DAQ})
    loop["devices"]["daq"]["ai[0:1].DESC"] = ["first", "second"]
    (error,) = errors(written(loop, tmp_path / "fb.json5"))
    assert "it takes one text, and no list" in error


def test_a_table_that_lacks_a_row_is_blamed_and_not_its_columns(file, tmp_path):
    (tmp_path / "bpms.csv").write_text("s,x\n1,0.5\n2,0.25\n")
    (error,) = errors(file(f"{DAQ} disturbance.file=bpms.csv disturbance.columns=x"))
    assert "disturbance.file=" in error and "no such option" not in error


def test_a_limit_may_have_its_unit(file):
    loop = rtloop.Loop.load(file(f"{DAQ} ai.HIGH=5V", f="lowpass in=daq.ai frequency=10Hz frequency.DRVH=0.1kHz"))
    loop["f.frequency"] = 100
    with pytest.raises(rtloop.UserError, match="DRVH=100"):
        loop["f.frequency"] = 101


def test_breakpoints_take_no_drive_limits(file):
    (error,) = errors(file(seq="sequence states=A waveforms=ref A.ref=[0 2; 0.1 3] A.ref.DRVL=1"))
    assert "holds times as well as values" in error


@pytest.mark.parametrize(("block", "key", "out"), [("pid", "setpoint", "error"), ("mask", "reference", "out")])
def test_one_number_in_brackets_is_a_reference_for_each_channel(file, tmp_path, block, key, out):
    rtloop.Loop.load(file(b=f"{block} in=daq.ai {key}=[2]")).save(saved := tmp_path / "saved.json5")
    loop = rtloop.Loop.load(saved)
    assert list(loop[f"b.{key}"]) == [2, 2, 2]
    loop[f"b.{key}"] = [1, 2, 3]
    loop.step({"daq.ai": [0, 0, 0]})
    assert list(abs(loop[f"b.{out}"])) == [1, 2, 3]


def test_a_waveform_may_have_the_name_of_a_field(file):
    path = file(seq="sequence states=A waveforms=high,names A.high=3 A.names=4 high.HIGH=2 names.unit=V")
    loop = rtloop.Loop.load(path)
    loop.enable()
    loop.step({"daq.ai": [0, 0, 0]})
    assert (loop["seq.high"], loop["seq.names"]) == (3, 4)


def test_they_are_saved_and_their_file_is_found_from_there(file, tmp_path):
    (tmp_path / "bpms.csv").write_text("name,high\nA,1\nB,2\nC,3\n")
    daq = (
        f"{DAQ} ai.names=bpms.csv ai.HIGH.file=bpms.csv ai.HIGH.columns=high ao.names=COR1,COR2 ai.DESC='Cost, \"net\"'"
    )
    (saved := tmp_path / "elsewhere/fb.json5").parent.mkdir()
    rtloop.Loop.load(file(daq, g="interlock in=daq.ai high=1 high.DRVH=4 high.info.Archive=1")).save(saved)
    keys = json5.loads(saved.read_text())
    assert (
        keys["devices"]["daq"].items()
        >= {
            "ai.names": "../bpms.csv",
            "ai.HIGH.file": "../bpms.csv",
            "ai.HIGH.columns": "high",
            "ao.names": ["COR1", "COR2"],
            "ai.DESC": 'Cost, "net"',
        }.items()
    )
    assert keys["blocks"]["g"].items() >= {"high.DRVH": 4, "high.info.Archive": 1}.items()
    assert "(B)" in fault_after(saved, [0, 2, 0])


@pytest.mark.parametrize("tones", ["excite in={} limit=1", "multitone in={} limit=1 monitors=daq.ai actuators=daq.ao"])
def test_tones_behind_a_switchoff_are_refused(file, tones):
    ctl = "pid in=daq.ai[0:1] ki=1"
    behind = {"off": "switchoff in=ctl.out", "k": "gain in=off.out", "t": tones.format("k.out")}
    (error,) = errors(file(f"{DAQ} ao=t.out", ctl=ctl, **behind))
    assert error.startswith("t: in=k.out: its tones would move an actuator that off has switched off")
    assert errors(file(f"{DAQ} ao=off.out", ctl=ctl, t=tones.format("ctl.out"), off="switchoff in=t.out")) == []
