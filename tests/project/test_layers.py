"""What the sources may include: dependencies point one way, and real-time code cannot reach for a lock or a print."""

import re

import pytest

from harness import build

LOOP_APP = build.TOP / "loopApp"
MAY_INCLUDE = {
    "rt": {"rt"},
    "options": {"options"},
    "pv": {"rt", "options", "pv"},
    "engine": {"rt", "options", "pv", "engine"},
    "table": {"options", "table"},
    "blocks": {"rt", "options", "pv", "engine", "table", "blocks"},
    "io/sim": {"rt", "options", "engine"},
    "io/gpio": {"rt", "options", "engine", "io"},
}
# Whatever of these runs after start-up runs in the loop thread.
REAL_TIME = [
    "rt/*",
    "engine/Runner.*",
    "engine/Device.*",
    "engine/ParameterFeed.*",
    "engine/BlockTimes.h",
    "engine/Gate.h",
]
REAL_TIME += ["blocks/*Block.cpp", "io/*/*Io.cpp"]
BLOCKS_OR_PRINTS = re.compile(
    r"^(mutex|shared_mutex|condition_variable|future|thread|pthread\.h|semaphore\.h|iostream|cstdio|stdio\.h"
    r"|errlog\.h|epics(Mutex|Event|Thread|Stdio|Guard)\.h|db[A-Z]\w*\.h|asyn\w*\.h|rtloop/pv/Mutex\.h)$"
)
# The calc block uses the expression language of Base's libCom, which neither locks nor allocates.
EPICS_HEADERS_ALLOWED = {"postfix.h"}


def includes(pattern):
    sources = [path for path in LOOP_APP.glob(pattern) if path.suffix in (".h", ".c", ".cpp")]
    assert sources
    return [(s.name, header) for s in sources for header in re.findall(r'#include [<"](.+)[>"]', s.read_text())]


@pytest.mark.parametrize("folder", MAY_INCLUDE)
def test_a_layer_knows_only_those_below_it_and_nothing_of_epics(folder):
    def is_forbidden(header):
        if header.startswith("rtloop/"):
            return header.split("/")[1] not in MAY_INCLUDE[folder]
        return (build.BASE / "include" / header).exists() and header not in EPICS_HEADERS_ALLOWED

    assert [(source, header) for source, header in includes(f"{folder}/*") if is_forbidden(header)] == []


@pytest.mark.parametrize("pattern", REAL_TIME)
def test_real_time_sources_include_nothing_that_blocks_or_prints(pattern):
    assert [(source, header) for source, header in includes(pattern) if BLOCKS_OR_PRINTS.match(header)] == []
