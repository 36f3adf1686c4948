"""Pages on devices and ticks."""

import re

import pytest

from rtloop.testing import wait_until
from support import standins, udp
from support.command import rtloop
from support.mapped import Memory, folder_in_memory
from system.manual.guide import DEMO_RECORDS, LOOP, PATIENT, guide, is_excerpt


def daqmx(reader):
    boards = standins.Daqmx(reader.shell.folder)
    boards.dev1.loopback = 1
    return boards


def comedi(reader):
    if not standins.has_comedi():
        pytest.skip("needs the build with WITH_COMEDI = YES")
    reader.replacements["/dev/comedi"] = f"{reader.shell.folder}/comedi"
    return [standins.Comedi(reader.shell.folder / f"comedi{number}") for number in (0, 1)]


@guide("daqmx.md")
def ni_board(reader):
    reader.replacements |= PATIENT
    boards = daqmx(reader)
    ioc = reader.start(reader.take('"NI:"'), environment=boards.environment)
    reader.read_on(until="loopCreate")
    ioc.wait_for("NI:State", "Running")
    reader.start(reader.take("clock=field") + DEMO_RECORDS, environment=boards.environment)
    reader.ioc.wait_for("DEMO:Cycles", lambda cycles: cycles > 0)


@guide("comedi.md")
def comedi_board(reader):
    reader.replacements |= PATIENT
    first, _ = comedi(reader)
    *script, records = reader.take('"COMEDI:"').splitlines(keepends=True)
    ioc = reader.start("".join(script) + reader.take('"more"') + records, environment=first.environment)
    reader.read_on()
    ioc.wait_for("COMEDI:Enable_RBV", 1)


@guide("gpio.md")
def gpio(reader):
    """The guest runs that script."""
    assert is_excerpt(reader.take("loopCreate").replace("cpu=last", "cpu=last timeout=1s"), "iocGpio/st.cmd")


@guide("mmap.md")
def mapped_memory(reader):
    """A file stands in for the card, and its counter for the interrupt."""
    assert is_excerpt(reader.take("LAG1"), "iocMmap/st.cmd")
    with folder_in_memory() as folder:
        card = Memory.create(folder / "card")
        card["u4", 0], card["i4", 0x10] = 0xADC40001, 20_000
        reader.replacements |= PATIENT | {"uio=0000:03:00.0 ack=_:u32@0x08=1": f"file={card.path} poll=1ms"}
        reader.replacements["rxSync=latched"] = "rxSync=latched maxAge=10min"
        script = reader.take('"FPGA:"').replace("loopLoadRecords", reader.take("on.ramp") + "\nloopLoadRecords")
        ioc = reader.start(script)
        card["u4", 4] = 1
        ioc.wait_for("FPGA:fpga:adc0", 2)

        def drive():
            card["u4", 4] += 1
            return (card["i4", 0x40], card["u4", 0x48]) == (-50_000, 1)

        ioc.put("FPGA:Enable", 1)
        wait_until(drive, "the DAC to reach its limit")
        ioc.put("FPGA:Enable", 0)
        # The bit is read first, so a DAC that is not yet down was not down when the bit fell.
        card.expect("u4", 0x48, 0)
        assert card["i4", 0x40] == 0
        ioc.close()


@guide("udp.md")
def exchange_packets(reader):
    with udp.Peer(listen := udp.free_address(), ">I2f", ">2d") as peer:
        script = reader.take("loopCreate").replace("127.0.0.1:5000", udp.text(listen))
        ioc = reader.start(script.replace("127.0.0.1:5001", udp.text(peer.address)).replace("=big", "=big startup=0s"))
        assert peer.ask(1, 3, 4) == (0, 0)
        ioc.wait_for("FB:net:Received", 1)


@guide("use-pvs-in-a-loop.md")
def use_pvs(reader):
    assert all(is_excerpt(reader.take(part), "iocPv/st.cmd") for part in ("loopAddIo", "loopSet"))


@guide("pv-device.md")
def pv_device(reader):
    devices, law = reader.take("ca:"), 'ctl: {type: "gain", in: "ca.x[0:79]"}'
    file = reader.shell.folder / "fb.json5"
    file.write_text(f'{{version: 1, name: "fb", rate: "10Hz", devices: {{{devices}}}, blocks: {{{law}}}}}')
    assert rtloop("check", file.name, "OPS=X:", cwd=file.parent).returncode == 0


@guide("test-a-board.md")
def self_test_and_delay(reader):
    boards = daqmx(reader)
    boards.dev1.externalRate = 500
    reader.start("", init=False, environment=boards.environment)
    assert "device=Dev1" in reader.ioc.command(reader.take("epics> loopProbe").split()[1])
    for line in reader.take("loopSelfTest").splitlines():
        # Whether a stand-in keeps its rate depends on the host's load, so either verdict will do.
        answer = reader.ioc.command(
            line.replace('"comedi", "device=/dev/comedi0 aiChannels=0 aoChannels=0"', '"sim", ""').replace(
                "levels=", "clocked=0 levels="
            )
        )
        assert re.search(r"^PASS|FAIL: the clock runs at", answer, re.MULTILINE), answer

    script = LOOP.format("wire") + reader.take('"echo"') + 'loopLoadRecords("wire", "WIRE:")'
    ioc = reader.start(script, environment=boards.environment)
    ioc.wait_for("WIRE:Delay:Count", lambda count: count > 0)


@guide("tick-from-an-event-receiver.md")
def event_receiver(reader):
    reader.compile(reader.take("rtloopEventNamed"), "epicsTimeStamp stamp; uint64_t pulse;")
