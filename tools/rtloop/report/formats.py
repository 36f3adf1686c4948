"""Tells which program wrote a file, and why one cannot be read."""

import re
from pathlib import Path
from typing import Any

from rtloop.errors import UserError
from rtloop.lab import results
from rtloop.measures import cyclictest, oslat, timerlat
from rtloop.measures.benchmarks import Run
from rtloop.textfiles import parse_json, read_text

_ACCEPTED = "Accepted: a campaign's results, or the output of cyclictest, rtla timerlat hist or oslat"
_NOISE = "which measures noise and not wake-ups: run rtla timerlat hist"
# How a line of such a file starts, and what to say of it. The first that matches counts.
_UNREADABLE = {
    r"# RTLA osnoise|(?:Index)?[ \t]*CPU-[0-9]{3}": f"is from rtla osnoise hist, {_NOISE}",
    r".*Operating System Noise": f"is from rtla osnoise top, {_NOISE}",
    r".*Hardware-related Noise": f"is from rtla hwnoise, {_NOISE}",
    r".*IRQ Timer Latency": "is from rtla timerlat top, which has no histogram: run rtla timerlat hist",
    r"over:": "is from rtla, and does not say its unit or columns: run rtla timerlat hist without --no-header",
    r'\{?"(?:file_version|format)":': "has other text before its JSON: remove that",
    r"# tracer: ": "is a kernel trace, and not a histogram: run rtla timerlat hist",
    r"hwlatdetect:": f"is from hwlatdetect. {_ACCEPTED}",
    r"T: *[0-9]+ \( *[0-9]+\) P: *[0-9]+ I:|[0-9]+: +[0-9]+: +[0-9]+$|# /dev/cpu_dma_latency": (
        "is from cyclictest, and has no histogram: run it with --histogram=1000, or give its --json or --histfile"
    ),
    r"T: *[0-9]+ \( *[0-9]+\) [PI]:|#[0-9]+ -> #|Total inversion": f"is from another program of rt-tests. {_ACCEPTED}",
    r"\[\[?(?:matrix|search)\]": "is a campaign, and not its results: run it with rtloop campaign",
    r"# format: \"rtloop-capture": "is a capture: read it with rtloop capture --from",
    r'source,cell,measure,|<meta name="generator" content="rtloop': "is a report: give the files that it was made from",
    r"[0-9][0-9 \t]*$": (
        "has rows of numbers, but no heading. If it is cyclictest's, keep the lines that start with #. "
        "If it is rtla's, run that without --no-header"
    ),
}


def _from_json(document: Any, path: Path) -> results.Results | Run:
    if "file_version" not in document:
        if (name := document.get("format")) == results.FORMAT:
            return results.from_json(document, path)
        kind = f'in the format "{name}"' if isinstance(name, str) else "JSON of an unknown kind"
        raise UserError(f"{path} is {kind}. {_ACCEPTED}")
    # All programs of rt-tests share one layout, and several share its keys. The name may have been changed.
    program = Path(str(document.get("cmdline:", "")).partition(" ")[0]).name
    threads = document.get("thread")
    if isinstance(threads, dict) and any(isinstance(thread, dict) and "freq" in thread for thread in threads.values()):
        return oslat.from_json(document, path)
    if "cyclictest" in program or ("resolution_in_ns" in document and "deadline" not in program):
        return cyclictest.from_json(document, path)
    raise UserError(f"{path} is from {program or 'another program'}, of rt-tests. {_ACCEPTED}")


def read(path: Path, cyclictest_unit: str | None) -> results.Results | Run:
    if not (text := read_text(path)).strip():
        raise UserError(f"{path} is empty")
    if text.lstrip().startswith("{"):
        return _from_json(parse_json(text, path), path)
    # A terminal's log has colour codes, and text from a web page has no-break spaces.
    text = re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", text).replace("\xa0", " ")
    marks = {
        "cyclictest": cyclictest.is_histogram(text),
        "timerlat": timerlat.is_histogram(text),
        "oslat": oslat.is_text(text),
    }
    if len(programs := [name for name, found in marks.items() if found]) > 1:
        raise UserError(f"{path} holds the output of {' and '.join(programs)}. Keep one run in each file")
    if marks["cyclictest"]:
        return cyclictest.from_histogram(text, path, cyclictest_unit)
    if marks["oslat"]:
        return oslat.from_text(text, path)
    if marks["timerlat"]:
        return timerlat.from_histogram(text, path)
    for pattern, cause in _UNREADABLE.items():
        if re.search(rf"^[ \t]*+(?:{pattern})", text, re.MULTILINE):
            raise UserError(f"{path} {cause}")
    raise UserError(f"{path} is not known. {_ACCEPTED}")
