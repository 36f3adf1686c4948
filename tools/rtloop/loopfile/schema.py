"""The JSON Schema of loop files, from the declarations. It is of draft 7, which editors know best."""

import json
import math
import re
from typing import Any

from rtloop import _core

Schema = dict[str, Any]

MARK = "Written by rtloop schema"
_MACRO = r"\$[({]"
_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|[-+]?0[xX][0-9a-fA-F]+"
_NAME = r"[A-Za-z]\w*"
_PART = r"(\d+|\[\s*\d+\s*(:\s*\d+\s*)?\])"
_SIGNAL = rf"{_NAME}\.{_NAME}{_PART}?"
# The ends of an int stand for no limit.
_WIDEST = 2**31 - 1


def _ref(name: str) -> Schema:
    return {"$ref": f"#/definitions/{name}"}


def _string(pattern: str) -> Schema:
    """Or any that holds a macro."""
    return {"type": "string", "pattern": rf"^\s*({pattern})\s*$|{_MACRO}"}


def _either(*forms: Schema) -> Schema:
    return {"anyOf": list(forms)}


def _list(items: Schema) -> Schema:
    return {"type": "array", "items": items}


_DEFINITIONS = {
    "macro": {"type": "string", "pattern": _MACRO},
    "numeral": _string(_NUMBER),
    "quantity": _string(rf"({_NUMBER})(\s*[^\s\d.,]|\s+1/)[^,]*|{_NUMBER}"),
    "element": _either({"type": "number"}, _ref("numeral")),
    "vector": _either(_ref("element"), _string(r"\[[^\]]*\]"), _list(_ref("element")), _list(_list(_ref("element")))),
    "flag": _either({"type": "boolean"}, {"enum": [0, 1]}, _string("[01]|on|off|yes|no|true|false")),
    "text": _either({"type": ["string", "number"]}, _list({"type": ["string", "number"]})),
    "indices": _either(
        {"type": "integer", "minimum": 0},
        _string(r"[\d\s,-]+"),
        _list(_either({"type": "integer", "minimum": 0}, _string(r"[\d\s,-]+"))),
    ),
    "signal": _string(_SIGNAL),
    "signals": _either(_string(rf"{_SIGNAL}(\s*,\s*{_SIGNAL})*"), _list(_ref("signal"))),
    "input": _either(_ref("signal"), _ref("vector"), _ref("quantity")),
    "file": {"description": "A table file that gives the first value", "type": "string"},
    "columns": {"description": "Which columns of the file to read: names, or numbers from 1", **_either(_ref("text"))},
    "firstRow": {
        "description": "Whether the first row is a heading or data",
        **_either({"enum": ["auto", "names", "numbers"]}, _ref("macro")),
    },
}
_OF_A_FILE = ("file", "columns", "firstRow")
_COMMON = ("publish", "nowarn")
_OF_A_STATE = "<state>."
_OF_A_GAIN = ", an array, or a signal"


def _plain(number: float) -> float:
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def _number(spec: _core.Spec, any_unit: bool) -> Schema:
    number: Schema = {"type": spec.type}
    if math.isfinite(spec.lowest) and spec.lowest > -_WIDEST:
        number["exclusiveMinimum" if spec.is_positive else "minimum"] = _plain(spec.lowest)
    if math.isfinite(spec.highest) and spec.highest != _WIDEST:
        number["maximum"] = _plain(spec.highest)
    forms = [number, _ref("quantity" if spec.unit or any_unit else "numeral")]
    # A time needs its unit, and a share its sign.
    if spec.unit in ("s", "%"):
        forms = [_string(rf"({_NUMBER})\s*{'%' if spec.unit == '%' else '([nuµμm]?s|min)'}|0")]
        forms += [{"const": 0}] if spec.lowest <= 0 and not spec.is_positive else []
    return _either(*forms, *([{"const": spec.word}] if spec.word else []))


def _accepted(option: _core.DeclaredOption) -> Schema:
    spec = option.spec
    if option.name == "nowarn":
        word = _either({"enum": _core.warning_names()}, _ref("macro"))
        return _either(word, _list(word), _string(r"({0})(\s*,\s*({0}))+".format("|".join(_core.warning_names()))))
    if option.accepted == "a signal":
        return _either(_ref("signal"))
    if spec and option.accepted.endswith(_OF_A_GAIN):
        return _either(*_number(spec, any_unit=False)["anyOf"], _ref("vector"), _ref("signal"))
    if option.form in ("signal", "channels", "signals"):
        return _either(_ref("signals" if option.form == "signals" else "input"))
    if spec and spec.type in ("number", "integer"):
        # A channel's unit is the user's.
        one = _number(spec, any_unit=option.form == "perChannel")
        return _either(*one["anyOf"], _list(one), _string(r"\[[^\]]*\]")) if option.form == "perChannel" else one
    if spec and spec.type == "choice":
        return _either({"enum": spec.choices}, _ref("macro"))
    return _either(
        _ref({"flag": "flag", "array": "vector", "indexList": "indices"}.get(spec.type if spec else "", "text"))
    )


def _default(option: _core.DeclaredOption) -> Schema:
    """Where `initial` is a value, and no remark."""
    spec, initial = option.spec, option.initial
    if not spec or initial in ("", "required", "[]") or initial.endswith(" numbers"):
        return {}
    if spec.type == "flag":
        return {"default": initial == "1"} if initial in ("0", "1") else {}
    if spec.unit not in ("s", "%"):
        initial = initial.removesuffix(f" {spec.unit}")
    is_json = spec.type == "array" or (spec.type != "text" and re.fullmatch(_NUMBER, initial))
    return {"default": json.loads(initial) if is_json else initial}


def _option(option: _core.DeclaredOption, has_one_default: bool = True) -> Schema:
    help_text = re.sub(r"\[([^\]]+)\]\(\S+\.md\S*\)", r"\1", option.help)
    default = _default(option) if has_one_default else {}
    return {"description": f"{help_text}. Accepted: {option.accepted}.", **_accepted(option), **default}


def _field_options(types: list[_core.DeclaredType]) -> Schema:
    """By what follows the field's name. They are those of any device's outputs, and `rails`."""
    options, vector = next((each.options, o.name) for each in types for o in each.options if o.form == "channels")
    endings = {"rails": _ref("vector")}
    for option in options:
        if option.name.startswith(f"{vector}."):
            ending = option.name.partition(".")[2]
            endings[ending] = _option(option, has_one_default=False)
            if option.spec and option.spec.type == "number":
                endings |= {f"{ending}.{each}": _ref(each) for each in _OF_A_FILE}
    return {rf"^{_NAME}{_PART}?\.{re.escape(ending)}$": schema for ending, schema in endings.items()}


def _pv_settings() -> dict[str, Schema]:
    """By the pattern of what follows the name of a signal or a parameter."""
    text = _ref("text")
    endings = {
        "names": {"description": "The facility's name for each element: a list, or a file", **_either(text)},
        "unit": {"description": "Engineering unit, shown in the PVs", "type": "string"},
        r"info\..+": {"description": "An info tag of the records", **_either(text)},
    }
    with_files = ["names"]
    for field in _core.record_fields():
        endings[field.name] = _option(field, has_one_default=False)
        with_files += [field.name] if field.spec and field.spec.type in ("number", "integer") else []
    return endings | {rf"({'|'.join(with_files)})\.{each}": _ref(each) for each in _OF_A_FILE}


def _of_any_name(option: _core.DeclaredOption, taken: list[str]) -> Schema:
    """For an option such as <in>.scale, whose first part the user chooses."""
    _, dot, field = option.name.partition(".")
    part = f"{_PART}?" if option.form in ("channels", "perChannel") else ""
    pattern = rf"^(?!({'|'.join(taken)})$){_NAME}{part}{re.escape(dot + field)}"
    has_file = option.form == "perChannel" and option.spec and option.spec.type == "number"
    files = {rf"{pattern}\.{each}$": _ref(each) for each in _OF_A_FILE if has_file}
    return {f"{pattern}$": _option(option, has_one_default=False), **files}


def _states(options: list[_core.DeclaredOption]) -> Schema:
    """The nest that stands for a sequence's options such as <state>.after and <state>.when0.if."""

    def of_keys(keys: Schema) -> Schema:
        rest = {"patternProperties": {_MACRO: True}, "additionalProperties": False}
        return {"type": "object", "properties": keys, **rest}

    def by_name(each: Schema) -> Schema:
        return {"type": "object", "propertyNames": _string(r"[A-Za-z]\w{0,24}"), "additionalProperties": each}

    flat = {option.name.removeprefix(_OF_A_STATE): _option(option, has_one_default=False) for option in options}
    transition = of_keys({key.removeprefix("when0."): each for key, each in flat.items() if key.startswith("when0.")})
    value = _either(_ref("element"), {"const": "present"})
    row = {"type": "array", "minItems": 2, "items": [_either({"type": "number", "minimum": 0}, _ref("quantity"))]}
    waveform = _either(value, _list(value), _list(row | {"additionalItems": _either(value, _list(value))}))
    nested = {
        "waveforms": {"description": "Constants, or breakpoints of a time and a value", **by_name(waveform)},
        "when": {"description": "The transitions, of which the first that holds is taken", **_list(transition)},
        "set": {"description": "Parameters of other blocks, with their values in this state", "type": "object"},
    }
    return by_name(of_keys({key: each for key, each in flat.items() if key.isalpha()} | nested))


def _node(declared: _core.DeclaredType, at_another_rate: _core.DeclaredType, field_options: Schema) -> Schema:
    initials = {option.name: option.initial for option in at_another_rate.options}
    keys: Schema = {"type": True}
    patterns: Schema = {_MACRO: True}
    needed = []
    own = [option.name for option in declared.options if not option.name.startswith("<")]
    for option in declared.options:
        name = option.name
        if name.startswith(_OF_A_STATE):
            continue
        if name not in own:
            patterns |= _of_any_name(option, ["type", *own])
            continue
        keys[name] = _ref(name) if name in _COMMON else _option(option, initials.get(name) == option.initial)
        if option.form in ("channels", "perChannel"):
            vector, dot, field = name.partition(".")
            pattern = f"^{re.escape(vector)}{_PART}{re.escape(dot + field)}$"
            patterns[pattern] = _ref(f"{_title(declared)}/properties/{name}")
        if option.form == "perChannel" and option.spec and option.spec.type in ("number", "integer"):
            keys |= {f"{name}.{each}": _ref(each) for each in _OF_A_FILE}
            patterns |= {rf"{pattern[:-1]}\.{each}$": _ref(each) for each in _OF_A_FILE}
        is_array = option.spec is not None and option.spec.type == "array"
        if is_array or option.form == "signal" or option.accepted.endswith(_OF_A_GAIN):
            keys |= {f"{name}.{field}": _ref(field) for field in _OF_A_FILE}
        # An array may come from a file, under more than one key.
        if option.initial == "required" and not is_array:
            others = [{"required": [f"{name}.file"]}] if option.form == "signal" else []
            needed.append(_either({"required": [name]}, *others, _ref("hasMacroKey")))
    if any(option.accepted == "a layout" for option in declared.options):
        # Any other key may wire a sent field.
        patterns |= field_options | {rf"^(?!({'|'.join(map(re.escape, keys))})$){_NAME}{_PART}?$": _ref("input")}
    if of_a_state := [option for option in declared.options if option.name.startswith(_OF_A_STATE)]:
        keys["states"] = {"description": "The states, in order", **_either(_states(of_a_state), _ref("text"))}
        # As a script has a state's keys. Any other key may wire a command.
        patterns |= {rf"^{_NAME}\.(?!unit$|width$)": True, rf"^(?!({'|'.join(keys)})$){_NAME}$": _ref("signal")}
    if any(option.accepted.endswith("an imported FMU") for option in declared.options):
        # Any other key may be one of its variables.
        patterns[rf"^{_NAME}(\.({'|'.join(_OF_A_FILE)}))?$"] = True
    patterns[rf"\.({'|'.join(_pv_settings())})$"] = True
    if declared.borrows_channels:
        patterns[rf"^\w+{_PART}|^\w+(\.\w+){{1,2}}$|^(ao|do|out)$"] = True
    return {
        "description": declared.help,
        "properties": keys,
        "patternProperties": patterns,
        "additionalProperties": False,
        **({"allOf": needed} if needed else {}),
    }


def _title(declared: _core.DeclaredType) -> str:
    return f"{'device' if declared.is_device else 'block'}.{declared.name}"


def _nodes(description: str, types: list[_core.DeclaredType]) -> Schema:
    names = [{"const": declared.name, "description": declared.help} for declared in types]
    return {
        "description": description,
        "type": "object",
        "propertyNames": {"pattern": f"^{_NAME}$|{_MACRO}"},
        "additionalProperties": {
            "type": "object",
            "required": ["type"],
            "properties": {"type": _either(*names, _ref("macro"))},
            "patternProperties": {rf"^(?!.*\.set\.).*\.{ending}$": each for ending, each in _pv_settings().items()},
            "allOf": [
                {"if": {"required": ["type"], "properties": {"type": {"const": each.name}}}, "then": _ref(_title(each))}
                for each in types
            ],
        },
    }


def schema() -> Schema:
    # A default that goes with the loop's rate is left out.
    types, at_another_rate = _core.declared_types(1000), _core.declared_types(30000)
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "$comment": MARK,
        "title": "An rtloop loop file",
        "type": "object",
        "required": ["version", "name"],
        "properties": {
            "$schema": {"description": "Where an editor finds this schema", "type": "string"},
            "version": {"description": "Of the format", **_either({"const": 1}, _string("1"))},
            "name": {"description": "The loop's name", **_string(r"[\w-]{1,40}")},
            "prefix": {"description": "Of the records' names. Without it, no records are loaded", "type": "string"},
            **{option.name: _option(option) for option in _core.loop_options()},
            "devices": _nodes("The devices, by name", [each for each in types if each.is_device]),
            "blocks": _nodes("The blocks, by name, in any order", [each for each in types if not each.is_device]),
        },
        "patternProperties": {_MACRO: True},
        "additionalProperties": False,
        "definitions": {
            **_DEFINITIONS,
            "hasMacroKey": {"not": {"propertyNames": {"not": {"pattern": _MACRO}}}},
            **{option.name: _option(option) for option in types[0].options if option.name in _COMMON},
            **{
                _title(each): _node(each, other, _field_options(types))
                for each, other in zip(types, at_another_rate, strict=True)
            },
        },
    }


def text() -> str:
    """With a line for each key of a node, which keeps it short and its changes readable."""

    def lines(value: object, depth: int) -> str:
        if depth == 4 or not isinstance(value, dict):
            return json.dumps(value)
        items = ",\n".join(
            f"{'  ' * (depth + 1)}{json.dumps(key)}: {lines(each, depth + 1)}" for key, each in value.items()
        )
        return f"{{\n{items}\n{'  ' * depth}}}"

    return lines(schema(), 0) + "\n"
