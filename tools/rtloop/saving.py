"""Writing files, so that neither a failure nor a mistaken name loses anything.

A file that holds something is replaced only with `force`, or if `own` knows it as what the command can make again.
"""

import contextlib
import ctypes
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path

import click

from rtloop.errors import UserError

Own = Callable[[Path], bool]

PICTURE_SUFFIXES = (".png", ".svg", ".pdf")
# The metadata for savefig, by which `own_picture` knows one
PICTURE_MARK = {"Creator": "Drawn by rtloop"}
_STDOUT = Path("/dev/stdout")
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2

force_option = click.option("--force", is_flag=True, help="Overwrite a file even if it cannot be made again.")


class WriteError(UserError):
    """The file is as it was."""


def marked(pattern: bytes, within: int = 4096) -> Own:
    """Knows a file by a regular expression in its first bytes."""

    def own(path: Path) -> bool:
        with path.open("rb") as file:
            return bool(re.search(pattern, file.read(within)))

    return own


def holding(contents: bytes) -> Own:
    """Knows a file that holds exactly this."""
    return lambda path: path.stat().st_size == len(contents) and path.read_bytes() == contents


# A PDF has its metadata at the end.
own_picture = marked(PICTURE_MARK["Creator"].encode(), 64 << 20)


def _is_stream(path: Path) -> bool:
    """Such as /dev/stdout, which has no contents to keep, and must not be replaced."""
    return path.is_fifo() or path.is_char_device() or path == _STDOUT or path.absolute().is_relative_to("/dev/fd")


def _is_precious(path: Path, own: Own | None) -> bool:
    return path.exists() and path.stat().st_size > 0 and not (own and own(path))


def _refusal(path: Path, what: str = "exists, and may be the only copy") -> WriteError:
    return WriteError(f"{path} {what}: name another file, or give --force to overwrite it")


def check_destination(
    path: Path, suffixes: Collection[str] = (), *, force: bool = False, own: Own | None = None
) -> None:
    """For before the work, which would otherwise be done in vain."""
    if suffixes and path.suffix.lower() not in suffixes:
        raise UserError(f"{path}: the name must end in {', '.join(suffixes)}")
    if _is_stream(path):
        return
    folder = Path(os.path.realpath(path)).parent
    if (path.exists() and not path.is_file()) or not folder.is_dir() or not os.access(folder, os.W_OK):
        raise UserError(f"cannot write {path}: it must be a file in a folder that exists and that you may write to")
    if not force and _is_precious(path, own):
        raise _refusal(path)


def check_distinct(outputs: Iterable[Path | None], inputs: Iterable[Path | None] = (), *, force: bool = False) -> None:
    """Refuses two outputs that are one file, and an output that is an input."""
    read, written = {os.path.realpath(path) for path in inputs if path}, set()
    for path in (path for path in outputs if path and not _is_stream(path)):
        if (real := os.path.realpath(path)) in written:
            raise UserError(f"{path} is named twice, and would be overwritten")
        if real in read and not force:
            raise _refusal(path, "is an input of this command")
        written.add(real)


def _exchange(first: Path, second: Path) -> bool:
    """Swaps two files in one step, if the file system can. Python has no call for it."""
    call = getattr(ctypes.CDLL(None), "renameat2", None)
    return call is not None and call(_AT_FDCWD, bytes(first), _AT_FDCWD, bytes(second), _RENAME_EXCHANGE) == 0


def _place(scratch: Path, target: Path, own: Own | None) -> bool:
    """False if something precious is there, even if it came a moment ago."""
    # Fails if the name is taken, and on a file system without links.
    with contextlib.suppress(OSError):
        os.link(scratch, target)
        return True
    if _is_precious(target, own):
        return False
    if not _exchange(scratch, target):
        scratch.replace(target)
        return True
    harmless = False
    try:
        harmless = not _is_precious(scratch, own)
    finally:
        if not harmless:
            scratch.replace(target)
    return harmless


@contextlib.contextmanager
def replacing(path: Path, *, force: bool = False, own: Own | None = None) -> Iterator[Path]:
    """Yields a scratch file with the same suffix, which becomes `path` once it is whole and on the disk."""
    target = Path(os.path.realpath(path))
    scratch = target.with_name(f".rtloop-{os.urandom(6).hex()}{path.suffix}")
    try:
        if _is_stream(path):
            yield path
            return
        if target.exists() and not target.is_file():
            raise WriteError(f"cannot write {path}: it is not a file")
        yield scratch
        with scratch.open("rb") as file:
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        if force:
            scratch.replace(target)
        elif not _place(scratch, target, own):
            raise _refusal(path)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise WriteError(f"cannot write {path}: {os.strerror(error.errno) if error.errno else error}") from None
    finally:
        with contextlib.suppress(OSError):
            scratch.unlink()


def replace_file(path: Path, contents: str | bytes, *, force: bool = False, own: Own | None = None) -> None:
    with replacing(path, force=force, own=own) as scratch:
        scratch.write_bytes(contents.encode(errors="replace") if isinstance(contents, str) else contents)


def save_or_rescue(path: Path, save: Callable[[Path], None], advice: str = "") -> None:
    """For a measurement that exists nowhere else. If `path` cannot be written, the error names a spare copy."""
    try:
        save(path)
    except WriteError as error:
        folder = None
        try:
            folder = Path(tempfile.mkdtemp(prefix="rtloop-rescued-"))
            save(folder / path.name)
        except (OSError, WriteError):
            if folder:
                folder.rmdir()
            raise error from None
        raise UserError(f"{error}. What was measured is in {folder / path.name}{advice}") from None
