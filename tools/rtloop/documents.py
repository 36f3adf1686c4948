"""Makes a dataclass of what a JSON file holds. pydantic is slow to import, so it is loaded at the first use."""

import functools
import json
from typing import Any, TypeVar, cast

from rtloop.errors import UserError

T = TypeVar("T")

# pydantic would otherwise take true for 1, "5" for 5, and NaN for a figure.
_STRICT: dict[str, dict[str, Any]] = {
    "str": {"strict": True},
    "bool": {"strict": True},
    "int": {"strict": True, "ge": 0, "lt": 2**63},
    "float": {"strict": True, "allow_inf_nan": False},
}
# By the start of pydantic's name for the error
_ACCEPTED = {
    ("string",): "text",
    ("bool",): "true or false",
    ("int", "greater", "less"): "a whole number from 0 up",
    ("float", "finite"): "a finite number",
    ("list", "tuple"): "a list",
    ("dict", "dataclass"): "an object",
}


def _tightened(schema: Any) -> Any:
    if isinstance(schema, list):
        return list(map(_tightened, schema))
    if not isinstance(schema, dict):
        return schema
    # A default is for a new object. In a file it would hide that a field, such as a fault, was lost.
    if schema.get("type") == "default" and schema.get("default", ...) is not None:
        return _tightened(schema["schema"])
    return {key: _tightened(value) for key, value in schema.items()} | _STRICT.get(str(schema.get("type")), {})


@functools.cache
def _validator(kind: Any) -> Any:
    from pydantic import TypeAdapter
    from pydantic_core import SchemaValidator

    return SchemaValidator(_tightened(TypeAdapter(kind).core_schema))


def validate(kind: type[T], fields: object, where: str) -> T:
    """Every field must be there, unless its default is None. Others are ignored. `where` starts the message."""
    from pydantic import ValidationError

    try:
        made: T = _validator(cast(Any, kind)).validate_python(fields)
    except ValidationError as errors:
        error = errors.errors()[0]
        place = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in error["loc"]).lstrip(".") or "it"
        if error["type"] == "missing":
            raise UserError(f"{where}: {place} is missing") from None
        accepted = next((text for names, text in _ACCEPTED.items() if error["type"].startswith(names)), error["msg"])
        given = json.dumps(error["input"], default=str)[:40]
        raise UserError(f"{where}: {place} is {given}. Accepted: {accepted}") from None
    return made
