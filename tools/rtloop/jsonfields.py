"""Reads a dataclass from JSON, holding each field to its annotation."""

import dataclasses
import functools
import json
import sys
import typing
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")

_hints: Callable[[type], dict[str, Any]] = functools.cache(typing.get_type_hints)
_ACCEPTED: dict[type, str] = {
    str: "text",
    bool: "true or false",
    int: "a whole number from 0 up",
    float: "a finite number",
    list: "a list",
    dict: "an object",
}


def _fits(value: Any, kind: type) -> bool:
    if kind is int:
        return type(value) is int and 0 <= value < 2**63
    if kind is float:
        return type(value) in (int, float) and abs(value) <= sys.float_info.max
    return isinstance(value, kind)


def _read(kind: Any, value: Any, place: str) -> Any:
    if kind is Any:
        return value
    plain = dict if dataclasses.is_dataclass(kind) else typing.get_origin(kind) or kind
    if not _fits(value, plain):
        raise ValueError(f"{place} is {json.dumps(value, default=str)[:40]}. Accepted: {_ACCEPTED[plain]}")
    if hasattr(kind, "from_json"):
        return kind.from_json(value)
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return read_fields(kind, value, f"{place}.")
    if plain is list:
        return [_read(typing.get_args(kind)[0], each, f"{place}[{index}]") for index, each in enumerate(value)]
    if plain is dict:
        return {key: _read(typing.get_args(kind)[1], each, f"{place}.{key}") for key, each in value.items()}
    return plain(value)


def read_fields(kind: type[T], fields: dict[str, Any], place: str = "") -> T:
    """Every field must be there, and others are ignored. Raises ValueError with the field's place."""
    hints = _hints(kind)
    if missing := [name for name in hints if name not in fields]:
        raise ValueError(f"{place}{missing[0]} is missing")
    return kind(**{name: _read(hint, fields[name], place + name) for name, hint in hints.items()})
