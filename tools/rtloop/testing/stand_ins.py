"""A copy of a loop file with `sim` in the place of devices, so that an IOC can run it without the hardware."""

import re
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import json5
import numpy as np

import rtloop
from rtloop import _core
from rtloop.errors import UserError, guess
from rtloop.offline.arguments import about, seconds
from rtloop.offline.sources import file_text
from rtloop.testing.sim_plant import channel_counts, sim_options
from rtloop.testing.startup import LOOP_FILES, Word, names_file

# What the engine takes of any device's channels, and of any node
_KEPT = re.compile(
    r"a[io](\d+|\[.*\])?(\.(scale|offset|unit|min|max|safe|ramp|slew|fade))?|publish|nowarn", re.IGNORECASE
)


def _setting(key: str) -> str:
    """What the key gives, itself or through a table file."""
    return re.sub(r"\.(file|columns|firstrow)$", "", key.lower())


def _sets_a_pv(key: str) -> bool:
    fields = "|".join(field.name for field in _core.record_fields())
    return bool(re.fullmatch(rf"a[io](\d+|\[.*\])?\.({fields}|names|info\..+)", _setting(key), re.IGNORECASE))


def _with_layouts(loop: "rtloop.Loop", name: str, device: Mapping[str, Any]) -> dict[str, Any]:
    fields = [field.lower() for groups in loop._native.groups(name) for field in groups]
    of_fields = "".join(rf"{field}(\d+|\[.*\])?(\..*)?|" for field in fields)
    wanted = re.compile(of_fields + "rx|tx|byteOrder|maxAge|fallback|publish|nowarn", re.IGNORECASE)
    own = [signal.partition(".")[2] for signal in loop.signals if signal.startswith(f"{name}.")]
    senders = next((value for key, value in device.items() if key.lower() == "from"), "one")
    inputs, outputs = channel_counts(loop, name)
    return {
        "type": "simLayout",
        "inputs": inputs,
        "outputs": outputs,
        "senders": len(senders.replace(",", " ").split() if isinstance(senders, str) else senders),
        "zeros": ",".join(signal for signal in own if signal.lower() not in (*fields, "stale", "age")),
        **{key: value for key, value in device.items() if wanted.fullmatch(key)},
    }


def _pvs_as_fields(loop: "rtloop.Loop", name: str, device: Mapping[str, Any]) -> dict[str, Any]:
    of_links = re.compile(r"maxAge|.*\.(read|write|width|type|maxAge|fallback|staleAt|onLoss)", re.IGNORECASE)
    rx, tx = (
        " ".join(f"{group}:f64[{len(loop._catalog.signal(f'{name}.{group}').elements)}]" for group in groups)
        for groups in loop._native.groups(name)
    )
    return {key: value for key, value in device.items() if not of_links.fullmatch(key)} | {"rx": rx, "tx": tx}


def _replacing(usual: Mapping[str, Any], options: Mapping[str, Any]) -> dict[str, Any]:
    replaced = set(map(_setting, options))
    return {key: value for key, value in usual.items() if _setting(key) not in replaced and value != ""} | dict(options)


def _simulated(loop: "rtloop.Loop", name: str, device: Mapping[str, Any], options: Mapping[str, Any]) -> dict[str, Any]:
    if any(key.lower().endswith((".read", ".write")) for key in device):
        device = _pvs_as_fields(loop, name, device)
    if {"rx", "tx"} & set(map(str.lower, device)):
        return _replacing(_with_layouts(loop, name, device), options)
    widths = {
        group: np.size(loop[f"{name}.{group}"]) if f"{name}.{group}" in loop.signals else 0
        for group in ("ai", "ao", "di", "do")
    }
    if widths["di"] or widths["do"] or not (widths["ai"] or widths["ao"]):
        raise UserError(f"stand_ins: sim can only stand in for analog channels, and {name} has others")
    kept = {key: value for key, value in device.items() if _KEPT.fullmatch(_setting(key)) or _sets_a_pv(key)}
    if loop.period and widths["ao"] and any(map(loop._native.is_clocked, loop._catalog.elements([f"{name}.ao"]))):
        # Such outputs wait for the next tick, on top of the plant's own dead time.
        key = next((key for key in options if key.lower() == "delay"), "delay")
        with about(f"stand_ins: {name}.{key}"):
            options = {**options, key: f"{seconds(options.get(key, 0)) + loop.period!r}s"}
    return _replacing({"type": "sim", "inputs": widths["ai"], "outputs": widths["ao"], **kept}, options)


def _options(loop: "rtloop.Loop", name: str, given: Any) -> dict[str, Any]:
    """From a plant, or from sim's options, whose `plant` may be one."""
    options = dict(given) if isinstance(given, Mapping) else {"plant": given}
    if not isinstance(plant := options.get("plant", ""), str):
        with about(f"stand_ins: {name}"):
            options |= sim_options(loop, name, plant)
    return {key: Path(value).absolute() if key.lower().endswith("file") else value for key, value in options.items()}


def _errors(path: Path, macros: Mapping[str, Any]) -> list["rtloop.Finding"]:
    return [finding for finding in rtloop.check(path, **macros) if finding.severity == "error"]


def copy_with_stand_ins(source: Word, macros: Mapping[str, Any], stand_ins: Mapping[str, Any], folder: Path) -> Path:
    if not names_file(source) or Path(source).suffix.lower() not in LOOP_FILES:
        raise UserError("stand_ins needs a loop file. A script can choose its devices by a macro")
    path, copy = Path(source), folder / Path(source).name
    with warnings.catch_warnings():
        # The fixture gives it to every file.
        warnings.filterwarnings("ignore", ".*: the macro P is given")
        loop = rtloop.Loop.load(path, **macros)
    # The copy has other lines, so mistakes are looked for here.
    if errors := _errors(path, macros):
        raise UserError("\n".join(map(str, errors)))
    # Saving expands the macros, and keeps each path valid from the new place.
    loop.save(copy)
    keys = json5.loads(copy.read_text(encoding="utf-8"))
    devices = keys.get("devices", {})
    for name, options in stand_ins.items():
        if name not in devices:
            raise UserError(f'stand_ins: {path.name} has no device "{name}".{guess(name, devices)}')
        options = _options(loop, name, options)
        # Such a device stands in for itself.
        devices[name] = (
            devices[name] | options if "simulated" in options else _simulated(loop, name, devices[name], options)
        )
        # The loop's own timer ticks in its place.
        keys = {
            key: value for key, value in keys.items() if (key.lower(), str(value).lower()) != ("trigger", name.lower())
        }
    copy.write_text(file_text(keys), encoding="utf-8")
    if errors := _errors(copy, {}):
        raise UserError("\n".join(f"stand_ins: {each.node or path.name}: {each.text}" for each in errors))
    return copy
