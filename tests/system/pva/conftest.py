"""`make check-pva`. p4p has a libCom of its own, so it runs in another process than the tests and their CA client."""

import json
import os
import select
import subprocess
import textwrap
from pathlib import Path

import pytest

from rtloop.testing import TIMEOUT

PREAMBLE = """
    import asyncio
    import bluesky.plan_stubs as bps
    import bluesky.plans as bp
    import numpy as np
    from bluesky import RunEngine
    from bluesky.run_engine import call_in_bluesky_event_loop
    from ophyd_async.epics.core import EpicsDevice
    from p4p.client.thread import Context
    from rtloop.ophyd import LoopDevice

    RE = RunEngine(context_managers=[])
    p4p = Context("pva", nt=False)

    def wait(start):
        async def run():
            return await start()
        return call_in_bluesky_event_loop(run())

    def connected(kind, prefix):
        device = LoopDevice(prefix, name="fb") if kind == "LoopDevice" else EpicsDevice(prefix, True, name="fb")
        wait(lambda: device.connect(timeout=TIMEOUT))
        return device

    def events_of(plan):
        events = []
        RE(plan, {"event": lambda _, event: events.append(event["data"])})
        return events

    def sources(device):
        '''The PVs that each signal reads and writes, by its path.'''
        found = {}
        for name, child in device.children():
            if backend := getattr(child._connector, "backend", None):
                found[name] = [type(child).__name__, getattr(backend, "read_pv", None), backend.write_pv]
            found |= {f"{name}.{path}": each for path, each in sources(child).items()}
        return found
"""


@pytest.fixture(scope="session")
def pva():
    """Runs code there, with these variables, and returns its last value. Its traceback comes as a RuntimeError."""
    command = [Path(os.environ["RTLOOP_ENV_DIR"], "pva/bin/python"), Path(__file__).with_name("interpreter.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def run(code, **variables):
            print(json.dumps([textwrap.dedent(code), variables]), file=process.stdin, flush=True)
            if not select.select([process.stdout], [], [], 10 * TIMEOUT)[0]:
                process.kill()
                pytest.fail(f"no answer to {code}")
            answer = json.loads(process.stdout.readline())
            if "error" in answer:
                raise RuntimeError(answer["error"])
            return answer["value"]

        try:
            run(PREAMBLE, TIMEOUT=TIMEOUT)
            yield run
        finally:
            process.kill()
