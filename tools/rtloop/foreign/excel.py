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
from rtloop.foreign.grid import Grid, Unusable, check_size, pick
from rtloop.foreign.headings import DATE, Row, below_titles, filled, is_names, is_units

_MOST_MEGABYTES = 128
_SUMMARY = re.compile(r"\s*(grand |sub)?(totals?|sum|mean|average)\W*", re.IGNORECASE)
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
                yield cell.row, cell.column, DATE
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
                    yield row, column, DATE if cell.ctype == xlrd.XL_CELL_DATE else cell.value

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


def _shown(row: Row) -> str:
    return ", ".join("a date" if isinstance(cell, Unusable) else str(cell) for cell in filled(row))


def read(path: Path, is_xlsx: bool, sheet: str | None, area: str | None, first_row: str | None) -> tuple[str, Grid]:
    sheets = {name: cells for name, cells in (_xlsx if is_xlsx else _xls)(path).items() if any(cells())}
    sheet = pick(sheet, sheets, "sheet")
    cells, top, left = _area(sheets[sheet](), area)

    start = 0 if first_row else below_titles(cells.tolist())
    left_out = [f'the title "{_shown(row)}"' for row in cells[:start].tolist() if filled(row)]
    if start:
        # The titles may reach further to either side.
        used = [column for column, below in enumerate(cells[start:].T.tolist()) if below != [None] * len(below)]
        cells, left = cells[:, used[0] : used[-1] + 1], left + used[0]
    first, names = cells[start].tolist(), None
    if first_row == "names" or (not first_row and is_names(first, top + start)):
        names = ["" if cell is None else " ".join(str(cell).split()) for cell in first]
        if odd := [cell for cell in first if isinstance(cell, Unusable)]:
            raise UserError(f"a name in row {top + start} {odd[0].why}")
        start += 1
        if start + 1 < len(cells) and is_units(units := cells[start].tolist(), cells[-1].tolist()):
            left_out.append(f"the units in row {top + start}, {_shown(units)}")
            start += 1
    for number, row in enumerate(cells[start:].tolist(), top + start):
        if len(row) > 1 and row == [None] * len(row):
            raise UserError(f"row {number} is empty, so a row may be missing or another table begin: give a --range")
        if not area and isinstance(row[0], str) and _SUMMARY.fullmatch(row[0]):
            raise UserError(f'row {number}, "{row[0]}", may only sum up the others: give a --range, with or without it')
    for (row, column), cell in np.ndenumerate(cells):
        # Text is in the writer's locale, where the point may separate thousands.
        if row >= start and isinstance(cell, str) and re.fullmatch(r"\s*[-+]?[1-9]\d{0,2}\.\d{3}\s*", cell):
            cells[row, column] = Unusable(f'is the text "{cell}", whose point may separate thousands')

    def place(row: int, column: int) -> str:
        return f"{get_column_letter(left + column)}{top + start + row}"

    return sheet, Grid(
        cells[start:], names, place, left_out, left, ". If the row is no data, give a --range without it"
    )
