"""Reading the files that users save."""

import io
import json
import logging
import os
from pathlib import Path
from typing import Any

from rtloop.errors import UserError

# It warns of an empty file, as if that could not be decoded.
logging.getLogger("bs4.dammit").disabled = True


def read_text(path: Path, most_megabytes: int = 256) -> str:
    """Takes the encodings and line ends that editors produce."""
    from bs4 import UnicodeDammit

    try:
        with path.open("rb") as file:
            # In pieces, since a pipe or a device has no size, and may have no end.
            data, size = io.BytesIO(), os.fstat(file.fileno()).st_size
            while max(size, data.tell()) <= most_megabytes << 20 and (piece := file.read(1 << 20)):
                data.write(piece)
                if bytes(8) in piece:
                    raise UserError(f"{path} is not text: it holds zero bytes")
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    if max(size, data.tell()) > most_megabytes << 20:
        raise UserError(f"{path} is larger than {most_megabytes} MB")
    # A byte-order mark decides, or else the first of these that fits. The last always does, so nothing is guessed.
    text = UnicodeDammit(data.getvalue(), user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup or ""
    if "\0" in text:
        raise UserError(f"{path} is not text: it holds a zero byte")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def parse_json(text: str, path: Path) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        is_cut = error.msg.startswith("Unterminated") or not any(mark in text[error.pos :] for mark in ",]}")
        cause = "more follows its end" if error.msg == "Extra data" else "it is cut short" if is_cut else error.msg
        raise UserError(f"{path}, line {error.lineno}: damaged JSON: {cause}") from None
    except (ValueError, RecursionError):
        raise UserError(f"{path}: damaged JSON: a number is too long, or the nesting too deep") from None


def check_format(document: Any, path: Path, name: str, version: int) -> None:
    if not isinstance(document, dict) or document.get("format") != name:
        raise UserError(f'{path} is not in the format "{name}"')
    if (found := document.get("version")) != version:
        found = f'"{found}", in quotes' if isinstance(found, str) else found
        raise UserError(f"{path} has format version {found}. This rtloop reads version {version}")
