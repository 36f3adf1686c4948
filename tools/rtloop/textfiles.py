"""Reading the files that users save."""

import codecs
import json
from pathlib import Path
from typing import Any

from rtloop.errors import UserError


def read_text(path: Path) -> str:
    """Takes the encodings and line ends that editors produce."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    try:
        text = data.decode("utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode("cp1252", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def parse_json(text: str, path: Path) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise UserError(f"{path}, line {error.lineno}: damaged JSON: {error.msg}") from None


def check_format(document: Any, path: Path, name: str, version: int) -> None:
    if not isinstance(document, dict) or document.get("format") != name:
        raise UserError(f'{path} is not in the format "{name}"')
    if document.get("version") != version:
        raise UserError(f"{path} has format version {document.get('version')}. This rtloop reads version {version}")
