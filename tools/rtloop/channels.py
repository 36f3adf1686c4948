"""Channel Access to the PVs under one prefix. What goes wrong is a UserError that names the PV."""

import contextlib
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from epics import ca

from rtloop.errors import UserError

INVALID = 3
_LONGEST_NAME = 60

# A time-out is reported here, as an error.
warnings.filterwarnings("ignore", message=r"ca\.get\(")


@dataclass
class Reading:
    value: Any
    severity: int
    time: float


def _check_name(record: str) -> None:
    if "$(" in record or "${" in record:
        raise UserError(f"the macro in {record} was not expanded: give the prefix itself")
    if len(record) > _LONGEST_NAME or not re.fullmatch(r"[!-~]+", record):
        accepted = f"up to {_LONGEST_NAME} ASCII characters, without spaces"
        raise UserError(f'"{record[:80]}" cannot name a record. Accepted: {accepted}')


class Channels:
    def __init__(self, prefix: str, timeout: float = 5) -> None:
        self.prefix = prefix
        self.timeout = timeout
        self._channels: dict[str, Any] = {}

    def channel(self, name: str) -> Any:
        if name not in self._channels:
            _check_name(self.prefix + name.partition(".")[0])
            try:
                self._channels[name] = ca.create_channel(self.prefix + name, connect=False, auto_cb=False)
            except ca.ChannelAccessException as error:
                raise UserError(f"{error}. Set PYEPICS_LIBCA to the libca.so of your EPICS Base") from None
        if not ca.connect_channel(self._channels[name], timeout=self.timeout):
            raise UserError(f"no PV {self.prefix}{name}: check the prefix, the IOC and EPICS_CA_ADDR_LIST")
        return self._channels[name]

    @contextlib.contextmanager
    def using(self, name: str) -> Iterator[Any]:
        """The channel, for calls during which the IOC may go away."""
        try:
            yield self.channel(name)
        except (ca.ChannelAccessException, ca.ChannelAccessGetFailure, ca.CASeverityException):
            raise UserError(f"{self.prefix}{name} does not answer") from None

    def read(self, name: str) -> Reading:
        with self.using(name) as channel:
            kind = ca.promote_type(channel, use_time=True)
            fields = ca.get_with_metadata(channel, ftype=kind, timeout=self.timeout)
        if fields is None:
            raise UserError(f"{self.prefix}{name} does not answer")
        return Reading(fields["value"], fields["severity"], fields["timestamp"])

    def get(self, name: str) -> Any:
        return self.read(name).value

    def text(self, name: str) -> str:
        """The whole of a long string."""
        value = self.get(f"{name}.VAL$")
        return bytes(value if hasattr(value, "__len__") else [value]).partition(b"\0")[0].decode(errors="replace")

    def put(self, name: str, value: Any) -> None:
        with self.using(name) as channel:
            if not ca.write_access(channel):
                raise UserError(f"access security does not let you write {self.prefix}{name}")
            if ca.put(channel, value, wait=True, timeout=self.timeout) < 0:
                raise UserError(f"{self.prefix}{name} does not answer")
        if self.read(name).severity == INVALID:
            raise UserError(f"{self.prefix}{name} refused the write: {self.prefix}LastError says why")

    def close(self) -> None:
        """For a process that outlives the IOC."""
        for channel in self._channels.values():
            ca.clear_channel(channel)
        if self._channels:
            ca.flush_io()
        self._channels.clear()
