"""A measured response matrix, and its two files."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rtloop import saving
from rtloop.errors import UserError
from rtloop.offline.arguments import Floats
from rtloop.orbit import tables
from rtloop.orbit.names import with_names
from rtloop.orbit.tables import AnyPath

LEFT_OUT = "left out"
# In a file of errors, since a table has no NaN
UNKNOWN = -1


def errors_path(path: Path) -> Path:
    return path.with_name(f"{path.stem}-errors{path.suffix}")


def check_destination(path: Path, force: bool) -> None:
    for each in (path, errors_path(path)):
        saving.check_destination(each, tables.SUFFIXES, force=force)


def read_errors(path: Path, shape: tuple[int, ...]) -> Floats | None:
    """Those that lie beside the matrix in `path`, if any do."""
    if not (beside := errors_path(path)).exists():
        return None
    errors = tables.read_matrix(beside)
    if errors.shape != shape:
        raise UserError(f"{beside} has another shape than {path}, and so is not its errors: remove or rename it")
    return np.where(errors == UNKNOWN, np.nan, errors)


@dataclass(frozen=True, eq=False)
class ResponseMatrix:
    """A row for each monitor, and a column for each actuator. Where it is unknown it is 0, and its error NaN."""

    matrix: Floats
    error: Floats
    # The reason for each, by its number
    unknown_monitors: dict[int, str]
    unknown_actuators: dict[int, str]
    repeats: int
    # Of the highest tone
    frequency: float
    # Empty if the loop has none
    monitor_names: Sequence[str] = ()
    actuator_names: Sequence[str] = ()

    @property
    def relative_error(self) -> float:
        """The rms error over the rms element."""
        return float(np.sqrt(np.nansum(self.error**2) / np.sum(self.matrix**2)))

    def unknowns(self) -> list[str]:
        """As in "monitors 3,7: at a rail"."""
        return [
            f"{kind} {with_names((index for index in found if found[index] == reason), names)}: {reason}"
            for kind, found, names in (
                ("monitors", self.unknown_monitors, self.monitor_names),
                ("actuators", self.unknown_actuators, self.actuator_names),
            )
            for reason in sorted(set(found.values()))
        ]

    def save(self, path: AnyPath, force: bool = False) -> None:
        """Writes the matrix, and its errors beside it, as table files."""
        check_destination(Path(path), force)
        self.write(Path(path), force)

    def write(self, path: Path, force: bool) -> None:
        how = f"From {self.repeats} repeats with tones up to {self.frequency:.4g} Hz"
        notes = [f"Unknown, and so 0: {each}" for each in self.unknowns()]
        title = "Response matrix: a row for each monitor and a column for each actuator"
        saving.replace_file(path, tables.as_text(self.matrix, [title, how, *notes]), force=force)
        errors = tables.as_text(np.nan_to_num(self.error, nan=UNKNOWN), ["Standard errors: -1 is unknown", how])
        saving.replace_file(errors_path(path), errors, force=force)

    def draw(self, path: AnyPath, force: bool = False) -> None:
        from rtloop.orbit.plot import draw_response

        draw_response(self, Path(path), force)
