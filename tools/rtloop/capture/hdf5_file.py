"""A capture as HDF5. docs/reference/capture-files.md describes it.

The library's own checksums miss a chunk that is all zeros, its index and its texts. So the user block has a seal: the
hash of all that the library wrote. Nor does a file that the library has open survive a kill, so a stream's rows are
appended behind the sealed part.
"""

import hashlib
import io
import json
import mmap
import re
import struct
from pathlib import Path
from typing import Any, BinaryIO

import h5py
import numpy as np

from rtloop.capture import image
from rtloop.capture.mapped import Mapped, as_rows
from rtloop.capture.model import (
    BLOCK,
    CYCLE_COLUMNS,
    FORMAT,
    UNFINISHED,
    Capture,
    Description,
    check_version,
    from_file,
    header,
)
from rtloop.errors import UserError
from rtloop.textfiles import check_format

VERSION = 2
# These can outgrow an HDF5 attribute.
LONG_FIELDS = ("units", "parameters", "changes", "shot", "names")
USER_BLOCK = 512
DAMAGED = "it is damaged or cut short, or another program has changed it"


class _Sink(io.BufferedIOBase):
    """Keeps a failed write from the library, which does not survive one."""

    def __init__(self, file: io.FileIO) -> None:
        self.file = file
        self.error: OSError | None = None

    def seek(self, offset: int, whence: int = 0) -> int:
        return self.file.seek(offset, whence)

    def read(self, size: int | None = -1) -> bytes:
        return self.file.read(size or 0)

    def write(self, data: Any) -> int:
        rest = memoryview(data)
        try:
            while rest and not self.error:
                rest = rest[self.file.write(rest) :]
        except OSError as error:
            self.error = error
        return len(data)

    def truncate(self, size: int | None = None) -> int:
        try:
            self.file.truncate(size)
        except OSError as error:
            self.error = self.error or error
        return size or 0

    def __exit__(self, *_: object) -> None:
        """It is the cause of whatever the library has raised since."""
        if self.error:
            raise self.error


def _seal(file: BinaryIO, length: int) -> bytes:
    digest = hashlib.sha256()
    file.seek(USER_BLOCK)
    while part := file.read(max(0, min(1 << 20, length - file.tell()))):
        digest.update(part)
    return f"{FORMAT} bytes={length} sha256={digest.hexdigest()}\n".encode().ljust(USER_BLOCK, b"\0")


def write(capture: Capture, path: Path) -> None:
    def create(name: str, length: int, kind: Any, chunk: int = BLOCK) -> Any:
        return file.create_dataset(
            name, (length,), kind, chunks=(min(length, chunk),) if length else None, fletcher32=length > 0
        )

    with (
        io.FileIO(path, "w+") as raw,
        _Sink(raw) as sink,
        # Metadata has checksums from the format of HDF5 1.8 on.
        h5py.File(sink, "w", libver=("v108", "v108"), userblock_size=USER_BLOCK, rdcc_nbytes=0) as file,
    ):
        for name, value in header(capture.description, VERSION).items():
            if name in LONG_FIELDS:
                file[name] = json.dumps(value)
            else:
                file.attrs[name] = value
        datasets = {name: create(name, len(capture), kind) for name, kind in CYCLE_COLUMNS.items()}
        file.create_group("signals", track_order=True)
        for name, unit in capture.description.units.items():
            datasets[name] = create(f"signals/{name}", len(capture), np.float64)
            datasets[name].attrs["unit"] = unit
            if name in (capture.description.names or ()):
                datasets[name].attrs["name"] = capture.description.title(name)
        if capture.image:
            create("replay", len(capture.image), np.uint8, 1 << 16)[:] = np.frombuffer(capture.image, np.uint8)
        for index, block in enumerate(capture.blocks()):
            for name, values in block.items():
                datasets[name][index * BLOCK : index * BLOCK + len(values)] = values
            if sink.error:
                break
    with path.open("r+b") as sealed:
        seal = _seal(sealed, path.stat().st_size)
        sealed.seek(0)
        sealed.write(seal)


def _row_sums(words: Any) -> Any:
    """Not 0 for a row of zeros."""
    return ~image.checksum(words)


def pack_rows(block: dict[str, Any]) -> bytes:
    """For appending to the file of an unfinished stream."""
    words = as_rows(block)
    return np.column_stack([words, _row_sums(words)]).tobytes()


def _read_appended(description: Description, file: BinaryIO, start: int) -> Capture:
    """An unfinished stream. A last row that is not whole is left out."""
    capture = Mapped(description, file, start, spare_words=1)
    for index, _ in enumerate(capture.blocks()):
        block = capture.rows[index * BLOCK : (index + 1) * BLOCK]
        if np.any(_row_sums(block[:, :-1]) != block[:, -1]):
            raise ValueError(DAMAGED)
    return capture


def _read_datasets(path: Path, is_sealed: bool) -> Capture:
    with h5py.File(path, "r") as file:
        fields = {name: value.item() if isinstance(value, np.generic) else value for name, value in file.attrs.items()}
        if not is_sealed and fields.get("format") == FORMAT and fields.get("version") in (VERSION, VERSION + 1):
            raise ValueError(DAMAGED)
        if is_sealed:
            check_version(fields | ({"shot": True} if "shot" in file else {}), path, VERSION)
        else:
            check_format(fields, path, FORMAT, 1)
        fields |= {name: json.loads(file[name][()]) for name in LONG_FIELDS if name in file}
        columns = {name: file[name][()] for name in CYCLE_COLUMNS}
        columns |= {name: values[()] for name, values in file["signals"].items()}
        return from_file(fields, columns, file["replay"][()].tobytes() if "replay" in file else b"", path)


def _check_heaps(contents: mmap.mmap) -> None:
    """The library reads for ever at zeros in a global heap, where it keeps texts."""
    for heap in re.finditer(rb"GCOL\x01\0\0\0(.{8})", contents, re.DOTALL):
        place, end = heap.end(), heap.start() + int.from_bytes(heap[1], "little")
        while place + 16 <= min(end, len(contents)):
            index, size = struct.unpack_from("<H6xQ", contents, place)
            if not index and not size:
                raise ValueError(DAMAGED)
            place += 16 + size + -size % 8 if index else size


def _was_edited(capture: Capture, served: Capture) -> bool:
    """As in a CSV that it was made from. A disk's damage leaves zeros, and the same number of samples."""
    kept, original = (np.frombuffer(b"".join(each.contents()[1]), np.uint8) for each in (capture, served))
    return len(kept) != len(original) or bool(np.any(kept[kept != original]))


def _check_version_1(capture: Capture) -> None:
    """It has no checksum but that of its image, which a capture that can be replayed has."""
    if capture.description.why_no_replay:
        return
    try:
        served = image.parse(capture.image)
    except UserError:
        raise ValueError(DAMAGED) from None
    if served.contents() != capture.contents() and not _was_edited(capture, served):
        raise ValueError(DAMAGED)


def identity(path: Path) -> tuple[int, int]:
    """Its origin and its number of samples, without reading those."""
    with h5py.File(path, "r") as file:
        return int(file.attrs["origin_ns"]), len(file["sample"])


def read(path: Path) -> Capture:
    with path.open("rb") as file:
        seal = file.read(USER_BLOCK)
        stated = re.match(rb"%s bytes=(\d+) " % FORMAT.encode(), seal)
        if stated and seal != _seal(file, int(stated[1])):
            raise ValueError(DAMAGED)
        if not stated:
            _check_heaps(mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ))
        capture = _read_datasets(path, bool(stated))
        if not stated:
            _check_version_1(capture)
        if stated and capture.description.cause == UNFINISHED and not len(capture):
            return _read_appended(capture.description, file, int(stated[1]))
        return capture
