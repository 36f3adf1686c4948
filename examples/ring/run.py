"""Starts ring.py, and ring.json5 in an IOC, with all their traffic on loopback. Ctrl-C ends both.

Usage: run.py FOLDER. The ring looks there for failed.txt.
"""

import contextlib
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

from rtloop.testing import Ioc

HERE = Path(__file__).absolute().parent
# This host need not be a real-time one, and a busy one must not trip the loop.
PATIENT = {"REALTIME": "preferred", "TIMEOUT": "1min"}


def free_addresses() -> dict[str, str]:
    with socket.socket(type=socket.SOCK_DGRAM) as first, socket.socket(type=socket.SOCK_DGRAM) as second:
        for each in (first, second):
            each.bind(("127.0.0.1", 0))
        return {"CONTROLLER": "{}:{}".format(*first.getsockname()), "RING": "{}:{}".format(*second.getsockname())}


def run(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "failed.txt").write_text("")
    network = free_addresses()
    with subprocess.Popen(
        [sys.executable, HERE / "ring.py", network["RING"], network["CONTROLLER"]],
        cwd=folder,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as ring:
        if not (ring.stdout and ring.stdout.readline()):
            sys.exit("The ring did not start.")
        with Ioc(HERE / "ring.json5", macros=network | PATIENT, P="RING:", timeout=120) as ioc:
            ioc.wait_for("net:stale", 0)
            print("The ring is running, and Ctrl-C ends it. In another terminal:")
            print(f"  cd '{folder}'")
            print(f"  export EPICS_CA_AUTO_ADDR_LIST=NO EPICS_CA_ADDR_LIST={ioc.address}", flush=True)
            while ring.poll() is None:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    sys.exit(f"The IOC has ended with status {ioc.process.wait(1)}:\n{ioc.output}")
            sys.exit("The ring has ended.")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        run(Path(sys.argv[1]).absolute())
