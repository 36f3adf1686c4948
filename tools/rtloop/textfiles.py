"""Reading the files that users save."""

import codecs
import json
import os
from pathlib import Path
from typing import Any

from rtloop.errors import UserError

_UTF16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def _read_bytes(path: Path, most_megabytes: int) -> bytearray:
    """In pieces, since a pipe or a device has no size, and may have no end."""
    data, most = bytearray(), most_megabytes << 20
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        while max(size, len(data)) <= most:
            if not (piece := file.read(1 << 20)):
                return data
            data += piece
            if b"\0" in piece and not data.startswith(_UTF16):
                raise UserError(f"{path} is not text: it holds a zero byte")
    raise UserError(f"{path} is larger than {most_megabytes} MB")


def read_text(path: Path, most_megabytes: int = 256) -> str:
    """Takes the encodings and line ends that editors produce."""
    try:
        data = _read_bytes(path, most_megabytes)
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    try:
        text = data.decode("utf-16" if data.startswith(_UTF16) else "utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode("cp1252", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def parse_json(text: str, path: Path) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise UserError(f"{path}, line {error.lineno}: damaged JSON: {error.msg}") from None
    except (ValueError, RecursionError):
        raise UserError(f"{path}: damaged JSON: a number is too long, or the nesting too deep") from None


def check_format(document: Any, path: Path, name: str, version: int) -> None:
    if not isinstance(document, dict) or document.get("format") != name:
        raise UserError(f'{path} is not in the format "{name}"')
    if document.get("version") != version:
        raise UserError(f"{path} has format version {document.get('version')}. This rtloop reads version {version}")
