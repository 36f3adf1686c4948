"""A capture as HDF5, as CSV and as a replay file. docs/reference/capture-files.md describes them."""

import base64
import dataclasses
import json
import re
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from rtloop.capture import image
from rtloop.capture.model import CYCLE_COLUMNS, Capture, Description
from rtloop.documents import validate
from rtloop.errors import UserError
from rtloop.saving import replacing
from rtloop.textfiles import check_format, read_text

FORMAT = "rtloop-capture"
VERSION = 1
# These can outgrow an HDF5 attribute.
LONG_FIELDS = ("units", "parameters", "changes")


def _header(capture: Capture) -> dict[str, Any]:
    return {"format": FORMAT, "version": VERSION, **dataclasses.asdict(capture.description)}


def _description(header: dict[str, Any], path: Path) -> Description:
    description = validate(Description, header, f"cannot read {path} as a capture")
    if not all(
        type(change.get("tick")) is int and {"name", "value"} <= change.keys() for change in description.changes
    ):
        raise ValueError("each of the changes needs a tick, a name and a value")
    return description


def _cycles(columns: dict[str, Any]) -> dict[str, Any]:
    for name, kind in CYCLE_COLUMNS.items():
        values = columns[name]
        if kind is np.int64 and not (np.all(abs(values) < 2.0**63) and np.all(values == np.floor(values))):
            raise ValueError(f"the column {name} holds something other than whole numbers")
    return {name: columns[name].astype(kind) for name, kind in CYCLE_COLUMNS.items()}


def _write_hdf5(capture: Capture, path: Path) -> None:
    # Built in memory, since the library does not survive a full disk.
    with h5py.File(path.name, "w", driver="core", backing_store=False) as file:
        for name, value in _header(capture).items():
            if name in LONG_FIELDS:
                file[name] = json.dumps(value)
            else:
                file.attrs[name] = value
        for name, values in capture.cycles.items():
            file[name] = values
        signals = file.create_group("signals", track_order=True)
        for name, values in capture.signals.items():
            signals.create_dataset(name, data=values).attrs["unit"] = capture.description.units[name]
        if capture.image:
            file["replay"] = np.frombuffer(capture.image, np.uint8)
        file.flush()
        path.write_bytes(file.id.get_file_image())


def _read_hdf5(path: Path) -> Capture:
    with h5py.File(path, "r") as file:
        header = {name: value.item() if isinstance(value, np.generic) else value for name, value in file.attrs.items()}
        check_format(header, path, FORMAT, VERSION)
        header |= {name: json.loads(file[name][()]) for name in LONG_FIELDS}
        return Capture(
            _description(header, path),
            _cycles({name: file[name][()] for name in CYCLE_COLUMNS}),
            {name: values[()] for name, values in file["signals"].items()},
            file["replay"][()].tobytes() if "replay" in file else b"",
        )


def _without_formulas(value: Any) -> str:
    """As JSON. A spreadsheet splits a comment into cells too, so what could begin a formula there is escaped."""

    def escape(text: re.Match[str]) -> str:
        return re.sub(r'((?:^|[,;])[ \\"]*)([-=+@])', lambda start: f"{start[1]}\\u{ord(start[2]):04x}", text[0])

    return re.sub(r'"(?:[^"\\]|\\.)*"', escape, json.dumps(value))


def _write_csv(capture: Capture, path: Path) -> None:
    columns = capture.cycles | capture.signals
    for name in capture.signals:
        if not re.fullmatch(r"[A-Za-z][\w.:]*", name, re.ASCII):
            raise UserError(f"{name!r} is not a signal's name, and cannot head a column")
    with path.open("w", encoding="ascii") as file:
        file.writelines(f"# {name}: {_without_formulas(value)}\n" for name, value in _header(capture).items())
        file.write(",".join(columns) + "\n")
        # repr gives the shortest text that reads back as the same double.
        rows = zip(*(values.tolist() for values in columns.values()), strict=True)
        file.writelines(",".join(map(repr, row)) + "\n" for row in rows)
        file.writelines(f"# replay: {line}\n" for line in base64.encodebytes(capture.image).decode().splitlines())


def _read_csv(path: Path) -> Capture:
    header: dict[str, Any] = {}
    replay: list[str] = []
    names: list[str] = []
    rows: list[list[float]] = []
    for number, line in enumerate(map(str.strip, read_text(path, 4096).split("\n")), 1):
        key, colon, value = line.removeprefix("#").strip().partition(": ")
        try:
            if line.startswith("#") and key == "replay":
                replay.append(value)
            elif line.startswith("#") and colon and key in ("format", "version", *Description.__annotations__):
                header[key] = json.loads(value)
            elif not line or line.startswith("#"):
                continue
            elif not names:
                check_format(header, path, FORMAT, VERSION)
                names = [*CYCLE_COLUMNS, *header["units"]]
                if [name.strip() for name in line.split(",")] != names:
                    raise ValueError(f"expected the columns {textwrap.shorten(', '.join(names), 100)}")
            else:
                rows.append([float(cell) for cell in line.split(",")])
                if len(rows[-1]) != len(names):
                    raise ValueError(f"it has {len(rows[-1])} values for {len(names)} columns")
        except ValueError as error:
            raise UserError(f"{path}, line {number}: {error}") from None
    check_format(header, path, FORMAT, VERSION)
    columns = dict(zip(names, np.array(rows).reshape(len(rows), len(names)).T, strict=True))
    cycles = _cycles({name: columns.pop(name) for name in CYCLE_COLUMNS})
    capture = Capture(_description(header, path), cycles, columns, base64.b64decode("".join(replay)))
    if not capture.description.why_no_replay and not capture.image:
        capture.description.why_no_replay = f"the replay lines at the end of {path} have been removed"
    return capture


def _write_replay(capture: Capture, path: Path) -> None:
    if not capture.image:
        raise UserError(f"the capture cannot be replayed: {capture.description.why_no_replay}")
    image.check(capture.image)
    path.write_bytes(capture.image)


def _read_replay(path: Path) -> Capture:
    if path.stat().st_size > 1 << 30:
        raise ValueError("it is larger than 1 GiB")
    try:
        return image.parse(path.read_bytes())
    except UserError as error:
        raise ValueError(error) from None


FORMS: dict[str, tuple[Callable[[Capture, Path], None], Callable[[Path], Capture]]] = {
    ".h5": (_write_hdf5, _read_hdf5),
    ".hdf5": (_write_hdf5, _read_hdf5),
    ".csv": (_write_csv, _read_csv),
    ".replay": (_write_replay, _read_replay),
}


def save(capture: Capture, path: Path, force: bool = False) -> None:
    with replacing(path, force=force) as scratch:
        FORMS[path.suffix.lower()][0](capture, scratch)


def load(path: Path) -> Capture:
    if path.suffix.lower() not in FORMS:
        raise UserError(f"{path}: the name must end in {', '.join(FORMS)}")
    if not path.is_file():
        raise UserError(f"there is no file {path}")
    try:
        return FORMS[path.suffix.lower()][1](path)
    except KeyError as error:
        raise UserError(f"{path} is not a whole capture: it lacks {error}") from None
    except (ValueError, TypeError, IndexError, OSError, RecursionError) as error:
        raise UserError(f"cannot read {path} as a capture: {error}") from None
