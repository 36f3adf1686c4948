"""Save and plot a capture or a post-mortem, or convert a saved one.

Without --trigger, --arm, --stream or --follow it takes the capture that the block shows now. A post-mortem is
released once it has been saved, which lets the next one be shown.
"""

import argparse
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from rtloop import terminal
from rtloop.errors import UserError
from rtloop.quantities import argument, parse_time
from rtloop.saving import PICTURE_SUFFIXES, check_destination, save_or_rescue

if TYPE_CHECKING:
    from rtloop.blockpvs import BlockPvs
    from rtloop.capture.model import Capture


def add_arguments(parser: argparse.ArgumentParser) -> None:
    time = argument(parse_time)
    parser.add_argument("prefix", nargs="?", help="the loop's PV prefix, such as DEMO:")
    parser.add_argument("block", nargs="?", default="cap", help="the capture block's name (default: cap)")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--trigger", action="store_true", help="trigger now, and wait for the capture")
    source.add_argument("--arm", action="store_true", help="arm the block, and wait for its trigger")
    source.add_argument("--stream", type=time, metavar="TIME", help="take every sample for this long, such as 10s")
    source.add_argument("--follow", action="store_true", help="save every post-mortem, until interrupted")
    source.add_argument("--from", dest="source", type=Path, metavar="FILE", help="read a saved capture, not an IOC")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="save as .h5, .csv or .replay; may be repeated. {time} and {number} in a name are filled in",
    )
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw it, as .png, .svg or .pdf")
    parser.add_argument("--keep", action="store_true", help="do not release a post-mortem")
    parser.add_argument("--wait", type=time, metavar="TIME", help="give up on a trigger after this long")
    parser.add_argument("--timeout", type=time, default=5.0, metavar="TIME", help="for a PV to answer (default: 5s)")
    terminal.add_json_option(parser)


def _check(options: argparse.Namespace) -> None:
    from rtloop.capture import files

    if (options.prefix is None) == (options.source is None):
        raise UserError("give either a PV prefix, or --from FILE")
    for path in options.output:
        check_destination(path, files.FORMS)
    if options.plot:
        check_destination(options.plot, PICTURE_SUFFIXES)
    if options.stream and any(path.suffix.lower() == ".replay" for path in options.output):
        raise UserError("a stream has no checkpoint, and cannot be replayed: use --trigger")
    if options.follow and (options.keep or not options.output or any("{time}" not in p.name for p in options.output)):
        raise UserError("--follow needs -o with {time} in each name, such as trip-{time}.h5, and no --keep")


def _filled(path: Path, capture: "Capture") -> Path:
    name = path.name.replace("{time}", f"{capture.description.origin:%Y%m%dT%H%M%S.%f}Z")
    return path.with_name(name.replace("{number}", str(capture.description.number)))


def _report(capture: "Capture", written: list[Path], released: bool, as_json: bool) -> None:
    description = capture.description
    if as_json:
        terminal.print_json(
            "capture-summary",
            **{name: getattr(description, name) for name in ("loop", "block", "number", "cause", "post_mortem")},
            time=description.origin.isoformat(),
            samples=len(capture),
            lost=capture.lost,
            signals=list(capture.signals),
            changes=len(description.changes),
            why_no_replay=description.why_no_replay,
            files=list(map(str, written)),
            released=released,
        )
        return
    kind = "Post-mortem" if description.post_mortem else "Capture"
    title = f"{kind} {description.number}" if description.number else kind
    lines = [
        f"{title} of loop {description.loop} at {description.origin:%Y-%m-%d %H:%M:%S} UTC: {description.cause}",
        f"{len(capture)} samples of {terminal.some_of(list(capture.signals))}; {capture.lost} lost; "
        f"parameter changes: {len(description.changes)}",
        f"It cannot be replayed: {description.why_no_replay}." if description.why_no_replay else "It can be replayed.",
        *(f"Wrote {path}" for path in written),
        *(["Released it in the IOC."] if released else []),
    ]
    print("\n".join(map(terminal.printable, lines)))


def _refuse_to_replace_a_post_mortem(path: Path, capture: "Capture") -> None:
    """Once released, it is in that file alone."""
    from rtloop.capture import files

    try:
        saved = files.load(path).description
    except UserError:
        return
    if saved.post_mortem and saved.origin_ns != capture.description.origin_ns:
        raise UserError(f"{path} holds another post-mortem: give a new name, or one with {{time}} in it")


def _handle(capture: "Capture", pvs: "BlockPvs | None", options: argparse.Namespace) -> None:
    from rtloop.capture import files

    # A replay file last, since a capture that cannot be replayed is still worth having.
    written = sorted((_filled(path, capture) for path in options.output), key=lambda p: p.suffix.lower() == ".replay")
    if options.follow and not capture.image and written[0].suffix.lower() != ".replay":
        written = [path for path in written if path.suffix.lower() != ".replay"]
    if pvs and capture.description.post_mortem:
        for path in written:
            _refuse_to_replace_a_post_mortem(path, capture)
    for path in written:
        # The IOC keeps a capture, but not a stream.
        if options.stream:
            save_or_rescue(path, partial(files.save, capture))
        else:
            files.save(capture, path)
    releases = pvs is not None and bool(written) and capture.description.post_mortem and not options.keep
    if options.plot:
        from rtloop.capture import plot

        written.append(_filled(options.plot, capture))
        plot.draw(capture, written[-1])
    if pvs and releases:
        pvs.put("Saved", capture.description.number)
    _report(capture, written, releases, options.json)
    sys.stdout.flush()


def run(options: argparse.Namespace) -> int:
    from rtloop.capture import files

    _check(options)
    if options.source:
        _handle(files.load(options.source), None, options)
        return 0

    from rtloop.blockpvs import BlockPvs
    from rtloop.capture import live

    pvs = BlockPvs(options.prefix, options.block, options.timeout)
    if options.follow:
        for capture in live.post_mortems(pvs):
            _handle(capture, pvs, options)
    elif options.stream:
        _handle(live.stream(pvs, options.stream), pvs, options)
    elif options.trigger or options.arm:
        _handle(live.take(pvs, "Trigger" if options.trigger else "Arm", options.wait), pvs, options)
    else:
        _handle(live.shown(pvs), pvs, options)
    return 0
