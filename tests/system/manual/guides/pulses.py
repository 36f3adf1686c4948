"""Pages on pulsed machines and captures."""

import re
import shutil
import signal

import h5py
import pytest

from rtloop import Loop
from rtloop.testing import wait_until
from support import build
from system.manual.guide import DEMO_NODES, DEMO_RECORDS, LOOP, guide
from system.promises.writers import FOLDER as SAMPLES


@guide("sequence.md")
def sequences(reader):
    (reader.shell.folder / "coil.json5").write_text(reader.take("// coil.json5"))
    (reader.shell.folder / "long.json5").write_text(reader.take("// long.json5"))
    loop = Loop.load(reader.shell.folder / "coil.json5")
    loop.load_schedule(reader.shell.folder / "long.json5")
    assert loop["seq.Pulse.after"] == 1
    reader.run_python(reader.take("import rtloop"))
    laws = Loop.from_text(reader.take("// laws.json5"), P="X:")
    laws.enable()
    laws.simulate("10ms")
    laws.press("seq.fire")
    assert laws.simulate("0.4s")["daq.ai0"][-1] == pytest.approx(3, abs=0.01)


@guide("run-a-pulsed-machine.md")
def pulsed_machine(reader):
    assert reader.take("version: 1") == (build.TOP / "examples/coil/coil.json5").read_text()


@guide("capture-signals.md")
def capture(reader):
    guard = 'loopAddBlock("fb", "guard", "interlock", "in=daq.ai0 high=3 when=enabled")\n'
    loop = LOOP.format("fb").replace("1kHz", "5kHz")
    ioc = reader.start(loop + DEMO_NODES + guard + reader.take('"capture"') + DEMO_RECORDS)

    def trigger(_):
        ioc.wait_for("DEMO:cap:State", "Armed")
        ioc.put("DEMO:cap:Trigger", 1)

    def trip_and_interrupt(process):
        ioc.put("DEMO:ctl:setpoint", 4)
        wait_until(lambda: list(reader.shell.folder.glob("trip-*.h5")), "the post-mortem")
        ioc.wait_for("DEMO:cap:Unread", 0)
        process.send_signal(signal.SIGINT)

    reader.shell.meanwhile = {"--arm": trigger, "--follow": trip_and_interrupt}
    reader.replacements["--stream 30s"] = "--stream 0.1s"


@guide("record-shots.md")
def shots(reader):
    device = DEMO_NODES.partition("loopAddBlock")[0]
    ioc = reader.start(LOOP.format("fb") + device + reader.take('"capture"') + DEMO_RECORDS)

    def pulse_and_interrupt(process):
        ioc.put("DEMO:seq:fire", 1)
        wait_until(lambda: list(reader.shell.folder.glob("shot-*.h5")), "the shot")
        process.send_signal(signal.SIGINT)

    reader.shell.meanwhile = {"--follow": pulse_and_interrupt}
    reader.read_on(until="rtloop.Client")
    exec(reader.take("rtloop.Client"), names := {})
    assert names["shot"].description.number == 1


@guide("replay-a-capture.md")
def replay(reader):
    reader.replacements |= {"file=": f"file={reader.shell.folder}/", "10kHz": "2kHz"}
    script = reader.take('"replay"')
    blocks = "".join(re.findall("loopAddBlock.*\n", script)).replace("samples=5000", "samples=100")
    device = 'loopCreate("fb", "rate=2kHz enable=1")\nloopAddIo("fb", "daq", "sim", "noise=1mV ao0=ctl.out")\n'
    reader.start(device + blocks + DEMO_RECORDS)
    reader.type("rtloop capture DEMO: --trigger -o trip.h5")
    reader.type(reader.take("--from"))
    ioc = reader.start(script)
    ioc.wait_for("REPLAY:daq:Done", 1)
    assert ioc.get("REPLAY:daq:Differences") == 0


@guide("capture-files.md")
def capture_files(reader):
    shutil.copy(SAMPLES / "capture-1.h5", "trip.h5")
    lengths = []
    exec(reader.take("h5py"), {"h5py": h5py, "plot": lambda *axes: lengths.extend(map(len, axes))})
    assert lengths == [50, 50]
