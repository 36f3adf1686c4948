"""Real-time priority is allowed, and the memory-lock limit is too low. tests/guest has one that is nearly enough."""

import os

import pytest

from harness import copying
from harness.client import MAJOR
from harness.copying import DRIVEN, SAFE

pytestmark = pytest.mark.realtime

WITHOUT_CAPABILITY = ["setpriv", "--bounding-set=-ipc_lock", "--inh-caps=-all"] if os.geteuid() == 0 else []
LOW_LIMIT = ["prlimit", f"--memlock={2**20}", *WITHOUT_CAPABILITY]
ADVICE = "memory is not locked: the memlock limit is 1 MB"


def test_the_loop_carries_on_and_says_what_is_missing(start_ioc, board):
    ioc = start_ioc(copying.script(board), wrapper=LOW_LIMIT)
    board.expect_to_follow_input()
    assert ioc.text("RealtimeWhy").startswith(ADVICE) and ioc.output.count(ADVICE) == 1
    assert (ioc.get("Realtime"), ioc.severity("Realtime")) == (0, MAJOR)
    assert os.sched_getscheduler(ioc.threads()["loop-fb"]) == os.SCHED_FIFO


def test_a_loop_that_requires_real_time_never_drives(start_ioc, board):
    board.output, board.highest = DRIVEN, -10
    ioc = start_ioc(copying.script(board, "rate=200Hz realtime=required"), wrapper=LOW_LIMIT)
    assert ioc.label("State") == "Invalid" and ADVICE in ioc.text("Fault")
    ioc.put("Enable", 1)
    ioc.wait_for_text("LastError", "the loop is invalid")
    assert (board.output, board.highest) == (SAFE, SAFE)
