"""Pages on control laws and simulated plants."""

import re
import shutil
import subprocess
import sys

import pytest

from rtloop import check
from rtloop.client import MAJOR, NO_ALARM
from support import build, fmu
from system.manual import pages
from system.manual.guide import DEMO_RECORDS, LOOP, guide


@guide("tune-a-feedback.md")
def tune_a_feedback(reader):
    reader.read_on(until="loopAddBlock")
    reader.ioc.wait_for("RES:ctl:ki_RBV", 120)
    reader.type("\n".join(span for span in pages.spans(reader.page) if re.match("ca.* RES:", span)))
    reader.ioc.put("RES:ctl:setpoint", 2)
    reader.ioc.wait_for_text("RES:Fault", "guard")

    def start_law(blocks, output):
        plant = f'loopAddIo("fb", "daq", "sim", "plant=lowpass ao0={output}.out ao0.min=-5 ao0.max=5")\n'
        return reader.start(LOOP.format("fb") + plant + blocks + DEMO_RECORDS)

    def wait_near(name, value):
        reader.ioc.wait_for(f"DEMO:{name}", pytest.approx(value, abs=1e-3))

    start_law(reader.take("ff=model.out"), "ctl")
    reader.read_on(until="loopAddBlock")
    wait_near("daq:ai0", 3)
    wait_near("ctl:integral", 0.3)

    field = 'loopAddBlock("fb", "field", "lowpass", "in=daq.ai0 frequency=20Hz")\n'
    ioc = start_law(field + reader.take('"outer"'), "inner")
    wait_near("field:out", 2)
    ioc.put("DEMO:outer:setpoint", 9)
    ioc.wait_for("DEMO:outer:saturated", 1)
    reader.read_on(until="loopAddBlock")
    wait_near("outer:out", 1)

    start_law(reader.take('"switch"'), "choice")
    wait_near("firm:out", 1)
    reader.read_on(until="ki=table.out")
    reader.ioc.put("DEMO:firm:setpoint", 2)
    wait_near("gentle:out", 2)

    start_law(reader.take("ki=table.out"), "ctl")
    wait_near("table:out", 150)

    reader.start_example("iocOrbit")
    reader.read_on(until='"send"')
    sender = LOOP.format("fast") + 'loopAddBlock("fast", "mean", "const", "value=3")\n'
    ioc = reader.start(sender + LOOP.format("slow") + reader.take('"send"') + 'loopLoadRecords("slow", "SLOW:")')
    ioc.wait_for("SLOW:rx:out", 3)


@guide("name-channels-and-set-alarms.md")
def names(reader):
    (file := reader.shell.folder / "beam.json5").write_text(
        reader.take("// beam.json5").replace('"1kHz"', '"1kHz", timeout: "10min"')
    )
    assert check(file) == []
    ioc = reader.start(f"loopLoad {file}\n")
    ioc.wait_for_severity("TL:BPM2:X", MAJOR)
    reader.read_on()
    ioc.wait_for_severity("TL:BPM2:X", NO_ALARM)
    ioc.wait_for("TL:COR2:I", pytest.approx(2.5, abs=0.01))


@guide("mask-sensors-and-actuators.md")
def masks(reader):
    for table in ("response.csv", "inverse.csv"):
        shutil.copy(build.TOP / "iocBoot/iocOrbit" / table, reader.shell.folder)
    (reader.shell.folder / "ring.json5").write_text(
        reader.take("// ring.json5").replace('"1kHz"', '"1kHz", timeout: "10min"')
    )
    assert check(reader.shell.folder / "ring.json5") == []
    ioc = reader.start(f"cd {reader.shell.folder}\nloopLoad ring.json5\n")
    reader.read_on()
    ioc.wait_for("RING:bpm:used", lambda used: list(used) == [1, 1, 1, 0, 1, 1, 1, 1])
    assert (ioc.label("RING:State"), list(ioc.get("RING:corr:use_RBV"))) == ("Running", [1, 0, 1, 1])


@guide("logic.md")
def logic(reader):
    devices = 'loopAddIo("fb", "daq", "sim", "ao0=3 ao1=4")\nloopAddIo("fb", "adc", "sim", "inputs=140")\n'
    ioc = reader.start(LOOP.format("fb") + devices + reader.take("steady") + reader.take("mains") + DEMO_RECORDS)
    ioc.wait_for("DEMO:steady:out", 1)
    ioc.wait_for("DEMO:before:out", 3)


@guide("simulate-a-plant.md")
def plants(reader):
    reader.replacements["rate=1kHz"] = "rate=1kHz timeout=10min"
    ioc = reader.start(reader.take("response="))
    reader.read_on(until="plant=continuous")
    ioc.wait_for("DEMO:ring:ao", lambda drives: list(drives) == pytest.approx([0.4, -0.8]))
    reader.start(reader.take("plant=continuous")).wait_for(
        "DEMO:daq:ai0", lambda position: position == pytest.approx(0.01)
    )


@guide("table-files.md")
def table_files(reader):
    (table := reader.shell.folder / "table.csv").write_text(reader.take("rtloop-table"))
    matrix = f'loopAddBlock("fb", "m", "matrix", "in=[1 0 0] file={table}")\n'
    reader.start(LOOP.format("fb") + matrix + DEMO_RECORDS).wait_for("DEMO:m:out1", 0.12)

    ioc = reader.start_example("iocOrbit")
    before = ioc.get("ORBIT:inverse:matrix_RBV")
    given = f"import epics, numpy\nresponse = 2 * numpy.linalg.pinv(numpy.reshape({before.tolist()}, (4, 8)))\n"
    subprocess.run([sys.executable, "-c", given + reader.take("epics.caput")], check=True, timeout=60)
    ioc.wait_for("ORBIT:inverse:matrix_RBV", lambda matrix: matrix == pytest.approx(before / 2))


@guide("import-an-fmu.md")
def import_an_fmu(reader):
    """`make check-fmu` has the real exports. These stand in for them."""
    folder = reader.shell.folder
    fmu.zipped(folder / "Regulator.fmu")
    magnet = [("v", 1, "input", 0), ("i", 3, "output", None), ("R", 7, "fixed", 1)]
    fmu.zipped(folder / "Magnet.fmu", 2, [fmu.variable(*each[:3], start=each[3]) for each in magnet])
    (folder / "fb.json5").write_text(reader.take("// fb.json5"))
    reader.read_on(until="loopLoad")
    ioc = reader.start(f"cd {folder}\n" + reader.take("loopLoad"))
    reader.read_on(until="import rtloop")
    ioc.wait_for("FB:daq:ai0", pytest.approx(2, abs=1e-3))
    reader.run_python(reader.take("import rtloop"))


@guide("records-as-control-law.md")
def control_law(reader):
    reader.read_on(until="loopAddIo")
    reader.ioc.wait_for("CHAIN:daq:ai0", pytest.approx(2, abs=1e-3))
    (database := reader.shell.folder / "law.db").write_text(reader.take("record("))
    loop = LOOP.format("fb").replace("1kHz", "20Hz") + reader.take("loopAddIo") + "loopSet fb daq disturbance=3\n"
    for queue in ("", reader.take("mcoreQueueCreate")):
        ioc = reader.start(loop + queue + DEMO_RECORDS + f'dbLoadRecords("{database}", "P=DEMO:")')
        ioc.wait_for("DEMO:law:out", lambda result: result < 0)
    ioc.wait_for("DEMO:law:Latency:Count", lambda count: count > 0)
