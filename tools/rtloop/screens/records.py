"""Reads what dbDumpRecord prints."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from rtloop.errors import UserError, guess
from rtloop.terminal import printable
from rtloop.textfiles import read_text

_RECORD = re.compile(r'\s*g?record\(\s*"?(\w+)"?\s*,\s*"([^"]+)"')
_FIELD = re.compile(r'\s*field\(\s*(\w+)\s*,\s*"(.*)"\s*\)')
_ALIAS = re.compile(r'\s*alias\(\s*"([^"]+)"\s*,\s*"([^"]+)"\s*\)')
_LINK = re.compile(r"@(?:rtloop|asyn)\(([^,)]+)[^)]*\)([\w:]+)\s*$", re.ASCII)
_ESCAPE = re.compile(rb"\\(?:x([0-9a-fA-F]{2})|(.))")


@dataclass
class Record:
    kind: str
    fields: dict[str, str] = field(default_factory=dict)
    alias: str = ""

    @property
    def address(self) -> tuple[str, str]:
        """The port and the entry that serve it. They are empty for a record that is not a port's."""
        link = _LINK.match(self.fields.get("INP") or self.fields.get("OUT", ""))
        return (link[1], link[2]) if link else ("", "")

    @property
    def description(self) -> str:
        return _plain(self.fields.get("DESC", ""))

    @property
    def unit(self) -> str:
        return _plain(self.fields.get("EGU", ""))

    @property
    def length(self) -> int:
        elements = self.fields.get("NELM", "")
        return int(elements) if elements.isdecimal() else 1

    @property
    def is_characters(self) -> bool:
        return self.kind == "waveform" and self.fields.get("FTVL") in ("CHAR", "UCHAR")

    @property
    def is_vector(self) -> bool:
        return self.kind == "waveform" and self.length > 1 and not self.is_characters


def _plain(escaped: str) -> str:
    """Both programs would take a dollar sign for a macro, so it gets its full-width form."""
    text = _ESCAPE.sub(_unescaped, escaped.encode()).decode(errors="replace")
    return printable(text).replace("$", "\N{FULLWIDTH DOLLAR SIGN}")


def _unescaped(escape: re.Match[bytes]) -> bytes:
    if escape[1]:
        return bytes([int(escape[1], 16)])
    return b" " if escape[2].isalpha() else escape[2]


def read(path: Path) -> dict[str, Record]:
    records: dict[str, Record] = {}
    fields: dict[str, str] = {}
    for line in read_text(path).split("\n"):
        if found := _RECORD.match(line):
            fields = records.setdefault(found[2], Record(found[1])).fields
        elif found := _FIELD.match(line):
            fields[found[1]] = found[2]
        elif (found := _ALIAS.match(line)) and (record := records.get(found[1])):
            record.alias = record.alias or _plain(found[2])
    if not records:
        raise UserError(f"{path} holds no records: write it in the IOC's shell, with dbDumpRecord > {path.name}")
    return records


def of_loop(records: dict[str, Record], prefix: str | None) -> tuple[str, dict[str, Record]]:
    """The loop's prefix, and its records by their names after that. A prefix of None picks the only loop."""
    ports = {
        name.removesuffix("Enable_RBV"): record.address[0]
        for name, record in records.items()
        if record.address[1] == "Enable_RBV" and f"{name.removesuffix('Enable_RBV')}Cycles" in records
    }
    if not ports:
        raise UserError("the records are of no loop: dump them after loopLoadRecords")
    if prefix is None and len(ports) == 1:
        prefix = next(iter(ports))
    if prefix is None or prefix not in ports:
        problem = "there are several loops" if prefix is None else f"no loop has the prefix {prefix}"
        raise UserError(f"{problem}: give --prefix one of {', '.join(ports)}.{guess(prefix or '', ports)}")
    own = {
        record.address[1]: record
        for name, record in records.items()
        if (record.address[0], name) == (ports[prefix], prefix + record.address[1])
    }
    # No port serves these.
    names = (f"{name}:Names" for name in own)
    return prefix, own | {name: records[prefix + name] for name in names if prefix + name in records}
