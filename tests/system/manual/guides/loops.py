"""Pages on making and running a loop."""

import pytest

from support.command import rtloop
from system.manual import pages
from system.manual.guide import guide, is_excerpt


@guide("tutorial.md")
def tutorial(reader):
    assert is_excerpt(reader.take('"DEMO:")'), "iocLoop/st.cmd")
    reader.read_on(until="myIoc")
    for span in ("loopReport fb 2", "loopHelp", "loopHelp pid"):
        assert span in pages.spans(reader.page) and len(reader.type_into_ioc(span).splitlines()) > 10
    own = reader.take('"MY:")').replace("myIoc", "loopIoc").replace("< envPaths\n", "")
    ioc = reader.start(own, preamble="")
    ioc.wait_for("MY:State", "Disabled")
    reader.read_on()
    ioc.wait_for("MY:daq:ai0", pytest.approx(1, abs=1e-3))


@guide("loop-file.md")
def loop_file(reader):
    (reader.shell.folder / "fb.json5").write_text(reader.take("// fb.json5"))
    ioc = reader.start(f"cd {reader.shell.folder}\n" + reader.take("loopLoad"))
    ioc.put("FB:Enable", 1)
    ioc.wait_for("FB:daq:ai0", pytest.approx(1, abs=1e-3))
    assert "kp: 0.5,\n" in (reader.shell.folder / "tuned.json5").read_text()


@guide("check-a-loop-file.md")
def check_a_loop_file(reader):
    there = f"cd {reader.shell.folder}\n"
    reader.start(there + reader.take("loopSave")).close()
    assert reader.start(there + reader.take("loopLoad(")).get("DEMO:ctl:ki_RBV") == 200

    (file := reader.shell.folder / "fb.json5").write_text(reader.take("daqmx"))
    assert rtloop("check", file.name, "P=DEMO:", cwd=file.parent).stdout in reader.page.read_text()


@guide("change-parameters.md")
def change_parameters(reader):
    reader.read_on()
    reader.ioc.wait_for("DEMO:ctl:ki_RBV", 350)
