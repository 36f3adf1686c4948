"""Channel Access to the PVs under one prefix. What goes wrong is a UserError that names the PV."""

import re
import threading
from collections.abc import Callable, Collection, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rtloop import libca
from rtloop.errors import NoAnswerError, RefusedError, UserError
from rtloop.libca import Channel, Reading, Request
from rtloop.waiting import wait_until

if TYPE_CHECKING:
    from rtloop.capture.follower import Follower
    from rtloop.capture.model import Capture

NO_ALARM, MINOR, MAJOR, INVALID = range(4)
# Of an alarm: the write was refused, or is not yet in effect
_WRITE_STATUS, _TIMEOUT_STATUS = 2, 10
_LONGEST_NAME = 60
_LONGEST_STRING = 39
# Enough for libca to repeat a search that was lost
_SEARCH_SECONDS = 0.25


class Histogram(NamedTuple):
    """As numpy.histogram gives it: there is one more edge than counts. The edges are in µs."""

    counts: NDArray[np.int64]
    edges: NDArray[np.float64]


def _check_name(record: str) -> None:
    if "$(" in record or "${" in record:
        raise UserError(f"the macro in {record} was not expanded: give the prefix itself")
    if len(record) > _LONGEST_NAME or not re.fullmatch(r"[!-~]+", record):
        accepted = f"up to {_LONGEST_NAME} ASCII characters, without spaces"
        raise UserError(f'"{record[:80]}" cannot name a record. Accepted: {accepted}')


def _whole(name: str) -> str:
    """The name under which a string is served at any length, as characters."""
    return name if name.endswith("$") else f"{name}$" if "." in name else f"{name}.VAL$"


def _to_text(characters: Any) -> str:
    return np.asarray(characters, np.uint8).tobytes().partition(b"\0")[0].decode(errors="replace")


def _is_late(alarm: Reading) -> bool:
    return (alarm.severity, alarm.status) == (INVALID, _TIMEOUT_STATUS)


def _encode(channel: Channel, value: ArrayLike) -> NDArray[Any]:
    """Refuses what Channel Access would cut short, round or scramble."""
    kind = libca.DTYPES[channel.type]
    if isinstance(value, str | bytes) and channel.type == libca.CHAR and channel.capacity > 1:
        value = np.frombuffer((value.encode() if isinstance(value, str) else value) + b"\0", kind)
    if sum(length > 1 for length in np.shape(value)) > 1:
        what = f"a PV has no rows, so it cannot check an array of shape {np.shape(value)}"
        raise RefusedError(channel.name, f"{what}. Pass numpy.ravel(matrix) or matrix.ravel(), which goes row by row")
    given = np.asarray(value).ravel()
    if given.dtype.kind not in "biufSU":
        raise RefusedError(channel.name, f"it takes numbers or text, and not {value!r:.80}")
    if given.size > channel.capacity or (given.size == 0 and channel.capacity == 1):
        raise RefusedError(channel.name, f"it has room for {channel.capacity} elements, and was given {given.size}")
    if given.dtype.kind in "SU" or channel.type == libca.STRING:
        texts = [each if isinstance(each, bytes) else str(each).encode() for each in given.tolist()]
        if any(len(text) > _LONGEST_STRING for text in texts):
            raise RefusedError(channel.name, f"it takes text of up to {_LONGEST_STRING} bytes")
        return np.array(texts, libca.DTYPES[libca.STRING])
    with np.errstate(invalid="ignore"):
        converted = given.astype(kind, copy=False)
    if kind.kind != "f" and not np.array_equal(converted, given):
        raise RefusedError(channel.name, f"it takes whole numbers from {np.iinfo(kind).min} to {np.iinfo(kind).max}")
    return converted


class Client:
    """Reads and writes the PVs whose names start with `prefix`, which the names given to it leave out.

    It searches where the EPICS_CA_ variables say when it is made, or only at `addresses`, which has the form
    of EPICS_CA_ADDR_LIST. `timeout` is how many seconds it waits for anything.
    """

    def __init__(self, prefix: str = "", timeout: float = 5, *, addresses: str | None = None) -> None:
        self.prefix = prefix
        self.timeout = timeout
        self._settings = libca.present_settings()
        if addresses is not None:
            only = {"ADDR_LIST": addresses, "AUTO_ADDR_LIST": "NO", "NAME_SERVERS": ""}
            self._settings |= {f"EPICS_CA_{name}": value for name, value in only.items()}
        self._channels: dict[str, Channel] = {}
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.disconnect()

    def disconnect(self) -> None:
        """Ends its channels and monitors. The next use connects again."""
        while self._channels:
            self._channels.popitem()[1].close()

    @property
    def context(self) -> libca.Context:
        return libca.shared_context(self._settings)

    def connect(self, names: Iterable[str]) -> None:
        """Starts searching for many PVs at once. One by one, each takes a round of libca's searches: 32 ms."""
        with self._lock:
            for name in names:
                if (whole := self.prefix + name) not in self._channels:
                    _check_name(whole.partition(".")[0])
                    self._channels[whole] = Channel(self.context, whole)

    def _another(self, prefix: str) -> "Client":
        """It searches in the same places, and has channels of its own."""
        other = Client(prefix, self.timeout)
        other._settings = self._settings
        return other

    def present(self, names: Collection[str]) -> set[str]:
        """Those that the loop at this prefix has. It does not wait a whole timeout for the others."""
        possible = [name for name in names if len(self.prefix + name.partition(".")[0]) <= _LONGEST_NAME]
        with self._another(self.prefix) as search:
            search.connect([*possible, "State"])
            # It was asked for last, so the IOC has answered for the others by now.
            search.get("State")

            def found() -> set[str]:
                return {name for name in possible if search._channels[self.prefix + name].connected.is_set()}

            wait_until(lambda: len(found()) == len(possible), _SEARCH_SECONDS)
            self.connect(answer := found())
            return answer

    def _await(self, event: threading.Event) -> bool:
        return event.wait(self.timeout)

    def _has_found_ioc(self) -> bool:
        return any(channel.connected.is_set() for channel in list(self._channels.values()))

    def channel(self, name: str) -> Channel:
        """Once it is connected."""
        self.connect([name])
        channel = self._channels[self.prefix + name]
        if not self._await(channel.connected):
            advice = (
                "the IOC answers, but has no such PV. PV names have colons, as in ctl:kp, and their case matters"
                if self._has_found_ioc()
                else "check the prefix, the IOC and EPICS_CA_ADDR_LIST"
            )
            raise NoAnswerError(f"no PV {channel.name}: {advice}")
        return channel

    def _no_answer(self, name: str) -> NoReturn:
        raise NoAnswerError(f"{self.prefix}{name} does not answer")

    def _read(self, name: str, kind: int | None = None) -> Reading:
        request = self.channel(name).get(kind)
        if not self._await(request) or request.status == libca.DISCONNECTED:
            self._no_answer(name)
        if request.reading is None:
            raise UserError(f"cannot read {self.prefix}{name}: {libca.message(request.status)}")
        return request.reading

    def read(self, name: str) -> Reading:
        """The value with its alarm and time."""
        reading = self._read(name)
        if isinstance(reading.value, str) and len(reading.value.encode()) >= _LONGEST_STRING:
            reading = self._read(_whole(name))
            return Reading(_to_text(reading.value), reading.severity, reading.status, reading.timestamp)
        return reading

    def get(self, name: str) -> Any:
        """A number, a text of any length, or an array. A choice comes as its number."""
        return self.read(name).value

    def severity(self, name: str) -> int:
        return self._read(name).severity

    def text(self, name: str) -> str:
        """The whole of a string."""
        return _to_text(self._read(_whole(name)).value)

    def label(self, name: str) -> str:
        """The name of a choice, such as "Running"."""
        return str(self._read(name, libca.STRING).value)

    def names(self, signal: str) -> list[str]:
        """The names of the elements of a vector such as "daq:ai". An unnamed one has "", and without any it is []."""
        pv = f"{signal.replace('.', ':')}:Names"
        return _to_text(self.get(pv)).split(",") if self.present([pv]) else []

    def may_write(self, name: str) -> bool:
        return self.channel(name).may_write

    def _prepare(self, name: str, value: ArrayLike) -> tuple[Channel, NDArray[Any]]:
        channel = self.channel(name)
        if isinstance(value, str) and channel.type == libca.STRING and len(value.encode()) > _LONGEST_STRING:
            channel = self.channel(_whole(name))
        if not channel.may_write:
            if not channel.connected.is_set():
                self._no_answer(name)
            raise RefusedError(channel.name, "access security does not let you write it")
        return channel, _encode(channel, value)

    def start_put(self, name: str, value: ArrayLike) -> Request:
        """A put with callback that is not waited for. Returns an event, which is set when it completes."""
        channel, values = self._prepare(name, value)
        return channel.put(values)

    def put_and_go(self, name: str, value: ArrayLike) -> None:
        """A plain put, as `caput` makes without -c. It does not learn of a refusal."""
        channel, values = self._prepare(name, value)
        if channel.put_and_go(values) != libca.NORMAL:
            self._no_answer(name)

    def put(self, name: str, value: ArrayLike, *, check: bool = True) -> None:
        """Returns once the loop uses the value and the readbacks show it. A choice can be given by its name.

        The IOC's refusal is a RefusedError with its reason. With `check` false only the record's alarm shows it.
        """
        request = self.start_put(name, value)
        if not self._await(request) or request.status == libca.DISCONNECTED:
            self._no_answer(name)
        if not check:
            return
        record, _, field = name.partition(".")
        # A field's alarm is that of its record, and may be left from an earlier write.
        alarm = self._read(name) if field in ("", "VAL", "VAL$") else None
        # The IOC ends a put after a second, even if the loop is held up.
        was_late = bool(alarm and _is_late(alarm))
        if was_late:
            what = "to take effect, as it will when the loop goes on"
            alarm = self._wait(name, lambda: self._read(name), lambda now: not _is_late(now), what, None)
        if alarm and (alarm.severity, alarm.status) == (INVALID, _WRITE_STATUS):
            raise RefusedError(self.prefix + name, self._last_error(record) or "its alarm is INVALID, WRITE")
        if request.status != libca.NORMAL and not was_late:
            raise RefusedError(self.prefix + name, "it is read-only, or cannot take that value")

    def _last_error(self, record: str) -> str:
        """From the LastError that names this record. Its loop's prefix is ours, or ends at some punctuation."""
        whole = self.prefix + record
        ends = {0, len(self.prefix), *(mark.end() for mark in re.finditer(r"[\W_]", whole))}
        names = {f"{whole[:end]}LastError.VAL$": whole[end:] for end in ends if end + len("LastError") <= _LONGEST_NAME}
        with self._another("") as search:
            search.connect(names)

            def found() -> list[str]:
                return [name for name in names if search._channels[name].connected.is_set()]

            def reasons() -> list[str]:
                texts = [(names[name], search.text(name)) for name in found()]
                return [text.partition(": ")[2] for about, text in texts if text.startswith(f"{about}: ")]

            # A record that is not rtloop's has none, and another client's write may have replaced the text.
            if wait_until(found, min(self.timeout, 5)):
                wait_until(reasons, 1)
            return "".join(reasons()[:1])

    def wait_for(self, name: str, wanted: Any, timeout: float | None = None) -> Any:
        """Waits for a value, such as 2, "Running" or pytest.approx(1), or until a function of the value is true.

        Returns that value. It asks every few milliseconds, so use `monitor` for what may not last.
        """

        def fetch() -> Any:
            is_choice = isinstance(wanted, str) and self.channel(name).type != libca.STRING
            return self.label(name) if is_choice else self.get(name)

        def equals(value: Any) -> bool:
            return bool(np.array_equal(value, wanted) if np.ndim(wanted) else np.all(wanted == value))

        if callable(wanted):
            return self._wait(name, fetch, wanted, "to meet the condition", timeout)
        return self._wait(name, fetch, equals, f"to be {wanted!r}", timeout)

    def wait_for_text(self, name: str, part: str, timeout: float | None = None) -> str:
        """Waits until the string has this in it. Returns the whole of it."""
        return str(self._wait(name, lambda: self.text(name), lambda text: part in text, f"to hold {part!r}", timeout))

    def wait_for_severity(self, name: str, severity: int, timeout: float | None = None) -> None:
        what = f"to have the severity {severity}"
        self._wait(name, lambda: self._read(name), lambda reading: reading.severity == severity, what, timeout)

    def _wait(
        self, name: str, fetch: Callable[[], Any], matches: Callable[[Any], object], what: str, timeout: float | None
    ) -> Any:
        seconds, value = self.timeout if timeout is None else timeout, None

        def has_arrived() -> object:
            nonlocal value
            return matches(value := fetch())

        if not wait_until(has_arrived, seconds):
            raise NoAnswerError(f"waited {seconds:g} s for {self.prefix}{name} {what}; it is {value!r}")
        return value

    def monitor(self, name: str) -> list[Reading]:
        """A list that has the present value, and grows by each update until `disconnect`."""
        updates: list[Reading] = []
        is_text = self.channel(name).type == libca.STRING and self.channel(name).capacity == 1
        arrived = threading.Event()

        def receive(new: Reading) -> None:
            updates.append(Reading(_to_text(new.value), new.severity, new.status, new.timestamp) if is_text else new)
            arrived.set()

        self.channel(_whole(name) if is_text else name).subscribe(receive)
        if not self._await(arrived):
            self._no_answer(name)
        return updates

    def histogram(self, measure: str = "Response") -> Histogram:
        """All the bins of a measure, with every value that had been counted at the call. That can take a second."""
        count, counts, edges = names = [f"{measure}:{name}" for name in ("Count", "HistFull", "HistFullX")]
        self.connect(names)
        before = self._read(count)

        def is_current(histogram: Reading) -> bool:
            return histogram.timestamp >= before.timestamp or (histogram.value.sum() == before.value)

        found = self._wait(counts, lambda: self._read(counts), is_current, "to catch up", self.timeout + 1)
        lower = self.get(edges)
        whole = np.zeros(len(lower), np.int64)
        whole[: len(found.value)] = found.value
        return Histogram(whole, np.append(lower, 2 * lower[-1] - lower[-2]))

    def capture(
        self,
        block: str = "cap",
        *,
        arm: bool = False,
        then: Callable[[], object] | None = None,
        timeout: float | None = None,
    ) -> "Capture":
        """Triggers a capture block, or arms it for its own trigger, calls `then`, and waits for that capture."""
        from rtloop.blockpvs import BlockPvs
        from rtloop.capture import live

        def stop(post_mortem: "Capture") -> None:
            raise UserError(f"its cause is: {post_mortem.description.cause}")

        seconds = self.timeout if timeout is None else timeout
        return live.take(BlockPvs(self, block), "Arm" if arm else "Trigger", seconds, stop, then)

    def last_capture(self, block: str = "cap") -> "Capture":
        """What the block shows, such as a post-mortem, which stays in the IOC. It waits if there has been none."""
        from rtloop.blockpvs import BlockPvs
        from rtloop.capture import live

        pvs = BlockPvs(self, block)
        self.wait_for(pvs.name("Number"), lambda number: number > 0)
        return live.shown(pvs)

    def follow(
        self, block: str = "cap", *, count: int | None = None, new: bool = False, timeout: float | None = None
    ) -> "Follower":
        """Iterate over it for every shot, triggered capture and post-mortem. `timeout` is for the wait for each."""
        from rtloop.capture.follower import Follower

        return Follower(self._another(self.prefix), block, count, new, timeout)
