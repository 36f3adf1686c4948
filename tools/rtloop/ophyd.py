# mypy: disable-error-code="import-not-found", allow-subclassing-any
"""A loop as a device of ophyd-async, built from the PVI groups that its IOC serves."""

from collections.abc import Awaitable
from typing import Any

import numpy as np

from rtloop.errors import UserError

try:
    from ophyd_async.core import (
        Device,
        DeviceConnector,
        SignalR,
        StandardReadable,
        StandardReadableFormat,
        TriggerableCommand,
    )
    from ophyd_async.epics.core import PvaCommandBackend, PvaSignalBackend, PviTree
    from p4p.client.asyncio import RemoteError
except ModuleNotFoundError as missing:
    raise ModuleNotFoundError(f"{missing}: install rtloop with its extra, as rtloop[bluesky]") from None

__all__ = ["LoopDevice", "WriteError"]

# As ophyd-async numbers them
_MINOR, _INVALID = 1, -1
# What QSRV says of any put that the record has failed
_FAILED_PUT = "Error in dbNotify"


class WriteError(UserError):
    """The loop does not use what was written."""


class _Backend(PvaSignalBackend):
    """The IOC serves long texts as bytes, and has no other arrays of them."""

    datatype: type | None

    async def connect(self, timeout: float) -> None:
        await super().connect(timeout)
        if self.datatype is None and getattr(await self.get_value(), "dtype", None) == np.int8:
            self.datatype = str
            await super().connect(timeout)


class _Writes:
    """Finds out what has become of the writes to one loop."""

    def __init__(self, tree: PviTree) -> None:
        self._last_error = _Backend(None, *[tree.signals["LastError"].read_pv] * 2)
        self._hold_pv = tree.signals["Hold"].write_pv if "Hold" in tree.signals else ""
        self._hold = _Backend(None, self._hold_pv, self._hold_pv)
        self._is_own_hold = False

    async def connect(self, timeout: float) -> None:
        await self._last_error.connect(timeout)
        if self._hold_pv:
            await self._hold.connect(timeout)

    async def _is_held(self) -> bool:
        return bool(self._hold_pv) and await self._hold.get_value() == "Hold"

    async def judge(self, put: Awaitable[None], written: _Backend) -> None:
        failed = False
        try:
            await put
        except RemoteError as error:
            if _FAILED_PUT not in str(error):
                raise WriteError(f"{written.write_pv}: {error}") from None
            failed = True
        severity = (await written.get_reading())["alarm_severity"]
        if failed or severity == _INVALID:
            raise WriteError(f"{written.write_pv} is not in effect: {await self._last_error.get_value()}")
        if written.write_pv == self._hold_pv:
            self._is_own_hold = await self._is_held()
        elif severity == _MINOR and not self._is_own_hold and await self._is_held():
            raise WriteError(f"{written.write_pv} waits for Apply, since another client has set Hold")


class _SettingBackend(_Backend):
    def __init__(self, read_pv: str, write_pv: str, writes: _Writes) -> None:
        super().__init__(None, read_pv, write_pv)
        self._writes, self._written = writes, _Backend(None, write_pv, write_pv)

    async def connect(self, timeout: float) -> None:
        await super().connect(timeout)
        await self._written.connect(timeout)

    async def put(self, value: Any) -> None:
        # p4p would round it, or wrap it around.
        if self.converter.datatype is int and not (float(value).is_integer() and -(2**31) <= float(value) < 2**31):
            raise WriteError(f"{self.write_pv} takes a whole number of 32 bits, and not {value}")
        await self._writes.judge(super().put(value), self._written)


class _ButtonBackend(PvaCommandBackend):
    def __init__(self, pv: str, writes: _Writes) -> None:
        super().__init__(pv)
        self._writes, self._written = writes, _Backend(None, pv, pv)

    async def connect(self, timeout: float) -> None:
        await self._written.connect(timeout)

    async def execute(self) -> None:
        await self._writes.judge(super().execute(), self._written)


def _fill(device: StandardReadable, tree: PviTree, writes: _Writes) -> None:
    """A device reads its settings too, since a plan that reads a device does not read a motor within it."""
    for name, details in tree.signals.items():
        pvs = details.read_pv, details.write_pv
        backend = _Backend(None, *pvs) if details.signal_type is SignalR else _SettingBackend(*pvs, writes)
        setattr(device, name, signal := details.signal_type(backend))
        # A monitor could still hold the value from before the last move.
        device.add_readables([signal], StandardReadableFormat.UNCACHED_SIGNAL)
    for name, pv in tree.commands.items():
        setattr(device, name, TriggerableCommand(_ButtonBackend(pv, writes)))
    for name, branch in tree.sub_devices.items():
        _fill(child := StandardReadable(), branch, writes)
        setattr(device, name, child)
        device.add_readables([child])


class _Connector(DeviceConnector):
    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self._writes: _Writes | None = None

    async def connect_real(self, device: Device, timeout: float, force_reconnect: bool) -> None:
        if self._writes is None:
            tree = await PviTree.build_device_tree(f"{self._prefix}PVI", timeout)
            self._writes = _Writes(tree)
            # A device that has a name gives all its children theirs again at each new one.
            name = device.name
            device.set_name("")
            _fill(device, tree, self._writes)
            device.set_name(name)
        await self._writes.connect(timeout)
        await super().connect_real(device, timeout, force_reconnect)


class LoopDevice(StandardReadable):
    """The loop whose PVs begin with `prefix`. It gets its children when it connects.

    It and each of its nodes can be read as a detector. A write that the loop does not use raises WriteError.
    """

    def __init__(self, prefix: str, name: str = "") -> None:
        super().__init__(name=name, connector=_Connector(prefix.removeprefix("pva://")))
