"""A storage ring that speaks UDP: it sends 640 positions, and takes 192 kicks.

Usage: ring.py OWN_ADDRESS CONTROLLER_ADDRESS. It prints a line when it is ready, and ends with its input.
The monitors that are named in the file failed.txt, in the current folder, send NaN.
"""

import contextlib
import itertools
import os
import select
import socket
import sys
import time
from pathlib import Path

import lattice
import numpy as np
from numpy.typing import NDArray

PERIOD = 0.5e-3
# Hz, of a first-order lag
CORRECTOR_BANDWIDTH, GROUND_BANDWIDTH = 500, 10
# Rms in µm: of each reading, and of each girder's motion
NOISE, GROUND_MOTION = 0.2, 0.02

MONITORS = (Path(__file__).parent / "monitors.txt").read_text().split()
FAILED = Path("failed.txt")
READINGS = np.dtype([("counter", "<u4"), ("position", "<f4", 640)])
SETTINGS = np.dtype([("echo", "<u4"), ("kick", "<f4", 192)])
ANSWER_SECONDS = 1
# After a longer stall, it does not catch up with the clock.
MOST_BEHIND_SECONDS = 0.05
PACKETS_BETWEEN_LOOKS = 100


class Ring:
    """pyAT is too slow for each packet, so this is its orbit with the correctors at 0, plus its linear responses."""

    def __init__(self) -> None:
        design = lattice.design()
        correctors, girders = lattice.corrector_response(design), lattice.girder_response(design)
        self._response = np.concatenate([correctors, girders], axis=2).astype(np.float32)
        self._uncorrected = lattice.closed_orbit(lattice.misaligned()).astype(np.float32)
        self._causes = np.zeros((2, self._response.shape[2]), np.float32)
        self._kicks, self._girders = np.split(self._causes, [correctors.shape[2]], axis=1)
        self._kick_kept = float(np.exp(-2 * np.pi * CORRECTOR_BANDWIDTH * PERIOD))
        self._ground_kept = float(np.exp(-2 * np.pi * GROUND_BANDWIDTH * PERIOD))
        self._random = np.random.default_rng()

    def _noise(self, rms: float, shape: tuple[int, ...]) -> NDArray[np.float32]:
        return rms * self._random.standard_normal(shape, np.float32)

    def advance(self, settings: NDArray[np.float32]) -> NDArray[np.float32]:
        """The readings after one period with these settings."""
        self._kicks += (1 - self._kick_kept) * (settings.reshape(2, -1) - self._kicks)
        self._girders *= self._ground_kept
        self._girders += self._noise(GROUND_MOTION * (1 - self._ground_kept**2) ** 0.5, self._girders.shape)
        orbit = self._uncorrected + (self._response @ self._causes[:, :, None]).ravel()
        return orbit + self._noise(NOISE, orbit.shape)


def failed_monitors() -> list[int]:
    try:
        names = FAILED.read_text().split()
    except FileNotFoundError:
        return []
    if unknown := set(names) - set(MONITORS):
        sys.exit(f"{FAILED} names {min(unknown)}, which is no monitor. Accepted: names such as {MONITORS[0]}")
    return list(map(MONITORS.index, names))


def address(text: str) -> tuple[str, int]:
    host, port = text.split(":")
    return host, int(port)


def serve(ring: Ring, link: socket.socket, controller: tuple[str, int]) -> None:
    """In lock-step: the ring's time stands still until the controller has answered."""
    readings, settings, due = np.zeros((), READINGS), np.zeros(1, SETTINGS), time.monotonic()
    for number in itertools.count():
        if number % PACKETS_BETWEEN_LOOKS == 0:
            failed = failed_monitors()
        readings["counter"], readings["position"] = number % 2**32, ring.advance(settings["kick"])
        if failed:
            readings["position"][failed] = np.nan
        due = max(due + PERIOD, time.monotonic() - MOST_BEHIND_SECONDS)
        if (early := due - time.monotonic()) > 0:
            time.sleep(early)
        link.sendto(readings.tobytes(), controller)
        deadline = time.monotonic() + ANSWER_SECONDS
        while ready := select.select([link, sys.stdin], [], [], max(deadline - time.monotonic(), 0))[0]:
            if sys.stdin in ready and not os.read(sys.stdin.fileno(), 4096):
                return
            if link in ready and len(packet := link.recv(2 * SETTINGS.itemsize)) == SETTINGS.itemsize:
                settings = np.frombuffer(packet, SETTINGS)
                if settings["echo"][0] == number % 2**32:
                    break


def main(own: str, controller: str) -> None:
    with socket.socket(type=socket.SOCK_DGRAM) as link:
        link.bind(address(own))
        ring = Ring()
        print("ready", flush=True)
        serve(ring, link, address(controller))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    with contextlib.suppress(KeyboardInterrupt):
        main(*sys.argv[1:])
