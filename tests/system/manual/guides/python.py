"""Pages on loops in Python."""

import re

import pytest

from rtloop.testing import TIMEOUT
from support import build
from system.manual import pages
from system.manual.guide import guide


@guide("tutorial-python.md")
def python_tutorial(reader):
    site, printed = (
        build.TOP / "examples/site",
        [each.text for each in pages.blocks(reader.page) if each.language == "text"],
    )
    (reader.shell.folder / "magnet.json5").write_text(loop := reader.take("version: 1"))
    assert loop == (site / "magnet.json5").read_text()
    reader.read_on(until="import control")
    assert [reader.run_python(reader.take(part)) for part in ("import control", "for kp")] == printed
    reader.run_tests(reader.take("def test_"))

    # tests/system/site runs the script on a board's stand-in, which has no coil.
    assert re.sub(r"#.*\n", "", (site / "st.cmd").read_text()) == reader.take("loopLoad")
    coil = {"daq": {"plant": "lowpass", "frequency": 1.6}}
    ioc = reader.start_as_it_is(site / "magnet.json5", stand_ins=coil, P="MAG:", REALTIME="off", TIMEOUT="10min")
    reader.replacements['("MAG:")'] = f'("MAG:", timeout={TIMEOUT})'
    reader.run_python(reader.take("rtloop.Client"))
    ioc.wait_for("MAG:daq:ai0", pytest.approx(1, abs=0.01))


@guide("testing.md")
def ioc_tests(reader):
    (loop,) = (
        block.text for block in pages.blocks(pages.named("loop-file.md")) if block.text.startswith("// fb.json5")
    )
    (reader.shell.folder / "fb.json5").write_text(loop.replace('rate: "1kHz"', 'rate: "1kHz", timeout: "10min"'))
    reader.run_tests(reader.take("RefusedError"), reader.take("rtloop_module_ioc"))
