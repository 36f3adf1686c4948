"""Writes a stream as it comes."""

import contextlib
import io
import os
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from rtloop.capture import csv_file, files, hdf5_file
from rtloop.capture.model import CUT_SHORT, CYCLE_COLUMNS, UNFINISHED, Capture, Description
from rtloop.capture.stream import Stream
from rtloop.errors import UserError
from rtloop.saving import WriteError, replacing


class StreamFile:
    """It can be read at every moment, and says that it is unfinished until `finish` says otherwise."""

    def __init__(self, path: Path, description: Description, force: bool = False) -> None:
        self.path = path
        self.error = ""
        self.description = replace(description, cause=UNFINISHED)
        self.form = csv_file if path.suffix.lower() == ".csv" else hdf5_file
        self.written = csv_file.NO_ROWS
        nothing = np.empty(0)
        empty = Capture(
            self.description, dict.fromkeys(CYCLE_COLUMNS, nothing), dict.fromkeys(description.units, nothing)
        )
        with replacing(path, force=force) as scratch:
            # Open throughout, which a pipe needs.
            self.file = io.FileIO(scratch, "w")
            self.form.write(empty, scratch)
            self.length = self.file.seek(0, os.SEEK_END) if self.file.seekable() else 0

    def append(self, piece: Capture) -> None:
        """All of it, or none, and nothing after a failure."""
        if self.error:
            return
        rest = memoryview(self.form.pack_rows(piece.cycles | piece.signals))
        length = self.length + len(rest)
        try:
            while rest:
                rest = rest[self.file.write(rest) :]
            self.length = length
            if self.form is csv_file:
                self.written = csv_file.tally(piece.blocks(), self.written)
        except OSError as error:
            self.error = f"cannot write {self.path}: {error.strerror}. It has the stream up to there"
            with contextlib.suppress(OSError):
                self.file.truncate(self.length)

    def finish(self, cause: str) -> None:
        """`cause` is no longer than UNFINISHED. If this fails, the file stays unfinished."""
        try:
            with self.file:
                if self.form is csv_file:
                    self._overwrite(*map(csv_file.tally_line, (csv_file.NO_ROWS, self.written)))
                    self._overwrite(*(csv_file.field_line("cause", each) for each in (UNFINISHED, cause)))
                if self.file.seekable():
                    os.fsync(self.file.fileno())
                if self.form is hdf5_file:
                    self._rewrite(cause)
        except (OSError, UserError) as error:
            self.error = self.error or f"{error}. {self.path} is unfinished, and `rtloop capture --from` reads it"

    def _overwrite(self, old: str, new: str) -> None:
        """A line of the heading, in place, which a full disk allows. A pipe gets it at the end."""
        if self.file.seekable():
            self.file.seek(csv_file.heading(self.description).index(f"\n{old}".encode()) + 1)
        self.file.write(f"{new.ljust(len(old))}\n".encode())

    def _rewrite(self, cause: str) -> None:
        if not os.path.samestat(self.path.stat(), os.fstat(self.file.fileno())):
            raise UserError("the file has been moved")
        capture = files.load(self.path)
        capture.description.cause = cause
        files.save(capture, self.path, force=True)


def record(stream: Stream, seconds: float, names: Callable[[Description], list[Path]], force: bool) -> list[Path]:
    """A failed write ends the stream. What no file could take goes to one in the temporary folder."""
    outputs: list[StreamFile] = []
    errors: list[str] = []
    with contextlib.closing(stream.pieces(seconds)) as pieces:
        for piece in pieces:
            outputs = outputs or [StreamFile(path, piece.description, force) for path in names(piece.description)]
            for output in outputs:
                output.append(piece)
            if any(output.error for output in outputs):
                stream.why_cut_short = "by a failed write"
            if outputs and all(output.error for output in outputs):
                with contextlib.suppress(OSError, WriteError):
                    spare = Path(tempfile.mkdtemp(prefix="rtloop-rescued-"), outputs[0].path.name)
                    outputs.append(StreamFile(spare, piece.description))
                    outputs[-1].append(piece)
                    errors.append(f"The rest is in {spare}")
                if outputs[-1].error:
                    break
    cause = f"{CUT_SHORT} {stream.why_cut_short}" if stream.why_cut_short else "stream"
    if stream.description:
        stream.description.cause = cause
    for output in outputs:
        output.finish(cause)
    if errors := [output.error for output in outputs if output.error] + errors:
        raise UserError(". ".join(errors))
    return [output.path for output in outputs]
