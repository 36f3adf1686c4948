"""Excel's workbooks: .xlsx through openpyxl, and the older .xls through xlrd."""

import datetime
import io
import re
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import openpyxl
from openpyxl.utils import get_column_letter, range_boundaries

from rtloop.errors import UserError
from rtloop.foreign.grid import Grid, Unusable, check_size, is_word, pick

_MOST_MEGABYTES = 128
_SUMMARY = re.compile(r"\s*(grand |sub)?(totals?|sum|mean|average)\W*", re.IGNORECASE)
_DATE = Unusable("is a date or a time")
# The row and the column, from 1, and the value
Cells = Iterator[tuple[int, int, object]]
Sheets = dict[str, Callable[[], Cells]]


def _xlsx(path: Path) -> Sheets:
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise UserError("it is an archive, but no .xlsx workbook. Save a spreadsheet as .xlsx")
        if sum(member.file_size for member in archive.infolist()) > _MOST_MEGABYTES << 20:
            raise UserError(f"unpacked, it is larger than {_MOST_MEGABYTES} MB")
        # A program that cannot calculate marks the workbook so, and may store 0 for each formula.
        is_stale = re.search(rb'fullCalcOnLoad="(1|true)"', archive.read("xl/workbook.xml"))
    # From a file object, since openpyxl would judge a name by its ending.
    values, formulas = (openpyxl.load_workbook(path.open("rb"), True, data_only=only) for only in (True, False))

    def cells(name: str) -> Cells:
        def stored(book: Any) -> Iterator[Any]:
            # Some programs state too small a size.
            book[name].reset_dimensions()
            return (cell for row in book[name].rows for cell in row)

        for cell, source in zip(stored(values), stored(formulas), strict=True):
            if source.data_type == "f" and (is_stale or (cell.value is None and cell.data_type == "n")):
                yield cell.row, cell.column, Unusable("is a formula without its value: open and save the workbook")
            elif cell.data_type == "e":
                yield cell.row, cell.column, Unusable(f"is the error {cell.value}")
            elif isinstance(cell.value, datetime.date | datetime.time | datetime.timedelta):
                yield cell.row, cell.column, _DATE
            # pandas writes NaN as empty text, which must count even in the last row.
            elif cell.value is not None or cell.data_type != "n":
                yield cell.row, cell.column, "" if cell.value is None else cell.value

    return {sheet.title: partial(cells, sheet.title) for sheet in values.worksheets}


def _xls(path: Path) -> Sheets:
    import xlrd

    def cells(sheet: Any) -> Cells:
        for row, line in enumerate(sheet.get_rows(), 1):
            for column, cell in enumerate(line, 1):
                if cell.ctype == xlrd.XL_CELL_ERROR:
                    yield row, column, Unusable(f"is the error {xlrd.error_text_from_code[cell.value]}")
                elif cell.ctype != xlrd.XL_CELL_EMPTY:
                    yield row, column, _DATE if cell.ctype == xlrd.XL_CELL_DATE else cell.value

    book = xlrd.open_workbook(path, logfile=io.StringIO(), ragged_rows=True)
    return {sheet.name: partial(cells, sheet) for sheet in book.sheets()}


def _area(cells: Cells, area: str | None) -> tuple[Any, int, int]:
    """The cells of a range, with its top row and left column. A side that it leaves open ends with the cells."""
    try:
        left, top, right, bottom = range_boundaries(area) if area else (None,) * 4
    except ValueError:
        raise UserError(f'--range "{area}" is not understood. Accepted: such as B3:F20 or B:D') from None
    inside = {
        (r, c): value for r, c, value in cells if (top or r) <= r <= (bottom or r) and (left or c) <= c <= (right or c)
    }
    if not inside:
        raise UserError(f"it has nothing in {area}")
    rows, columns = zip(*inside, strict=True)
    top, left = top or min(rows), left or min(columns)
    check_size(shape := ((bottom or max(rows)) - top + 1, (right or max(columns)) - left + 1))
    array = np.full(shape, None)
    for (row, column), value in inside.items():
        array[row - top, column - left] = value
    return array, top, left


def _is_heading(row: list[Any], number: int) -> bool:
    filled = [cell for cell in row if cell not in (None, "")]
    has_corner = len(row) > 1 and (row[0] in (None, "") or is_word(row[0]))
    rest = row[has_corner:]
    counts = rest == list(range(len(rest)))
    # pandas numbers unnamed columns from 0. Only an empty corner shows that those are no data.
    if filled and (all(map(is_word, filled)) or (counts and not row[0] and has_corner)):
        return True
    is_numbered = counts or (has_corner and (not row[0] or rest == list(range(1, len(row)))))
    if is_numbered or any(isinstance(cell, str) for cell in rest):
        raise UserError(f"row {number} may hold the columns' names: give --first-row names or numbers, or a --range")
    return False


def read(path: Path, is_xlsx: bool, sheet: str | None, area: str | None, first_row: str | None) -> tuple[str, Grid]:
    sheets = {name: cells for name, cells in (_xlsx if is_xlsx else _xls)(path).items() if any(cells())}
    sheet = pick(sheet, sheets, "sheet")
    cells, top, left = _area(sheets[sheet](), area)

    # A title is one cell of text. It is known as such only above a row of names.
    start = 0
    filled = ([cell for cell in row if cell not in (None, "")] for row in cells)
    titles: list[str] = []
    for index, row in enumerate(filled if cells.shape[1] > 1 and not first_row else ()):
        if len(row) > 1 or not all(map(is_word, row)):
            start = index if len(row) > 1 and all(map(is_word, row)) else 0
            break
        titles += row
    first, names = cells[start].tolist(), None
    if first_row == "names" or (not first_row and _is_heading(first, top + start)):
        names = ["" if cell is None else " ".join(str(cell).split()) for cell in first]
        if odd := [cell for cell in first if isinstance(cell, Unusable)]:
            raise UserError(f"a name in row {top + start} {odd[0].why}")
    left_out = [f'the title "{title}"' for title in titles if start]
    start += names is not None
    for number, row in enumerate(cells[start:].tolist(), top + start):
        if len(row) > 1 and row == [None] * len(row):
            raise UserError(f"row {number} is empty, so a row may be missing or another table begin: give a --range")
        if not area and isinstance(row[0], str) and _SUMMARY.fullmatch(row[0]):
            raise UserError(f'row {number}, "{row[0]}", may only sum up the others: give a --range, with or without it')
    for (row, column), cell in np.ndenumerate(cells):
        # Text is in the writer's locale, where the point may separate thousands.
        if row >= start and isinstance(cell, str) and re.fullmatch(r"\s*[-+]?[1-9]\d{0,2}\.\d{3}\s*", cell):
            cells[row, column] = Unusable(f'is the text "{cell}", whose point may separate thousands')
    return sheet, Grid(cells[start:], names, lambda r, c: f"{get_column_letter(left + c)}{top + start + r}", left_out)
