"""The names that `names=` gave to a capture's columns. An image has none, so they come from the loop's PVs."""

import weakref

from rtloop.blockpvs import BlockPvs
from rtloop.channels import split_element
from rtloop.libca import Channel

ColumnNames = dict[str, str] | None
# A search for PVs that are absent takes a while. Names can change only with a new connection.
_known: weakref.WeakKeyDictionary[Channel, tuple[int, ColumnNames]] = weakref.WeakKeyDictionary()


def _look_up(pvs: BlockPvs) -> ColumnNames:
    elements = {label: split_element(label.replace(".", ":")) for label in pvs.get("Labels") if "." in label}
    found = pvs.loop.present({f"{signal}:Names" for signal, _ in elements.values()})
    lists = {signal: pvs.loop.names(signal) for signal in (each.removesuffix(":Names") for each in found)}
    named = {label: lists.get(signal, [])[index : index + 1] for label, (signal, index) in elements.items()}
    return {label: name[0] for label, name in named.items() if any(name)} or None


def column_names(pvs: BlockPvs) -> ColumnNames:
    """By label, such as daq.ai3. None if no column has one."""
    labels = pvs.loop.channel(pvs.name("Labels"))
    if labels not in _known or _known[labels][0] != labels.connections:
        _known[labels] = labels.connections, _look_up(pvs)
    return _known[labels][1]
