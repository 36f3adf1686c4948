"""Writing a file so that a failure leaves the old one as it was."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from rtloop.errors import UserError

PICTURE_SUFFIXES = (".png", ".svg", ".pdf")
_STDOUT = Path("/dev/stdout")


class WriteError(UserError):
    """The file is as it was."""


def check_destination(path: Path, suffixes: Collection[str]) -> None:
    """For before the measurement, which would otherwise be made in vain."""
    if path.suffix.lower() not in suffixes:
        raise UserError(f"{path}: the name must end in {', '.join(suffixes)}")
    if path.is_dir() or not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise UserError(f"cannot write {path}: it must be a file in a folder that exists and that you may write to")


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch file with the same suffix, which becomes `path` once it is whole and on the disk."""
    target = Path(os.path.realpath(path))
    scratch = target.with_name(f".rtloop-{os.getpid()}{path.suffix}")
    try:
        # Such as /dev/stdout, which has no contents to keep, and must not be replaced.
        if path.exists() and (not path.is_file() or path.absolute().is_relative_to("/dev/fd") or path == _STDOUT):
            yield path
            return
        yield scratch
        with scratch.open("rb") as file:
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise WriteError(f"cannot write {path}: {os.strerror(error.errno) if error.errno else error}") from None
    finally:
        with contextlib.suppress(OSError):
            scratch.unlink()


def replace_file(path: Path, contents: str | bytes) -> None:
    with replacing(path) as scratch:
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
