"""Pages on measuring and tuning a running loop."""

import re

from system.manual.guide import DEMO_RECORDS, LOOP, guide


@guide("measure-frequency-response.md")
def frequency_response(reader):
    reader.start(LOOP.format("fb") + reader.take('"excite"') + DEMO_RECORDS)


@guide("measure-and-tune-a-loop.md")
def measure_and_tune(reader):
    reader.replacements |= {"10s": "0.8s", "--duration 1s": "--duration 0.5s --attempts 8"}
    loop = LOOP.format("fb").replace("1kHz", "200Hz")
    ioc = reader.start(loop + reader.take('"excite"') + DEMO_RECORDS)
    reader.read_on(until="import rtloop")
    assert ioc.get("DEMO:ctl:ki_RBV") != 15
    reader.run_python(reader.take("import rtloop"))


@guide("measure-and-invert-a-response-matrix.md")
def response_matrix(reader):
    nodes = reader.take('"multitone"')
    reader.start(LOOP.format("fb") + nodes + DEMO_RECORDS)
    reader.read_on(until="rtloop.orbit")
    added = re.findall(r'loopAdd(Io|Block)\("fb", "(\w+)", "(\w+)", "(.*)"\)', nodes)
    devices, blocks = ({row[1]: " ".join(row[2:]) for row in added if row[0] == kind} for kind in ("Io", "Block"))
    reader.run_python(f"import rtloop; loop = rtloop.Loop.build('rate=1kHz enable=1', {devices}, {blocks})")
    reader.run_python(reader.take("rtloop.orbit") + "\nloop.simulate(1); assert abs(loop['ring.ao0'] + 0.5) < 1e-3")
