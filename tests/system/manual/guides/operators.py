"""Pages on a loop's PVs and screens."""

import re

import pytest

from support import build
from system.manual.guide import DEMO_NODES, LOOP, guide


@guide("pvs.md")
def substitutions(reader):
    text = reader.take("global")
    (path := reader.shell.folder / "fb.substitutions").write_text(
        text if build.has_asyn() else text.replace("DRV=asyn", "DRV=rtloop")
    )
    loading = reader.take("dbLoadTemplate").replace("fb.substitutions", str(path))
    ioc = reader.start(LOOP.format("fb") + DEMO_NODES + loading)
    ioc.wait_for("MY:daq:ai0", pytest.approx(1, abs=1e-3))
    ioc.wait_for("MY:Exec:Count", lambda count: count > 0)


@guide("open-the-screens.md")
def screens(reader):
    for name in re.findall(r"op/[\w/.]+", reader.take("phoebus.sh")):
        assert (build.TOP / name).exists()
    reader.type(reader.take("dbDumpRecord"), excused=True)
    assert (reader.shell.folder / "myScreens/pydm/loop.ui").exists()
