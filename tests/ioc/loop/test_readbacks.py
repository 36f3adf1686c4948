"""No client overwrites a readback, of any template."""

import re
import subprocess

import numpy as np

from rtloop.client import MINOR, NO_ALARM
from support import build

SCRIPT = """
    loopCreate fb "rate=100Hz timeout=60s"
    loopAddIo fb daq sim "inputs=2 ao0=ctl.out ao0.min=-5 ao0.max=5"
    loopAddBlock fb ctl pid "in=daq.ai0 kp=0.5"
    loopAddBlock fb law calc "expr=A a=1"
    loopAddBlock fb fir fir "in=1 taps=[1,2]"
    loopAddBlock fb cap capture "signals=daq.ai0 samples=10 pre=2"
    loopLoadRecords fb $(P)
    samplerCreate lat trace=off
    samplerLoadRecords lat $(P)lat:
    mcoreQueueCreate fast 10
    dbLoadRecords $(TOP)/db/mcoreQueue.template "P=$(P)queue:,QUEUE=fast,SCAN=Passive"
"""
FALSE = 13


def records(ioc, kind):
    return re.findall(rf"^(?:epics> )*{ioc.prefix}(\S+)$", ioc.command(f"dbl {kind}"), re.MULTILINE)


def test_a_put_to_any_readback_fails_and_leaves_it(rtloop_ioc):
    ioc = rtloop_ioc(SCRIPT)
    numbers = [name for kind in ("ai", "bi", "mbbi", "longin", "int64in", "waveform") for name in records(ioc, kind)]
    numbers.remove("fir:taps")
    texts, arrays = records(ioc, "lsi"), records(ioc, "waveform")
    assert len(numbers) > 150 and len(texts) > 10
    ioc.connect([*numbers, *(f"{name}.VAL$" for name in texts)])
    false = {name: 1 - ioc.get(name) for name in records(ioc, "bi")}

    for client, name in [(["caput", "-c"], "State"), (["pvput"], "ctl:kp_RBV"), (["caput", "-c"], "daq:ai")]:
        command = [build.BASE_BIN / client[0], *client[1:], ioc.prefix + name, "3"]
        result = subprocess.run(command, env=ioc.environment, capture_output=True, text=True, check=False)
        assert re.search("fail|error", result.stdout + result.stderr, re.IGNORECASE), name

    for name in numbers:
        # A count may pass through any whole number, but is never negative.
        value = false.get(name, FALSE if name.endswith(("State", "Cause", "Guardian", "_RBV")) else -FALSE)
        ioc.put(name, [str(value)] if name.endswith("Labels") else [value] if name in arrays else value, check=False)
        assert not {value, str(value)} & set(np.atleast_1d(ioc.get(name)).tolist()), name
    for name in texts:
        ioc.put(f"{name}.VAL$", b"all is well", check=False)
        assert ioc.text(name) != "all is well", name
    assert (list(ioc.get("fir:taps_RBV")), ioc.text("law:expr_RBV")) == ([1, 2], "A")

    assert (ioc.label("State"), ioc.get("ctl:kp_RBV")) == ("Disabled", 0.5)


def test_a_link_cannot_either_but_alarm_limits_and_other_records_can_be_written(rtloop_ioc, tmp_path):
    (tmp_path / "own.db").write_text("""
        record(ao, "$(P)forger") { field(OUT, "$(P)ctl:kp_RBV") }
        record(ai, "$(P)soft") {}
        record(waveform, "$(P)softs") { field(FTVL, "DOUBLE") field(NELM, "4") }
        """)
    ioc = rtloop_ioc(f"{SCRIPT}dbLoadRecords {tmp_path}/own.db P=$(P)")
    ioc.put("forger", FALSE)
    assert (ioc.get("ctl:kp_RBV"), ioc.label("forger.STAT")) == (0.5, "LINK")

    ioc.put("ctl:kp_RBV.HIGH", 0.7)
    ioc.put("ctl:kp_RBV.HSV", MINOR)
    ioc.put("ctl:kp", 0.8)
    assert ioc.severity("ctl:kp_RBV") == MINOR
    ioc.put("soft", 4)
    ioc.put("softs", [1, 2, 3])
    assert (ioc.get("soft"), ioc.severity("soft"), list(ioc.get("softs"))) == (4, NO_ALARM, [1, 2, 3])
