"""What the modules of guides/ share."""

import re

from support import build
from system.manual import pages

GUIDES = {}
# A stand-in's clock ticks only when told to, and a busy host must not trip a loop.
PATIENT = {"cpu=last": "cpu=last timeout=10min"}
LOOP = 'loopCreate("{}", "rate=1kHz timeout=10min enable=1")\n'
DEMO_RECORDS = 'loopLoadRecords("fb", "DEMO:")\n'
DEMO_NODES = """
loopAddIo("fb", "daq", "sim", "plant=lowpass ao0=ctl.out")
loopAddBlock("fb", "ctl", "pid", "in=daq.ai0 setpoint=1 kp=0.5 ki=200")
"""


def guide(name):
    def register(function):
        GUIDES[pages.named(name).name] = function
        return function

    return register


def is_excerpt(text, script):
    with_defaults = re.sub(r"\$\(\w+=([^)]*)\)", r"\1", (build.TOP / "iocBoot" / script).read_text())
    return set(text.splitlines()) <= set(with_defaults.splitlines())
