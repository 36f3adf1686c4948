"""The records of a loop that gives names, units, alarm limits and tags."""

import math

import pytest

from rtloop.client import MAJOR, MINOR, NO_ALARM
from rtloop.errors import RefusedError

CREATE = 'loopCreate("fb", "rate=100Hz realtime=off timeout=60s enable=1")\n'
LOAD = 'loopLoadRecords("fb", "$(P)")\n'


def script_of(daq, **blocks):
    nodes = [f'loopAddIo("fb", "daq", "sim", "{daq}")\n'] if daq else []
    nodes += [
        f'loopAddBlock("fb", "{name}", "{text.split()[0]}", "{text.partition(" ")[2]}")\n'
        for name, text in blocks.items()
    ]
    return CREATE + "".join(nodes) + LOAD


def fields(ioc, names):
    ioc.connect(names)
    return {name: ioc.get(name) for name in names}


@pytest.mark.parametrize("publish", ["all", "vector"])
def test_names_are_pvs(rtloop_ioc, publish):
    daq = "plant=loopback inputs=2 outputs=2 disturbance=[1 2] ai.names=$(P)BPM{1}X,$(P)BPM2 ao0=k.out ao1=0.5"
    script = script_of(f"{daq} ao.names=$(P)COR1,$(P)COR2 publish={publish}", k="const value=3", f="gain in=daq.ai")
    ioc = rtloop_ioc(script)
    for name, value in {"BPM{1}X": 4, "BPM2": 2.5, "COR1": 3, "COR2": 0.5}.items():
        ioc.wait_for(name, value)
    if publish == "all":
        ioc.wait_for("BPM2:Max", 2.5)
    assert not ioc.put("COR2", 1, check=False) and ioc.get("daq:ao1_RBV") == 0.5
    assert ioc.names("daq:ai") == ioc.names("f:out") == [f"{ioc.prefix}BPM{{1}}X", f"{ioc.prefix}BPM2"]


def test_the_names_of_a_wide_device_are_served_whole(rtloop_ioc, tmp_path):
    names = [f"{'WIDE:' * 10}{index:04}" for index in range(2000)]
    (tmp_path / "names.txt").write_text("\n".join(names))
    ioc = rtloop_ioc(script_of(f"inputs=2000 publish=vector ai.names={tmp_path}/names.txt"))
    assert ioc.names("daq:ai") == names


def test_the_log_names_the_channel(rtloop_ioc):
    ioc = rtloop_ioc(script_of("inputs=2 ai.names=$(P)A,$(P)B", bpm="mask in=daq.ai"))
    ioc.put("bpm:use1", 0)
    ioc.wait_for_output(f"element 1 of bpm:use ({ioc.prefix}B) is 0, and was 1")


def test_a_list_replaces_an_earlier_file(rtloop_ioc, tmp_path):
    script = script_of(f"inputs=1 ai.names={tmp_path}/gone.csv ai.names.columns=name")
    ioc = rtloop_ioc(script.replace(LOAD, 'loopSet("fb", "daq", "ai.names=$(P)X")\n' + LOAD))
    assert ioc.names("daq:ai") == [f"{ioc.prefix}X"]


def test_a_name_that_is_taken_keeps_the_loop_from_starting(rtloop_ioc, tmp_path):
    (tmp_path / "own.db").write_text('record(ai, "$(P)OWN") {}')
    own = f'dbLoadRecords("{tmp_path}/own.db", "P=$(P)")\n'
    ioc = rtloop_ioc(own + script_of("ai0.names=$(P)OWN"), check=False)
    ioc.wait_for("State", "Invalid")
    assert f"there is a record {ioc.prefix}OWN already" in ioc.get("Fault")


def test_units_follow_the_wiring(rtloop_ioc):
    ioc = rtloop_ioc(
        script_of(
            "inputs=3 outputs=3 ai.unit=mm ai2.unit=K ao[0:1]=off.out ao2=wave.out ao.unit=A ao2.unit=kV",
            golden="const value=[0 0]",
            offset="sum in=daq.ai[0:1],golden.out weights=[1 -1]",
            scaled="sum in=daq.ai0 weights=[1000]",
            mixed="sum in=daq.ai0,daq.ai2",
            both="pack in=daq.ai2,daq.ai0",
            orbit="stats in=offset.out",
            ctl="pid in=offset.out kp=[0] max=1",
            slow="limit in=ctl.out",
            off="switchoff in=slow.out",
            load="stats in=ctl.out",
            wave="generator amplitude=0",
            um="gain in=daq.ai0 gain=1000 out.unit=um",
            guard="interlock in=um.out high=1e9",
            plain="gain in=daq.ai0",
            chosen="pick in=daq.ai index=2",
        )
    )
    units = {
        "mm": "golden:value golden:out offset:out1 offset:out:Max orbit:rms ctl:setpoint_RBV ctl:error0:Rms both:out1",
        "A": "ctl:out ctl:integral1 ctl:ff ctl:max slow:out off:out load:max",
        "kV": "wave:out wave:amplitude",
        "um": "um:offset guard:high",
        "K": "both:out0",
        "A/mm": "ctl:kp ctl:kp1_RBV",
        "A/mm/s": "ctl:ki",
        "A s/mm": "ctl:kd",
        "A/s": "slow:slew",
        "um/mm": "um:gain",
        "": "scaled:out mixed:out both:out plain:out plain:gain chosen:out daq:ai ctl:saturated off:use0",
    }
    wanted = {f"{name}.EGU": unit for unit, names in units.items() for name in names.split()}
    assert fields(ioc, wanted) == wanted


def test_fields_and_tags_reach_the_records_that_they_suit(rtloop_ioc):
    daq = "ai.HIGH=[1 2 3 4] ai1.LOLO=-2.5 ai.HSV=MAJOR ai.MDEL=0.1 ai.ADEL=0.2 ai.HYST=0.3 ai.PREC=2 ai.HOPR=9"
    texts = "ai.DESC='50%, $x {a}' ai2.DESC=Third ai[0:1].info.Archive:Rate='monitor, 1 s'"
    ctl = "pid in=daq.ai0 kp.DRVH=2 kp.HIGH=1 kp.DESC=Gain kp.info.Archive:Rate=slow mode.DESC=Auto"
    ioc = rtloop_ioc(script_of(f"{daq} {texts}", ctl=ctl, d="delay in=daq.ai0 maxCycles=9 cycles.DRVL=1 cycles.HIHI=7"))
    wanted = {
        **{"daq:ai3.HIGH": 4, "daq:ai3.HSV": MAJOR, "daq:ai3:Max.HIGH": 4, "daq:ai3:Min.HSV": NO_ALARM},
        **{"daq:ai1.LOLO": -2.5, "daq:ai1:Min.LLSV": MAJOR, "daq:ai0.LLSV": NO_ALARM, "daq:ai1:Rms.HSV": NO_ALARM},
        **{"daq:ai0.MDEL": 0.1, "daq:ai0.ADEL": 0.2, "daq:ai0.HYST": 0.3, "daq:ai.PREC": 2, "daq:ai0:Rms.HOPR": 9},
        **{"daq:ai.DESC": "50%, $x {a}", "daq:ai0.DESC": "50%, $x {a}", "daq:ai2.DESC": "Third"},
        **{"ctl:kp.DRVH": 2, "ctl:kp.DRVL": -math.inf, "ctl:kp.HSV": NO_ALARM, "ctl:kp_RBV.HSV": MINOR},
        **{"ctl:kp.DESC": "Gain", "ctl:kp_RBV.DESC": "Gain", "ctl:mode.DESC": "Auto"},
        **{"d:cycles.DRVL": 1, "d:cycles.DRVH": 2**31 - 1, "d:cycles_RBV.HIHI": 7},
    }
    assert fields(ioc, wanted) == wanted
    dump = ioc.command("dbDumpRecord").split("record(")
    tagged = {text.split('"')[1].removeprefix(ioc.prefix): text for text in dump if "Archive:Rate" in text}
    assert set(tagged) == {"daq:ai0", "daq:ai1", "ctl:kp", "ctl:kp_RBV"} and '"monitor, 1 s"' in tagged["daq:ai1"]


def test_a_vector_has_the_worst_alarm_of_its_elements(rtloop_ioc):
    limits = "out.HIGH=[1 10] out.HIHI=20 out1.LOW=-5"
    ioc = rtloop_ioc(script_of("", k=f"const value=[0 0] {limits}", g="gain in=k.out gain=[1] gain.HIHI=3"))
    for value, severity in [
        ([0, 5], NO_ALARM),
        ([5, 0], MINOR),
        ([-9, 0], NO_ALARM),
        ([0, -9], MINOR),
        ([0, 20], MAJOR),
    ]:
        ioc.put("k:value", value)
        for name in ("k:out", "k:out:Min" if min(value) < 0 else "k:out:Max"):
            ioc.wait_for(name, lambda now, value=value: list(now) == value)
            assert ioc.severity(name) == severity
        assert max(ioc.severity("k:out0"), ioc.severity("k:out1")) == severity
    assert ioc.severity("g:gain_RBV") == NO_ALARM
    ioc.put("g:gain1", 4)
    assert [ioc.severity(f"g:gain{part}_RBV") for part in ("", 0, 1)] == [MAJOR, NO_ALARM, MAJOR]


def test_no_write_gets_past_a_drive_limit(rtloop_ioc):
    ioc = rtloop_ioc(script_of("", g="gain in=[1 1] gain=[1] gain.DRVH=[2 3] offset.DRVL=-1"))
    for name, value, used in [("g:gain1", 9, 3), ("g:gain0", -9, -9), ("g:offset", -9, -1), ("g:offset", 9, 9)]:
        ioc.put(name, value)
        assert ioc.get(f"{name}_RBV") == used
    ioc.put("g:gain0.DRVH", 100)
    for name, value in [("g:gain", [2, 4]), ("g:gain0", 50)]:
        with pytest.raises(RefusedError, match="above its drive limit"):
            ioc.put(name, value)
    assert list(ioc.get("g:gain_RBV")) == [-9, 3]
