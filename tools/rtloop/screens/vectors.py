"""Finds a node's vectors among its records, and the PVs that belong to each."""

from collections.abc import Mapping
from dataclasses import dataclass

from rtloop.screens.records import Record

EXTREMES = ("Min", "Max", "Rms")
_MOST_NARROW = 8


@dataclass(frozen=True)
class Vector:
    """A signal, or a parameter with a PV for each element. All names are those after the node's."""

    name: str
    width: int
    unit: str
    is_parameter: bool
    elements: Mapping[int, str]  # publish=vector leaves a signal none
    aliases: Mapping[int, str]

    @property
    def is_wide(self) -> bool:
        return self.width > _MOST_NARROW


def _vector(name: str, records: Mapping[str, Record]) -> Vector | None:
    readback = records.get(f"{name}_RBV")
    record = readback or records[name]
    elements = {}
    for index in range(min(record.length, len(records))):
        # An output that is given a number is a parameter, and _OUT has its element of the signal.
        for element in (f"{name}{index}", f"{name}{index}_OUT"):
            if element in records and records[element].kind == ("ao" if readback else "ai"):
                elements[index] = element
    if not (elements if readback else record.is_vector):
        return None
    aliases = {index: records[element].alias for index, element in elements.items() if records[element].alias}
    return Vector(name, record.length, record.unit, readback is not None, elements, aliases)


def owner(name: str, records: Mapping[str, Record]) -> str:
    """The signal or parameter that a record tells more about, or else its own name."""
    for suffix in ("_RBV", "_SAV", ":Own_SAV", ":Names", *(f":{extreme}" for extreme in EXTREMES)):
        if name.endswith(suffix) and name.removesuffix(suffix) in records:
            return name.removesuffix(suffix)
    return name


def find(records: Mapping[str, Record]) -> dict[str, Vector]:
    arrays = [name for name, record in records.items() if record.kind == "waveform" and owner(name, records) == name]
    return {name: vector for name in arrays if (vector := _vector(name, records))}
