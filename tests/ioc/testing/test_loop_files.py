"""rtloop_ioc with a loop file, and with stand-ins for its devices."""

import control
import pytest

from rtloop import Plant
from rtloop.errors import UserError
from rtloop.testing import IocError
from support import build

HEAD = 'version: 1, name: "fb", prefix: "$(P)", rate: "200Hz", realtime: "off", timeout: "10min", enable: true'
ON_A_BOARD = f"""{{ {HEAD}, trigger: "daq",
  devices: {{
    daq: {{type: "daqmx", device: "Dev1", aiChannels: "4-6", aoChannels: [1], clock: "PFI0", "ai.range": 5,
           ao0: "law.out", "ao0.max": 3, "ao0.scale": 2, "ai0.scale": 10}},
    pins: {{type: "gpio", chip: "any", diLines: [0]}},
  }},
  blocks: {{law: {{type: "matrix", in: 1, file: "law.csv"}}}},
}}"""


@pytest.fixture
def file(tmp_path):
    (folder := tmp_path / 'o\'brien, "loops"').mkdir()
    (folder / "law.csv").write_text("4\n")
    return folder / "fb.json5"


def test_macros_reach_it_and_the_first_read_has_a_value(rtloop_ioc, file):
    file.write_text(f'{{ {HEAD}, blocks: {{law: {{type: "calc", a: "$(gain)", expr: "$(LAW)"}}}} }}')
    ioc = rtloop_ioc(file, P="X:", LAW="MAX(A, 2) * 3", macros={"gain": 2.5})
    assert (ioc.prefix, ioc.get("law:out")) == ("X:", 7.5)
    with pytest.raises(IocError, match=r"fb\.json5:1: .*gain"):
        rtloop_ioc(file, LAW="A")
    with pytest.raises(IocError, match='Did you mean "gain"'):
        rtloop_ioc(file, LAW="A", GAIN=1)


def test_a_stand_in_keeps_the_wiring_scales_limits_and_tables(rtloop_ioc, file):
    file.write_text(text := ON_A_BOARD.replace("pins:", "//"))
    ioc = rtloop_ioc(file, stand_ins={"daq": {"disturbance": 0.25}})
    # The law's 4 is limited to 3, which is 1.5 V.
    ioc.wait_for("daq:ai", [(1.5 + 0.25) * 10, 0.25, 0.25])
    assert (file.read_text(), len(list(file.parent.iterdir()))) == (text, 2)


def test_a_stand_in_keeps_names_and_alarm_limits(rtloop_ioc, file):
    (file.parent / "names.csv").write_text("name,high\nA,1\nB,2\nC,3\n")
    settings = '"ai.names": "names.csv", "ai.HIGH.file": "names.csv", "ai.HIGH.columns": "high", "ao0.max"'
    file.write_text(ON_A_BOARD.replace("pins:", "//").replace('"ao0.max"', settings))
    ioc = rtloop_ioc(file, stand_ins={"daq": {}})
    assert (ioc.names("daq:ai"), ioc.get("daq:ai1.HIGH")) == (["A", "B", "C"], 2)


@pytest.mark.parametrize(("options", "driven"), [({}, 1), ({"ao0.max": 2}, 2)])
def test_a_stand_in_keeps_what_table_files_give_its_channels(rtloop_ioc, file, options, driven):
    file.with_name("limits.csv").write_text("max,safe\n1,0.5\n")
    keys = [f'"ao0.{key}.file": "limits.csv", "ao0.{key}.columns": "{key}"' for key in ("max", "safe")]
    file.write_text(ON_A_BOARD.replace("pins:", "//").replace('"ao0.max": 3', ", ".join(keys)))
    ioc = rtloop_ioc(file, stand_ins={"daq": options})
    ioc.wait_for("daq:ao0", driven)
    ioc.put("Enable", 0)
    ioc.wait_for("daq:ao0", 0.5)


@pytest.mark.parametrize(("name", "message"), [("dac", 'Did you mean "daq"'), ("pins", "only stand in for analog")])
def test_a_stand_in_that_cannot_be_starts_nothing(rtloop_ioc, file, name, message):
    file.write_text(ON_A_BOARD)
    with pytest.raises(UserError, match=message):
        rtloop_ioc(file, stand_ins={name: {}})
    with pytest.raises(UserError, match="needs a loop file"):
        rtloop_ioc("loopLoad fb.json5", stand_ins={"daq": {}})


LAG = control.tf(100, [1, 200])


@pytest.mark.parametrize(
    ("stand_in", "volts"),
    [
        (LAG, [0.75, 0, 0]),
        ({"plant": control.tf(2, 1, True), "disturbance": 1}, [4, 1, 1]),
        ([Plant(LAG, read_by="daq.ai2"), control.ss(-300, 300, [[1], [-2]], [[0], [1]])], [1.5, -1.5, 0.75]),
    ],
)
def test_a_stand_in_takes_the_plants_of_simulate(rtloop_ioc, file, stand_in, volts):
    file.write_text(ON_A_BOARD.replace("pins:", "//").replace('"ai0.scale": 10', ""))
    # The output is 1.5 V.
    rtloop_ioc(file, stand_ins={"daq": stand_in}).wait_for("daq:ai", pytest.approx(volts, abs=1e-6))


@pytest.mark.parametrize(
    ("stand_in", "message"),
    [
        (lambda *_: 0, "is a linear system"),
        (Plant(LAG, raw=False), "in raw units"),
        (Plant(control.ss(LAG), x0=1), "at rest"),
        (LAG.sample(1e-3), "its period is 1 ms"),
        (control.ss([], [], [], [[1, 1]]), "needs 2 of the 1 channels of daq.ao"),
        ([LAG, LAG], "two plants give daq.ai0"),
        ([LAG, Plant(LAG.sample(5e-3), read_by="daq.ai1")], "all continuous"),
        ({"plant": "lowpas"}, 'Did you mean "lowpass"'),
    ],
)
def test_a_stand_ins_mistake_is_not_blamed_on_the_file(rtloop_ioc, file, stand_in, message):
    file.write_text(ON_A_BOARD.replace("pins:", "//"))
    with pytest.raises(UserError, match=f"^stand_ins: daq: .*{message}"):
        rtloop_ioc(file, stand_ins={"daq": stand_in})


def test_a_files_mistake_is_told_at_its_own_line(rtloop_ioc, file):
    capture = 'blocks: {cap: {type: "capture", signals: ["law.oot"]}, '
    file.write_text(ON_A_BOARD.replace("pins:", "//").replace("blocks: {", capture))
    with pytest.raises(UserError, match=r"fb\.json5:7: .*oot"):
        rtloop_ioc(file, stand_ins={"daq": {}})


def test_what_only_the_ioc_finds_names_the_users_file(rtloop_ioc, file):
    file.write_text(ON_A_BOARD.replace('chip: "any"', f'chip: "{file.parent.parent}/absent"'))
    with pytest.raises(IocError) as raised:
        rtloop_ioc(file, stand_ins={"daq": {}})
    assert "pins" in str(raised.value) and "fb.json5:1:" not in str(raised.value)


def test_a_preamble_needs_no_last_newline(rtloop_ioc, file):
    file.write_text(f"{{ {HEAD}, mistake: 1 }}")
    preamble = 'dbLoadDatabase("$(TOP)/dbd/loopIoc.dbd")\nloopIoc_registerRecordDeviceDriver(pdbbase)\n# no newline'
    ioc = rtloop_ioc(file, preamble=preamble, check=False, wait=False)
    ioc.wait_for_output("mistake")
    assert "on error break" in ioc.output.splitlines()


@pytest.mark.parametrize("stand_ins", [{}, {"daq": LAG}])
def test_a_sites_block_runs_in_the_stock_ioc(rtloop_ioc, file, stand_ins):
    blocks = 'blocks: {own: {type: "cOpaque", in: 2}}'
    file.write_text(f'{{ {HEAD}, devices: {{daq: {{type: "sim"}}}}, {blocks} }}')
    library = build.built("offline/blocks", "libsiteNodes.so")
    rtloop_ioc(file, libraries=[library], stand_ins=stand_ins).wait_for("own:out", 2)


def test_a_missing_library_is_named(rtloop_ioc, file):
    file.write_text(f'{{ {HEAD}, blocks: {{own: {{type: "piezo"}}}} }}')
    with pytest.raises(IocError, match=r"no block type .*--library.*load_library.*libraries="):
        rtloop_ioc(file)
    with pytest.raises(UserError, match=r"no library .*absent\.so"):
        rtloop_ioc(file, libraries=["absent.so"])
    (script := file.with_name("st.cmd")).write_text("iocInit\n")
    with pytest.raises(UserError, match="can call dlload itself"):
        rtloop_ioc(script, libraries=[build.built("offline/blocks", "libsiteNodes.so")])


@pytest.mark.parametrize(
    ("stand_in", "x"), [({}, [30, 127, 0, 0]), (Plant(LAG, driven_by="net.y1", read_by="net.x3"), [0, 0, 0, 63.5])]
)
def test_a_stand_in_keeps_the_fields_of_layouts(rtloop_ioc, file, stand_in, x):
    file.write_text(f"""{{ {HEAD}, trigger: "net",
      devices: {{net: {{type: "udp", listen: "192.0.2.1:5000", from: ["192.0.2.7", "192.0.2.8"], to: "192.0.2.7:5001",
                       rx: "n:u32=counter x:f32[2]", "x0.scale": 10, tx: "y:i8[2]", y0: 3, y1: "big.out"}}}},
      blocks: {{big: {{type: "calc", a: "net.stale", b: "net.unreachable", expr: "A || B ? 0 : 1000"}}}},
    }}""")
    rtloop_ioc(file, stand_ins={"net": stand_in}).wait_for("net:x", pytest.approx(x, abs=1e-6))
