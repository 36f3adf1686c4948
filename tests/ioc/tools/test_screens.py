"""The operator screens, checked against a running IOC without PyDM or Phoebus."""

import json
import re

import pytest

from support import build
from support.command import rtloop
from support.screenfiles import SUFFIXES, visit

SHIPPED = build.TOP / "op"
SCRIPT = """
    loopCreate fb "rate=100"
    loopAddIo fb daq sim "plant=lowpass ao0=ctl.out"
    loopAddBlock fb ctl pid "in=daq.ai0 setpoint=1 kp=0.5"
    loopAddBlock fb wide gain "in=daq.ai"
    loopAddBlock fb seq sequence "states=Idle,Busy Idle.when0.command=fire Idle.when0.go=Busy"
    loopSet fb seq "Busy.after=1s Busy.next=Idle"
    loopAddBlock fb cap capture "signals=daq.ai0,ctl.out"
    loopLoadRecords fb $(P)
    loopCreate other "rate=10"
    loopAddBlock other stranger gain "in=1"
    loopLoadRecords other $(P)other:
    samplerCreate lat "trace=off"
    samplerLoadRecords lat $(P)lat:
"""


def open_all(folder, kind, prefix):
    seen = {}
    for name, macros in [
        ("loop", {}),
        ("pid", {"N": "ctl"}),
        ("capture", {"N": "cap"}),
        ("sequence", {"N": "seq"}),
        ("sampler", {"P": f"{prefix}lat:"}),
    ]:
        visit(folder / kind / (name + SUFFIXES[kind]), {"P": prefix} | macros, seen)
    assert seen["files"] == {path.name for path in (folder / kind).iterdir()}, "a screen was not opened"
    return seen["pvs"]


def test_every_pv_on_every_screen_exists(rtloop_ioc, tmp_path):
    ioc = rtloop_ioc(SCRIPT)
    assert "ERROR" not in ioc.output
    dump = tmp_path / "records.db"
    ioc.command(f"dbDumpRecord > {dump}")
    refused = rtloop("screens", tmp_path / "own", "--dump", dump)
    assert (refused.returncode, refused.stderr.count("\n")) == (2, 1)
    assert f"{ioc.prefix}other:" in refused.stderr
    written = rtloop("screens", tmp_path / "own", "--dump", dump, "--prefix", ioc.prefix, "--json")
    assert len(json.loads(written.stdout)["files"]) == 2 * (6 + 6)

    def records(*kinds):
        return {name for kind in kinds for name in ioc.command(f"dbl {kind}").split() if name.startswith(ioc.prefix)}

    everything, texts = records(""), records("lsi", "lso")
    setters = records("ao", "bo", "mbbo", "longout", "lso")
    for folder in (SHIPPED, tmp_path / "own"):
        pvs = open_all(folder, "pydm", ioc.prefix)
        assert pvs == open_all(folder, "phoebus", ioc.prefix)
        assert len(pvs) > 200
        for pv, is_written in pvs:
            record = pv.removesuffix(".VAL$")
            assert record in (setters if is_written else everything)
            assert (record in texts) == pv.endswith(".VAL$"), pv

    shown = {pv.removesuffix(".VAL$") for pv, _ in pvs}
    assert {name for name in everything if re.match(rf"{ioc.prefix}(ctl:|wide:\w+$)", name)} <= shown
    assert {f"{ioc.prefix}cap:Data1", f"{ioc.prefix}daq:ai"} <= shown


def test_the_shipped_screens_are_up_to_date(tmp_path):
    assert rtloop("screens", tmp_path).returncode == 0

    def contents(folder):
        return {path.relative_to(folder): path.read_text() for path in folder.glob("*/*")}

    assert contents(SHIPPED) == contents(tmp_path), "run: rtloop screens --force op"


def test_an_edited_screen_is_kept(tmp_path):
    edited = tmp_path / "pydm/pid.ui"
    edited.parent.mkdir()
    edited.write_text("mine")
    assert "--force" in rtloop("screens", tmp_path).stderr
    assert [path.read_text() for path in tmp_path.glob("*/*")] == ["mine"]
    assert rtloop("screens", tmp_path, "--force", "--only", "pydm").returncode == 0
    assert "PyDMLineEdit" in edited.read_text()
    assert not (tmp_path / "phoebus").exists()


@pytest.mark.parametrize(
    ("content", "error"), [(None, "No such file"), ("A:x\nA:y\n", "dbDumpRecord"), ('record(ai,"x") {\n}', "no loop")]
)
def test_a_file_that_is_no_dump_of_a_loop(tmp_path, content, error):
    if content:
        (tmp_path / "records").write_text(content)
    result = rtloop("screens", tmp_path / "out", "--dump", tmp_path / "records")
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert error in result.stderr
