"""The keys of a campaign's file, and what each accepts."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from rtloop.errors import UserError, guess
from rtloop.lab.plan import CYCLICTEST_MODES, LOADS, WAITS, Settings, parse_cpu
from rtloop.quantities import parse_count, parse_percent, parse_rate, parse_time

_SET_BY_CELL = re.compile(r"(?:^|[\s,])(rate|wait|cpu|priority|realtime)\s*=", re.IGNORECASE)
_PROBLEMS = {
    "string_type": "{} is not text. Accepted: text in quotes",
    "model_type": "{} is not a table. Accepted: a heading in brackets, with its keys below it",
}


def _parsed(parse: Callable[[Any], Any]) -> BeforeValidator:
    """pydantic gives the key only for a ValueError."""

    def validate(value: object) -> Any:
        try:
            return parse(value)
        except UserError as error:
            raise ValueError(error) from None

    return BeforeValidator(validate)


def _axis(parse: Callable[[Any], Any]) -> BeforeValidator:
    def parse_all(value: object) -> list[Any]:
        if value == []:
            raise UserError("the list is empty. Accepted: one value, or more")
        return list(map(parse, _listed(value)))

    return _parsed(parse_all)


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _choice(choices: Sequence[str], value: object) -> str:
    for choice in choices:
        if str(value).strip().lower().replace("_", "-") == choice.replace("_", "-"):
            return choice
    raise UserError(f'"{value}" is not known.{guess(str(value), choices)} Accepted: {", ".join(choices)}')


def _load(value: object) -> str:
    parts = {_choice(LOADS, part) for part in str(value).split("+")}
    return "+".join(load for load in LOADS[1:] if load in parts) or "idle"


def _loop_options(value: object) -> object:
    if taken := _SET_BY_CELL.search(str(value)):
        raise UserError(f"the campaign itself sets {taken[1]}=, so leave it out here")
    if re.search(r'["\\\n]', str(value)):
        raise UserError("quotes, backslashes and line ends are not accepted")
    return value


class _Table(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _in_any_case(cls, table: object) -> object:
        if not isinstance(table, dict):
            return table
        values = {}
        for written, value in table.items():
            if (key := written.lower().replace("-", "_")) in values:
                raise ValueError(f"{key} is given twice")
            values[key] = value
        return values


class MatrixTable(_Table):
    rate: Annotated[list[float], _axis(parse_rate)] = [1e3]
    tuned: Annotated[list[bool], _axis(lambda value: _choice(("true", "false"), value) == "true")] = [True]
    wait: Annotated[list[str], _axis(partial(_choice, WAITS))] = ["sleep"]
    load: Annotated[list[str], _axis(_load)] = ["idle"]
    duration: Annotated[list[float], _axis(parse_time)] = [10.0]


class SearchTable(_Table):
    wait: Annotated[list[str], _axis(partial(_choice, WAITS))] = ["hybrid"]
    load: Annotated[list[str], _axis(_load)] = ["idle"]
    duration: Annotated[list[float], _axis(parse_time)] = [2.0]
    lowest: Annotated[float, _parsed(parse_rate)] = 100.0
    highest: Annotated[float, _parsed(parse_rate)] = 2e6
    missed: Annotated[float, _parsed(parse_percent)] = 0.1

    @model_validator(mode="after")
    def _can_run(self) -> "SearchTable":
        if self.lowest >= self.highest:
            raise ValueError("lowest is not below highest")
        if any("pi_stress" in load for load in self.load):
            raise ValueError("a search cannot run under pi_stress, which a loop at its limit never lets run")
        return self


class CampaignFile(_Table):
    version: object = None
    name: str = ""
    cpu: Annotated[str, _parsed(parse_cpu)] = Settings.cpu
    priority: Annotated[int, _parsed(partial(parse_count, lowest=10, highest=99))] = Settings.priority
    cyclictest: Annotated[str, _parsed(partial(_choice, CYCLICTEST_MODES))] = Settings.cyclictest
    ca_records: Annotated[int, _parsed(parse_count)] = Settings.ca_records
    ca_period: Annotated[float, _parsed(parse_time)] = Settings.ca_period
    options: Annotated[str, _parsed(_loop_options)] = ""
    nodes: str = ""
    rules: str = ""
    matrix: Annotated[list[MatrixTable], BeforeValidator(_listed)] = []
    search: Annotated[list[SearchTable], BeforeValidator(_listed)] = []


def _unknown(key: str, table: object) -> str:
    homes: dict[str, type[_Table]] = {"": CampaignFile, "matrix": MatrixTable, "search": SearchTable}
    known = homes[str(table)].model_fields
    hint = guess(key, known)
    if (home := next((name for name, model in homes.items() if key in model.model_fields), None)) is not None:
        hint = f" It belongs in a [[{home}]]." if home else " It belongs above the first table."
    return f'"{key}" is not known here.{hint} Accepted: {", ".join(known)}'


def check(document: dict[str, Any], path: Path) -> CampaignFile:
    try:
        return CampaignFile.model_validate(document)
    except ValidationError as errors:
        error = errors.errors()[0]
    where, keys, table = str(path), list(error["loc"]), ""
    if len(keys) > 1:
        table = str(keys.pop(0))
        where += f", {table} {int(keys.pop(0)) + 1}"
    if error["type"] == "extra_forbidden":
        raise UserError(f"{where}: {_unknown(str(keys[0]), table)}")
    problem = error.get("ctx", {}).get("error") or _PROBLEMS.get(error["type"], error["msg"]).format(error["input"])
    raise UserError(": ".join(map(str, (where, *keys, problem))))
