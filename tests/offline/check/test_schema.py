"""The JSON Schema, with a validator and a JSON5 reader that are not rtloop's."""

import json
from importlib import resources

import json5
import jsonschema
import pytest

import rtloop
from support import build
from support.command import rtloop as command
from support.lint import project_files
from support.loop_files import loop_of, loops_of_script, written

SHIPPED = (resources.files("rtloop") / "loop.schema.json").read_text()
SCHEMA = json.loads(SHIPPED)
VALIDATOR = jsonschema.Draft7Validator(SCHEMA)


def complaints(loop):
    return [f"{error.json_path}: {error.message[:200]}" for error in VALIDATOR.iter_errors(loop)]


def with_key(node, key, value):
    loop = loop_of(
        "rate=1kHz",
        {"daq": "sim ao0=ctl.out"},
        ctl="pid in=daq.ai0",
        total="sum in=ctl.out,daq.ai1",
        m="matrix in=daq.ai[0:1] matrix=[1 2]",
        p="pick in=daq.ai index=0",
    )
    (loop["devices"] | loop["blocks"] | {"": loop})[node][key] = value
    return loop


def test_the_shipped_schema_is_current_and_valid():
    assert command("schema").stdout == SHIPPED, "run `make reference`"
    jsonschema.Draft7Validator.check_schema(SCHEMA)


def test_it_has_help_choices_and_defaults():
    pid, sim = (SCHEMA["definitions"][name]["properties"] for name in ("block.pid", "device.sim"))
    assert pid["kp"]["description"].startswith("Proportional gain")
    assert {"enum": ["auto", "manual"]} in pid["mode"]["anyOf"]
    assert [pid["mode"]["default"], pid["fade"]["default"], sim["inputs"]["default"]] == ["auto", "100 ms", 4]
    assert "default" not in pid["derivativeFrequency"]


def test_every_default_is_accepted():
    for name, definition in {"loop": SCHEMA, **SCHEMA["definitions"]}.items():
        for key, option in definition.get("properties", {}).items():
            if option is not True and "default" in option:
                assert VALIDATOR.evolve(schema=option).is_valid(option["default"]), (name, key)


def test_what_is_shipped_and_what_is_saved_passes(tmp_path):
    files = [build.TOP / path for path in project_files() if path.suffix == ".json5" and "schedule" not in path.name]
    loops = [json5.loads(file.read_text()) for file in files]
    for script in (build.TOP / "iocBoot").glob("*/*.cmd"):
        for loop in loops_of_script(script) if "loopCreate" in script.read_text() else []:
            loops.append(loop)
            if script.stem != "replay":
                saved = tmp_path / f"saved{len(loops)}.json5"
                rtloop.Loop.load(written(loop, tmp_path / "fb.json5")).save(saved)
                loops.append(json5.loads(saved.read_text()))
    assert files and len(loops) > 25
    assert [complaint for loop in loops for complaint in complaints(loop)] == []


@pytest.mark.parametrize(
    ("node", "key", "good", "bad"),
    [
        ("", "rate", [100, "10kHz", "10 kHz", "$(R)"], [0, "fast", [1], None]),
        ("", "cpu", [1, "last", "1"], [1.5, -1, "first"]),
        ("", "timeout", ["50ms", "1 s", "${T}s"], [5, "5"]),
        ("", "enable", [True, 1, "yes"], [2, "maybe"]),
        ("", "version", [1], [2]),
        ("", "$schema", ["loop.schema.json"], []),
        ("", "rat", [], [1]),
        ("ctl", "kp", [0.5, "-1e3", "$(KP=1)", [1]], ["fast", ["fast"], {"a": 1}, None, "1,5"]),
        ("ctl", "ki", ["daq.ai1", "daq.ai[1]"], [["daq.ai1", 1]]),
        ("ctl", "goToManual", ["daq.ai1"], [1, "1", "daq", ["daq.ai0", "daq.ai1"]]),
        ("ctl", "kpp", [], [1]),
        ("ctl", "mode", ["manual", "$(M)"], ["manuel", 1]),
        ("ctl", "setpoint", [1, [1], "daq.ai1", "daq.ai[1]", "[2]", "daq.$(S)"], ["daq", {}, None]),
        ("ctl", "type", ["$(T)"], ["pdi", "sim", 1]),
        ("ctl", "$(KEY)", [1], []),
        ("ctl", "publish", ["none"], ["some"]),
        ("ctl", "nowarn", ["unread", ["unread", "units"], "unread,units"], ["unraed", ["all"]]),
        ("daq", "inputs", [8, "8"], [1.5, 5000]),
        ("daq", "ao1", ["daq.ai0", 1, "1V"], ["nothing"]),
        ("daq", "ao[0:1].max", [5, "5V"], ["high"]),
        ("daq", "ao0.safe", [1, "hold"], ["keep"]),
        ("daq", "ao.safe", [[1, "hold"], ["hold", "hold"], "[1 2]"], [["keep", 1]]),
        ("daq", "ao[0:1].ramp", [[1, "2V/s"]], [[1, -1]]),
        ("daq", "ao.unit.file", [], ["units.csv"]),
        ("daq", "disturbance", [1, "1mV", [1, 2, 3, 4]], ["some"]),
        ("daq", "ao0.mxa", [], [5]),
        ("daq", "ai0.max", [], [5]),
        ("daq", "ai.names", [["A", "B", "C", "D"], "A,B,C,D"], [{"a": 1}]),
        ("daq", "ai[0:1].HIGH", [1, [1, 2], "$(H)"], ["high", ["high", 1]]),
        ("daq", "ai.HIHG", [], [1]),
        ("daq", "ai.info.Q:form", ["Hex"], [None]),
        ("ctl", "kp.DRVH", [1], ["most"]),
        ("ctl", "out.PREC", [3], [18, 1.5]),
        ("ctl", "out.unit", ["A"], [None]),
        ("total", "in", [["ctl.out", "daq.ai0"], "ctl.out, daq.ai0"], [[1], 1]),
        ("m", "matrix", [[[1, 2], [3, "$(K)"]], [1, 2], "[1 2; 3 4]"], [["a", "b"], "none"]),
        ("p", "index", [1, [1, 0], "0-2"], [-1, "first"]),
    ],
)
def test_it_agrees_with_the_reader(tmp_path, node, key, good, bad):
    for value, is_good in [*((each, True) for each in good), *((each, False) for each in bad)]:
        loop = with_key(node, key, value)
        errors = [each for each in rtloop.check(written(loop, tmp_path / "fb.json5")) if each.severity == "error"]
        assert (not complaints(loop), not errors) == (is_good, is_good), (value, complaints(loop), errors)


def test_a_required_key_may_come_from_a_file_or_a_macro():
    assert complaints(loop_of(a="gain")) and complaints(loop_of(a="lowpass in=1"))
    assert not complaints(loop_of(a="gain in.file=a.csv", b="lookup in=1 file=a.csv", c="lowpass in=1 $(KEY)=1"))


def test_it_replaces_only_a_schema(tmp_path):
    (file := tmp_path / "a.json").write_text("{}")
    assert command("schema", "-o", file).returncode == 2 and file.read_text() == "{}"
    file.write_text(SHIPPED[:500])
    assert command("schema", "-o", file).returncode == 0 and file.read_text() == SHIPPED
