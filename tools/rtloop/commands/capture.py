"""Save and plot a capture or a post-mortem, or convert a saved one.

PREFIX is that of the loop's PVs, such as DEMO:. BLOCK is the capture block's name, by default cap.
Without --trigger, --arm, --stream or --follow it takes the capture that the block shows now. A post-mortem is
released once it has been saved, which lets the next one be shown.
"""

import sys
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING

import click

from rtloop import terminal
from rtloop.errors import UserError
from rtloop.options import FILE, TEXT, TIME, at_most_one, json_option
from rtloop.saving import PICTURE_SUFFIXES, check_destination, check_distinct, force_option, own_picture, save_or_rescue

if TYPE_CHECKING:
    from rtloop.blockpvs import BlockPvs
    from rtloop.capture.model import Capture


def _check(options: SimpleNamespace) -> None:
    from rtloop.capture import files

    at_most_one("--trigger", "--arm", "--stream", "--follow", "--from")
    if (options.prefix is None) == (options.source is None):
        raise UserError("give either a PV prefix, or --from FILE")
    check_distinct(options.output, [options.source], force=options.force)
    for path in options.output:
        check_destination(path, files.FORMS, force=options.force)
    if options.plot:
        check_destination(options.plot, PICTURE_SUFFIXES, force=options.force, own=own_picture)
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


def _handle(capture: "Capture", pvs: "BlockPvs | None", options: SimpleNamespace) -> None:
    from rtloop.capture import files

    # A replay file last, since a capture that cannot be replayed is still worth having.
    written = sorted((_filled(path, capture) for path in options.output), key=lambda p: p.suffix.lower() == ".replay")
    if options.follow and not capture.image and written[0].suffix.lower() != ".replay":
        written = [path for path in written if path.suffix.lower() != ".replay"]
    for path in written:
        # The IOC keeps a capture, but not a stream.
        if options.stream:
            save_or_rescue(path, partial(files.save, capture, force=options.force))
        else:
            files.save(capture, path, options.force)
    releases = pvs is not None and bool(written) and capture.description.post_mortem and not options.keep
    if options.plot:
        from rtloop.capture import plot

        written.append(_filled(options.plot, capture))
        plot.draw(capture, written[-1], options.force)
    if pvs and releases:
        pvs.put("Saved", capture.description.number)
    _report(capture, written, releases, options.as_json)
    sys.stdout.flush()


@click.command(help=__doc__)
@click.argument("prefix", required=False)
@click.argument("block", type=TEXT, default="cap")
@click.option("--trigger", is_flag=True, help="Trigger now, and wait for the capture.")
@click.option("--arm", is_flag=True, help="Arm the block, and wait for its trigger.")
@click.option("--stream", type=TIME, help="Take every sample for this long, such as 10s.")
@click.option("--follow", is_flag=True, help="Save every post-mortem, until interrupted.")
@click.option("--from", "source", type=FILE, help="Read a saved capture, not an IOC.")
@click.option(
    "-o",
    "--output",
    type=FILE,
    multiple=True,
    help="Save as .h5, .csv or .replay. Repeatable. {time} and {number} in a name are filled in.",
)
@click.option("--plot", type=FILE, help="Draw it, as .png, .svg or .pdf.")
@click.option("--keep", is_flag=True, help="Do not release a post-mortem.")
@click.option("--wait", type=TIME, help="Give up on a trigger after this long.")
@click.option("--timeout", type=TIME, default="5s", show_default=True, help="For a PV to answer.")
@force_option
@json_option
def command(**given: object) -> int:
    from rtloop.capture import files

    options = SimpleNamespace(**given)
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
