"""What pyAT knows of the ring: 32 cells of its HMBA lattice. Vectors have the horizontal plane, and then the vertical.

Positions are in µm, and kicks in µrad.
"""

from collections.abc import Callable
from importlib.resources import files

import at
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

CELLS = 32
MICRO = 1e-6
CORRECTORS = "SH[123]*"
# The quadrupoles of a cell's four girders, counted along the beam
GIRDERS = (slice(0, 6), slice(6, 8), slice(8, 10), slice(10, 16))
# Rms of each quadrupole's drift since the reference orbit was taken
MISALIGNMENT = 1.0
# Small enough for the sextupoles not to matter
PROBE = 0.01


def design() -> at.Lattice:
    """At a fixed energy, and with its correctors at 0."""
    cell = at.load_lattice(str(files("machine_data") / "hmba.mat"))
    ring = cell.disable_6d(copy=True).repeat(CELLS)
    steer(ring, np.zeros(2 * len(ring[CORRECTORS])))
    return ring


def misaligned() -> at.Lattice:
    ring = design()
    quadrupoles = ring[at.Quadrupole]
    shifts = np.random.default_rng(1).normal(0, MISALIGNMENT * MICRO, (len(quadrupoles), 2))
    for quadrupole, (x, y) in zip(quadrupoles, shifts, strict=True):
        at.shift_elem(quadrupole, x, y)
    return ring


def steer(ring: at.Lattice, kicks: Floats) -> None:
    for corrector, kick in zip(ring[CORRECTORS], kicks.reshape(2, -1).T, strict=True):
        corrector.KickAngle = kick * MICRO


def closed_orbit(ring: at.Lattice) -> Floats:
    _, at_monitors = ring.find_orbit4(0.0, at.Monitor)
    return np.concatenate([at_monitors[:, 0], at_monitors[:, 2]]) / MICRO


def _response(ring: at.Lattice, each_cell: int, move: Callable[[int, float], None]) -> Floats:
    """A matrix for each plane. All cells are alike, so only the first one's causes are tried."""
    columns = []
    for cause in range(each_cell):
        move(cause, PROBE * MICRO)
        columns.append(closed_orbit(ring).reshape(2, -1) / PROBE)
        move(cause, 0)
    first = np.stack(columns, axis=2)
    return np.concatenate([np.roll(first, cell * first.shape[1] // CELLS, axis=1) for cell in range(CELLS)], axis=2)


def corrector_response(ring: at.Lattice) -> Floats:
    correctors = ring[CORRECTORS]

    def kick(index: int, angle: float) -> None:
        correctors[index].KickAngle = np.full(2, angle)

    return _response(ring, len(correctors) // CELLS, kick)


def girder_response(ring: at.Lattice) -> Floats:
    quadrupoles = ring[at.Quadrupole]

    def shift(index: int, distance: float) -> None:
        for quadrupole in quadrupoles[GIRDERS[index]]:
            at.shift_elem(quadrupole, distance, distance)

    return _response(ring, len(GIRDERS), shift)
