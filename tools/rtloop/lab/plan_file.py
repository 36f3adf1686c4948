"""Reads a campaign's TOML file."""

import itertools
import math
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from rtloop.errors import UserError, guess
from rtloop.lab.plan import CYCLICTEST_MODES, LOADS, WAITS, Cell, Plan, Search, Settings
from rtloop.quantities import parse_count, parse_percent, parse_rate, parse_time
from rtloop.textfiles import read_text

VERSION = 1
MOST_CELLS = 10_000
SHIPPED = Path(__file__).parents[1] / "campaigns"
_SET_BY_CELL = re.compile(r"(?:^|[\s,])(rate|wait|cpu|priority|realtime)\s*=", re.IGNORECASE)

Parser = Callable[[Any], Any]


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


def _choice(choices: Sequence[str]) -> Parser:
    def parse(value: object) -> str:
        for choice in choices:
            if str(value).strip().lower().replace("_", "-") == choice.replace("_", "-"):
                return choice
        raise UserError(f'"{value}" is not known.{guess(str(value), choices)} Accepted: {", ".join(choices)}')

    return parse


def parse_cpu(value: object) -> str:
    if str(value).strip().lower() == "last":
        return "last"
    try:
        return str(parse_count(value, 0, 1023))
    except UserError as error:
        raise UserError(f"{error}, or last") from None


def _load(value: object) -> str:
    parts = set(map(_choice(LOADS), str(value).split("+")))
    return "+".join(load for load in LOADS[1:] if load in parts) or "idle"


def _flag(value: object) -> bool:
    return bool(_choice(("true", "false"))(value) == "true")


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise UserError(f"{value} is not text. Accepted: text in quotes")
    return value


def _loop_options(value: object) -> str:
    if taken := _SET_BY_CELL.search(_text(value)):
        raise UserError(f"the campaign itself sets {taken[1]}=, so leave it out here")
    if re.search(r'["\\\n]', _text(value)):
        raise UserError("quotes, backslashes and line ends are not accepted")
    return _text(value)


def _axis(parse: Parser) -> Parser:
    def parse_all(value: object) -> list[Any]:
        if value == []:
            raise UserError("the list is empty. Accepted: one value, or more")
        return [parse(element) for element in (value if isinstance(value, list) else [value])]

    return parse_all


def _tables(value: object) -> list[Any]:
    tables = value if isinstance(value, list) else [value]
    if not all(isinstance(table, dict) for table in tables):
        raise UserError("this is not a table. Accepted: a heading in brackets, with its keys below it")
    return tables


_TOP: Mapping[str, Parser] = {
    "version": lambda value: value,
    "name": _text,
    "cpu": parse_cpu,
    "priority": lambda value: parse_count(value, 10, 99),
    "cyclictest": _choice(CYCLICTEST_MODES),
    "ca_records": parse_count,
    "ca_period": parse_time,
    "options": _loop_options,
    "nodes": _text,
    "rules": _text,
    "matrix": _tables,
    "search": _tables,
}
_SHARED_AXES = {"wait": _axis(_choice(WAITS)), "load": _axis(_load), "duration": _axis(parse_time)}
_MATRIX = {"rate": _axis(parse_rate), "tuned": _axis(_flag), **_SHARED_AXES}
_MATRIX_DEFAULTS: dict[str, Any] = {
    "rate": [1e3],
    "tuned": [True],
    "wait": ["sleep"],
    "load": ["idle"],
    "duration": [10.0],
}
_SEARCH = {**_SHARED_AXES, "lowest": parse_rate, "highest": parse_rate, "missed": parse_percent}
_SEARCH_DEFAULTS: dict[str, Any] = {
    "wait": ["hybrid"],
    "load": ["idle"],
    "duration": [2.0],
    "lowest": 100.0,
    "highest": 2e6,
    "missed": 0.1,
}


def _read_table(table: Mapping[str, Any], parsers: Mapping[str, Parser], where: str) -> dict[str, Any]:
    values = {}
    for written, value in table.items():
        key = written.lower().replace("-", "_")
        if key not in parsers:
            home = "above the first table" if key in _TOP else "in a [[matrix]]" if key in _MATRIX else ""
            hint = f" It belongs {home}." if home else guess(key, parsers)
            raise UserError(f'{where}: "{written}" is not known here.{hint} Accepted: {", ".join(parsers)}')
        if key in values:
            raise UserError(f"{where}: {key} is given twice")
        try:
            values[key] = parsers[key](value)
        except UserError as error:
            raise UserError(f"{where}: {written}: {error}") from None
    return values


def _require_few(count: int, where: str) -> None:
    if count > MOST_CELLS:
        raise UserError(f"{where}: that makes {count} cells and searches. Accepted: up to {MOST_CELLS}")


def _combinations(axes: Mapping[str, Any], names: Sequence[str], where: str) -> Iterator[tuple[Any, ...]]:
    _require_few(math.prod(len(axes[name]) for name in names), where)
    return itertools.product(*(axes[name] for name in names))


def _cells(table: Mapping[str, Any], where: str, duration: float | None) -> Iterator[Cell]:
    axes = _MATRIX_DEFAULTS | _read_table(table, _MATRIX, where) | ({"duration": [duration]} if duration else {})
    for length, rate, load, tuned, wait in _combinations(axes, ("duration", "rate", "load", "tuned", "wait"), where):
        yield Cell(rate, wait, tuned, load, length)


def _searches(table: Mapping[str, Any], where: str, duration: float | None) -> Iterator[Search]:
    axes = _SEARCH_DEFAULTS | _read_table(table, _SEARCH, where) | ({"duration": [duration]} if duration else {})
    if axes["lowest"] >= axes["highest"]:
        raise UserError(f"{where}: lowest is not below highest")
    for length, load, wait in _combinations(axes, ("duration", "load", "wait"), where):
        if "pi_stress" in load:
            raise UserError(f"{where}: a search cannot run under pi_stress, which a loop at its limit never lets run")
        yield Search(wait, load, length, axes["lowest"], axes["highest"], axes["missed"])


def _parse_toml(path: Path) -> dict[str, Any]:
    # Text pasted from a web page has no-break spaces.
    text = read_text(path).replace("\xa0", " ")
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        number = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(number[1]) - 1].strip() if number else ""
        hint = f': {line[:80]}. Words and quantities take straight quotes, as in rate = "1kHz"' if "=" in line else ""
        raise UserError(f"{path} is not valid TOML: {error}{hint}") from None


def read_plan(path: Path, duration: float | None = None) -> Plan:
    """`duration` replaces that of every cell and trial."""
    document = _parse_toml(path)
    if str(document.get("version", VERSION)) != str(VERSION):
        raise UserError(f"{path} has version {document['version']}. This rtloop reads version {VERSION}")
    top = _read_table(document, _TOP, str(path))
    top.pop("version", None)
    name = top.pop("name", "") or path.stem
    cells: list[Cell] = []
    searches: list[Search] = []
    for number, table in enumerate(top.pop("matrix", []), 1):
        cells += _cells(table, f"{path}, matrix {number}", duration)
        _require_few(len(cells), str(path))
    for number, table in enumerate(top.pop("search", []), 1):
        searches += _searches(table, f"{path}, search {number}", duration)
        _require_few(len(cells) + len(searches), str(path))
    if top.get("rules"):
        top["rules"] = read_text(path.parent / top["rules"])

    cells = list(dict.fromkeys(cells))
    left_out = [f"{cell}: {cell.why_impossible}" for cell in cells if cell.why_impossible]
    cells = [cell for cell in cells if not cell.why_impossible]
    if not cells and not searches:
        raise UserError(f"{path} has nothing to run: {left_out[0] if left_out else 'add a [[matrix]] or a [[search]]'}")
    return Plan(name, Settings(**top), cells, list(dict.fromkeys(searches)), left_out)
