"""What stands above a sheet's numbers: titles, names and units. A row that may be data is none of these."""

import re
from typing import Any

from rtloop.errors import UserError
from rtloop.foreign.grid import Unusable, is_number, is_word

Row = list[Any]
DATE = Unusable("is a date or a time")
_FAILURE = re.compile(r"\W*(err(or)?|missing|invalid|overflow|true|false|fail(ed)?|bad)\W*|#.+|.*[\s:=]-?[\d.,]+", re.I)
_NO_UNIT = re.compile(r"[\[(]?(-|1|1/\D+)[\])]?")


def filled(row: Row) -> Row:
    return [cell for cell in row if cell not in (None, "")]


def _stem(cell: Any) -> str | None:
    """The same for H1 and H12"""
    return re.sub(r"\d+", "0", cell) if is_word(cell) else None


def below_titles(rows: list[Row]) -> int:
    """Where the table starts. Titles are known as such only above a row of names."""
    corner, last = next(((at, cell) for at, cell in enumerate(rows[-1]) if filled([cell])), (0, None))
    fewest = 1 if max(len(filled(row)) for row in rows[-2:]) == 1 else 2
    start, is_open = None, True
    for index, row in enumerate(map(filled, rows)):
        others = [cell for cell in row if not is_word(cell) and cell is not DATE]
        # "Serial number, 4711" can be no row where the rows have no names.
        is_setting = len(others) == 1 and start is None and is_word(row[0]) and is_number(last)
        if (others and not is_setting) or (is_word(last) and _stem(rows[index][corner]) == _stem(last)):
            break
        if is_open and len(row) >= fewest and all(map(is_word, row)):
            if index and all(cell.isalpha() and _FAILURE.fullmatch(cell) for cell in row):
                break
            start, is_open = index, False
        # An empty row ends a block of titles, however much they look like names.
        is_open = is_open or not row
    return start or 0


def is_names(row: Row, number: int) -> bool:
    has_corner = len(row) > 1 and (row[0] in (None, "") or is_word(row[0]))
    rest = row[has_corner:]
    counts = rest == list(range(len(rest)))
    # pandas numbers unnamed columns from 0. Only an empty corner shows that those are no data.
    if filled(row) and (all(map(is_word, filled(row))) or (counts and not row[0] and has_corner)):
        return True
    is_numbered = counts or (has_corner and (not row[0] or rest == list(range(1, len(row)))))
    if is_numbered or any(isinstance(cell, str) for cell in rest):
        raise UserError(f"row {number} may hold the columns' names: give --first-row names or numbers, or a --range")
    return False


def is_units(row: Row, last: Row) -> bool:
    """Of a row below the names, judged as in the IOC by the columns in which the last row has numbers."""
    is_named = not is_number(last[0]) and row[0] and not re.fullmatch(r"(?i)\W*(units?)?\W*", str(row[0]))
    if is_named or is_number(row[0]) or any(isinstance(cell, Unusable) for cell in row):
        return False
    cells = [
        str(cell).strip().removesuffix(".0")
        for cell, below in zip(row, last, strict=True)
        if is_number(below) and cell is not None
    ]
    words = [
        cell for cell in cells if (is_word(cell) or cell.strip("[()]") in ("%", "°")) and not _FAILURE.fullmatch(cell)
    ]
    return len(words) > cells.count("1") and all(cell in words or _NO_UNIT.fullmatch(cell) for cell in filled(cells))
