"""The names in what the build installs: templates, device support, libraries, headers and C symbols."""

import re
import subprocess
from collections.abc import Iterator

from harness import build

PUBLIC_HEADERS = build.TOP / "docs/reference/compatibility.md"
# All that the build with asyn adds
WITH_ASYN = {"library rtloopAsyn", "dbd rtloopAsyn.dbd"}
C_NAME = r"(?:rtloop|RTLOOP_|nrm|Nrm|NRM_|mcore)\w+"
STATES = ["ZR", "ON", "TW", "TH", "FR", "FV", "SX", "SV", "EI", "NI", "TE", "EL", "TV", "TT", "FT", "FF"]


def databases() -> Iterator[str]:
    for path in sorted((build.TOP / "db").iterdir()):
        if path.suffix not in (".template", ".iocsh", ".rules"):
            continue
        yield f"db {path.name}"
        text = re.sub(r"^\s*#.*", "", path.read_text(), flags=re.MULTILINE)
        yield from (f"db {path.name} macro {macro}" for macro in re.findall(r"\$\((\w+)", text))
        for kind, name, body in re.findall(
            r'^record\((\w+), "\$\(P\)([^"]*)"\)(.*?)^\}', text, re.MULTILINE | re.DOTALL
        ):
            yield f"db {path.name} record {name} {kind}"
            for state, label in re.findall(r'field\((\w\w)ST, "([^"$]+)"\)', body):
                if state in STATES:
                    yield f"db {path.name} record {name} state {STATES.index(state)} {label}"
            for group, field in re.findall(r'"\$\(P\)([^"]*)":\s*\{[^{}]*?"([^"+]+)":\s*\{', body):
                yield f"db {path.name} group {group} field {field}"


def support() -> Iterator[str]:
    yield from (f"dbd {path.name}" for path in (build.TOP / "dbd").glob("*.dbd"))
    text = (build.TOP / "dbd/loopIoc.dbd").read_text()
    for kind, device in re.findall(r'device\((\w+),[^"]*"((?:rtloop|nrm|mcore)\w*)"\)', text):
        yield f"dtyp {device} {kind}"
    yield from (f"library {path.stem.removeprefix('lib')}" for path in build.LIBRARIES.glob("lib*.a"))
    if build.LOOP_IOC.exists():
        yield "program loopIoc"
    if not build.has_asyn():
        yield from WITH_ASYN


def _c_declarations(header: str, text: str) -> Iterator[str]:
    yield from (f"c {header} macro {name}" for name in re.findall(rf"#define ({C_NAME})[ (]", text))
    yield from (f"c {header} type {name}" for name in re.findall(rf"typedef [^;{{]*?({C_NAME})(?:;|\)\()", text))
    for keyword, body, name in re.findall(r"typedef (struct|enum)[^;{]*\{(.*?)\} (\w+);", text, re.DOTALL):
        yield f"c {header} type {name}"
        pattern = r"(\w+)(?:\[\w*\])?[;,]" if keyword == "struct" else r"(\w+)(?: = \d+)?\s*(?:,|$)"
        members = re.findall(pattern, re.sub(r"\(\*(\w+)\)\([^)]*\)", r"\1", body))
        # The order is what a program that is already built depends on.
        yield from (f"c {header} type {name} member {place} {member}" for place, member in enumerate(members, 1))


def _defined_functions() -> set[tuple[str, str]]:
    command = [build.binutil("nm"), "-gA", *build.LIBRARIES.glob("lib*.a")]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return set(re.findall(rf"/lib(\w+)\.a:\S* T ({C_NAME})$", listing, re.MULTILINE))


def headers() -> Iterator[str]:
    """Those that the manual calls public, and what the C ones declare."""
    defined = _defined_functions()
    for header in re.findall(r"`<(\S+\.h)>`", PUBLIC_HEADERS.read_text()):
        if not (path := build.TOP / "include" / header).exists():
            continue
        yield f"header {header}"
        text = re.sub(r"/\*.*?\*/", "", path.read_text(), flags=re.DOTALL)
        if "#ifdef __cplusplus" in text:
            yield from _c_declarations(path.name, text)
            for library, function in defined:
                if re.search(rf"\b{function}\(", text):
                    yield f"c {path.name} function {function} in {library}"


def names() -> set[str]:
    return {*databases(), *support(), *headers()}
