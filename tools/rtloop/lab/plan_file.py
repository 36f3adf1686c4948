"""Reads a campaign's TOML file."""

import itertools
import math
import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from rtloop.errors import UserError, guess
from rtloop.lab.plan import Cell, Plan, Search, Settings
from rtloop.textfiles import read_text

VERSION = 1
MOST_CELLS = 10_000
SHIPPED = Path(__file__).parents[1] / "campaigns"


def shipped_names() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.toml"))


def find(name: str) -> Path:
    """A file, or else a campaign that ships with rtloop."""
    if Path(name).is_file() or (Path(name).exists() and not Path(name).is_dir()):
        return Path(name)
    if name in shipped_names():
        return SHIPPED / f"{name}.toml"
    near = guess(name, shipped_names())
    raise UserError(f"there is no file {name}.{near} Accepted: a TOML file, or one of {', '.join(shipped_names())}")


def _combinations(where: str, earlier: int, *axes: Sequence[Any]) -> Iterator[tuple[Any, ...]]:
    if (count := earlier + math.prod(map(len, axes))) > MOST_CELLS:
        raise UserError(f"{where}: that makes {count} cells and searches. Accepted: up to {MOST_CELLS}")
    return itertools.product(*axes)


def _parse_toml(path: Path) -> dict[str, Any]:
    # Text pasted from a web page has no-break spaces.
    text = read_text(path).replace("\xa0", " ")
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        number = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(number[1]) - 1].strip() if number else ""
        hint = '. Words and quantities take straight quotes, as in rate = "1kHz"' if "=" in line else ""
        raise UserError(f"{path} is not valid TOML: {error}{': ' if line else ''}{line[:80]}{hint}") from None


def read_plan(path: Path, duration: float | None = None) -> Plan:
    """`duration` replaces that of every cell and trial."""
    # pydantic is slow to import.
    from rtloop.lab.plan_schema import check

    document = _parse_toml(path)
    if str(document.get("version", VERSION)) != str(VERSION):
        raise UserError(f"{path} has version {document['version']}. This rtloop reads version {VERSION}")
    file = check(document, path)
    cells: list[Cell] = []
    searches: list[Search] = []
    for number, matrix in enumerate(file.matrix, 1):
        axes = ([duration] if duration else matrix.duration, matrix.rate, matrix.load, matrix.tuned, matrix.wait)
        for length, rate, load, tuned, wait in _combinations(f"{path}, matrix {number}", len(cells), *axes):
            cells.append(Cell(rate, wait, tuned, load, length))
    for number, search in enumerate(file.search, 1):
        where, lengths = f"{path}, search {number}", [duration] if duration else search.duration
        for length, load, wait in _combinations(where, len(cells) + len(searches), lengths, search.load, search.wait):
            searches.append(Search(wait, load, length, search.lowest, search.highest, search.missed))
    settings = {field.name: getattr(file, field.name) for field in fields(Settings)}
    if file.rules:
        settings["rules"] = read_text(path.parent / file.rules)

    cells = list(dict.fromkeys(cells))
    left_out = [f"{cell}: {cell.why_impossible}" for cell in cells if cell.why_impossible]
    cells = [cell for cell in cells if not cell.why_impossible]
    if not cells and not searches:
        raise UserError(f"{path} has nothing to run: {left_out[0] if left_out else 'add a [[matrix]] or a [[search]]'}")
    return Plan(file.name or path.stem, Settings(**settings), cells, list(dict.fromkeys(searches)), left_out)
