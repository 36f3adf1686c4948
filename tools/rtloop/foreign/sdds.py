"""SDDS, as text or binary, through pysdds."""

import io
import re
from functools import partial
from pathlib import Path
from typing import Any

import pysdds

from rtloop.errors import UserError
from rtloop.foreign.grid import Variables, of_array, of_columns, pick

COLUMNS = "columns"
_MOST_MEGABYTES = 64
_HEADER = re.compile(rb"(?ms).*?^[ \t]*&data\b.*?&end[^\n]*\n")
_COMMENT = re.compile(rb'(?m)^[ \t]*!.*\n?|("(?:\\.|[^"\\\n])*"|\\.)|!.*')
_NUMERAL = re.compile(r'(?<![^\s"])[-+]?\.?\d')


def _parse(data: bytes, header_only: bool = False) -> Any:
    return pysdds.read(io.BufferedReader(io.BytesIO(data)), header_only=header_only)


def _parse_text(header: bytes, body: bytes) -> Any:
    """pysdds rounds numbers, and passes over extra or missing ones. So they are read as strings, and counted."""
    # It fails on this field.
    if more := re.search(rb"\badditional_header_lines\s*=\s*(\d+),?", header):
        header, body = header.replace(more[0], b""), body.split(b"\n", int(more[1]))[-1]
    body = _COMMENT.sub(rb"\1", re.sub(rb"[\x80-\xff]", b"?", body)).rstrip() + b"\n"
    file = _parse(re.sub(rb'\btype\s*=\s*"?\w+"?', b"type=string", header) + body)
    found = [parameter.data for parameter in file.parameters if parameter.fixed_value is None]
    found += [[*page.shape, *page.ravel()] for array in file.arrays for page in array.data]
    found += [page for column in file.columns for page in column.data]
    if file.columns and not file.data.no_row_counts:
        found.append(list(map(len, file.columns[0].data)))
    read = sum(len(_NUMERAL.findall(str(value))) for values in found for value in values)
    if (held := len(_NUMERAL.findall(body.decode()))) != read:
        raise UserError(f"it has {held} numbers, and its header and counts account for {read}")
    return file


def variables(path: Path, page: str | None) -> Variables:
    if path.stat().st_size > _MOST_MEGABYTES << 20:
        raise UserError(f"it is larger than {_MOST_MEGABYTES} MB: take out what you need with sddsconvert")
    if not (match := _HEADER.match(data := path.read_bytes().removeprefix(b"\xef\xbb\xbf"))):
        raise UserError("its SDDS header has no &data line")
    # pysdds takes only ASCII, and units may have µ.
    header, body = re.sub(rb"[\x80-\xff]", b"?", match[0]), data[match.end() :]
    if not body.strip():
        return {}
    file = _parse_text(header, body) if _parse(header, header_only=True).mode == "ascii" else _parse(header + body)
    index = int(pick(page, [str(number + 1) for number in range(file.n_pages)], "page")) - 1
    found: Variables = {array.name: partial(of_array, array.data[index]) for array in file.arrays}
    if file.columns:
        found[COLUMNS] = partial(of_columns, file.column_names, [column.data[index] for column in file.columns])
    return found
