"""Save and plot a capture, a post-mortem or shots, or convert a saved one.

PREFIX is that of the loop's PVs, such as DEMO:. BLOCK is the capture block's name, by default cap.
Without --trigger, --arm, --stream or --follow it takes the capture that the block shows now. A post-mortem is
released once it has been saved, which lets the next one be shown.
"""

import contextlib
import signal
import sys
import tempfile
import time
from dataclasses import asdict
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING

import click

from rtloop import terminal
from rtloop.capture.naming import beside_shots, filled
from rtloop.errors import UserError
from rtloop.options import FILE, TEXT, TIME, at_most_one, count, json_option, timeout_option
from rtloop.saving import PICTURE_SUFFIXES, check_destination, check_distinct, force_option, own_picture, save_or_rescue

if TYPE_CHECKING:
    from rtloop.blockpvs import BlockPvs
    from rtloop.capture.follower import Follower
    from rtloop.capture.model import Capture, Description
    from rtloop.client import Client


def _check_files(options: SimpleNamespace, number: int, origin: datetime) -> None:
    from rtloop.capture import files

    # A capture that exists already is compared with the file, when it is saved.
    is_new = options.trigger or options.arm or options.stream
    for path in options.output:
        check_destination(filled(path, number, origin), files.FORMS, force=options.force or not is_new)
    if options.plot:
        check_destination(filled(options.plot, number, origin), PICTURE_SUFFIXES, force=options.force, own=own_picture)


def _check(options: SimpleNamespace) -> None:
    at_most_one("--trigger", "--arm", "--stream", "--follow", "--from")
    if (options.prefix is None) == (options.source is None):
        raise UserError("give either a PV prefix, or --from FILE")
    check_distinct([*options.output, options.plot], [options.source], force=options.force)
    _check_files(options, 0 if options.stream else -1, datetime.now(UTC))
    if options.stream and any(path.suffix.lower() == ".replay" for path in options.output):
        raise UserError("a stream has no checkpoint, and cannot be replayed: use --trigger")
    is_named = options.output and all("{time}" in path.name or "{number}" in path.name for path in options.output)
    if options.follow and (options.keep or not is_named):
        raise UserError(
            "--follow needs -o with {number} or {time} in each name, such as shot-{number}.h5, and no --keep"
        )
    if not options.follow and (options.count or options.new):
        raise UserError("--count and --new are for --follow")


def _report(
    description: "Description",
    samples: int,
    lost: int,
    written: list[Path],
    as_json: bool,
    released: bool = False,
    dropped: int = 0,
) -> None:
    if as_json:
        terminal.print_json(
            "capture-summary",
            **{name: getattr(description, name) for name in ("loop", "block", "number", "cause", "post_mortem")},
            time=description.origin.isoformat(),
            samples=samples,
            lost=lost,
            altered=description.is_altered,
            signals=list(description.units),
            names=description.names or {},
            changes=len(description.changes),
            why_no_replay=description.why_no_replay,
            files=list(map(str, written)),
            released=released,
            dropped=dropped,
            shot=asdict(description.shot) if description.shot else None,
        )
        return
    kind = "Post-mortem" if description.post_mortem else "Shot" if description.shot else "Capture"
    title = f"{kind} {description.number}" if description.number or description.shot else kind
    replay = "It can be replayed" + (
        ", but as it was recorded, and not as these rows" if description.is_altered else ""
    )
    states = [str(each.get("state")) for each in description.shot.transitions] if description.shot else []
    presses = len(description.presses)
    lines = [
        f"{title} of loop {description.loop} at {description.origin:%Y-%m-%d %H:%M:%S} UTC: {description.cause}",
        f"{samples} samples of {terminal.some_of(list(map(description.title, description.units)))}; {lost} lost; "
        f"parameter changes: {len(description.changes) - presses}" + (f"; presses: {presses}" if presses else ""),
        *([f"States: {terminal.some_of(states, 12)}"] if states else []),
        f"It cannot be replayed: {description.why_no_replay}." if description.why_no_replay else f"{replay}.",
        *(f"Wrote {path}" for path in written),
        *(["Released it in the IOC."] if released else []),
        *([f"Other captures that found no room in the IOC: {dropped}."] if dropped else []),
    ]
    print("\n".join(map(terminal.printable, lines)))


def _draw(capture: "Capture", pattern: Path, force: bool) -> Path:
    from rtloop.capture import plot

    path = filled(pattern, capture.description.number, capture.description.origin)
    plot.draw(capture, path, force)
    return path


def _handle(capture: "Capture", pvs: "BlockPvs | None", options: SimpleNamespace) -> None:
    from rtloop.capture import files

    about = capture.description

    def named(path: Path) -> Path:
        is_like_a_shot = about.post_mortem and "{number}" in path.name and pvs and pvs.get("Gated")
        return filled(beside_shots(path) if is_like_a_shot else path, about.number, about.origin)

    written = [named(path) for path in options.output]
    # A replay file last, since a capture that cannot be replayed is still worth having.
    written.sort(key=lambda path: path.suffix.lower() == ".replay")
    for path in written:
        # The IOC keeps a post-mortem, but the next trigger replaces any other capture.
        if (options.trigger or options.arm) and not about.post_mortem:
            save_or_rescue(path, partial(files.save, capture, force=options.force))
        else:
            files.save(capture, path, options.force)
    is_done_with = pvs is not None and bool(written) and not options.keep and not about.shot
    if options.plot:
        written.append(_draw(capture, named(options.plot), options.force))
    dropped = pvs.get("Dropped") if pvs and about.post_mortem else 0
    if pvs and is_done_with:
        # Whoever may only read can still save.
        with contextlib.nullcontext() if about.post_mortem else contextlib.suppress(UserError):
            pvs.put("Saved", about.number)
    _report(about, len(capture), capture.lost, written, options.as_json, is_done_with and about.post_mortem, dropped)
    sys.stdout.flush()


def _set_aside(pvs: "BlockPvs", options: SimpleNamespace, post_mortem: "Capture") -> None:
    if options.keep or not options.output:
        raise UserError("--keep leaves it unreleased" if options.keep else "there is no -o to save it beside")
    path = options.output[0].with_name(f"{options.output[0].stem}-post-mortem-{{time}}.h5")
    with contextlib.redirect_stdout(sys.stderr):
        _handle(post_mortem, pvs, SimpleNamespace(**vars(options) | {"output": [path], "plot": None, "as_json": False}))
        print("That post-mortem came first. Waiting for the capture that you asked for.")


def _stream(pvs: "BlockPvs", options: SimpleNamespace) -> int:
    from rtloop.capture import files
    from rtloop.capture.stream import Stream
    from rtloop.capture.stream_file import record

    stream = Stream(pvs)
    with contextlib.ExitStack() as stack:
        # A plot is drawn from a file.
        spare = (
            [Path(stack.enter_context(tempfile.TemporaryDirectory()), "a.h5")]
            if options.plot and not options.output
            else []
        )
        with stream.holding_signals():
            written = record(
                stream,
                options.stream,
                lambda about: [filled(path, 0, about.origin) for path in options.output] or spare,
                options.force,
            )
        if stream.description is None:
            if stream.caught:
                return 128 + stream.caught
            raise UserError(f"no samples came within {options.timeout:g} s: is the loop cycling?")
        if options.plot:
            written = [*([] if spare else written), _draw(files.load(written[0]), options.plot, options.force)]
    _report(stream.description, stream.samples, stream.lost, written, options.as_json)
    if stream.why_cut_short and not stream.caught:
        raise UserError(f"the stream was cut short {stream.why_cut_short}")
    return 128 + stream.caught if stream.caught and stream.why_cut_short else 0


def _keep(capture: "Capture", follower: "Follower", options: SimpleNamespace, began: float) -> None:
    from rtloop.capture.keeping import keep, picture_name

    about = capture.description
    kept = keep(capture, options.output, follower.is_gated)
    is_released = follower.saved(capture)
    if all(not is_new and path.stat().st_mtime < began for path, is_new in kept.items()):
        follower.discount(capture)
        return
    written = list(kept)
    if options.plot:
        written.append(_draw(capture, picture_name(options.plot, about, follower.is_gated), options.force))
    if about.shot and not options.as_json:
        line = f"{about.origin:%Y-%m-%d %H:%M:%S} UTC: {about.cause}. {len(capture)} samples in"
        print(terminal.printable(f"{line} {', '.join(map(str, written))}"))
    else:
        _report(about, len(capture), capture.lost, written, options.as_json, is_released)
    sys.stdout.flush()


def _follow(client: "Client", options: SimpleNamespace) -> int:
    from rtloop.capture.ending import catching_signals

    began, caught = time.time(), []

    def end(number: signal.Signals) -> None:
        caught.append(number)
        follower.stop(f"by {number.name}")

    follower = client.follow(options.block, count=options.count, new=options.new, timeout=options.wait)
    follower.scratch = options.output[0].parent
    follower.tell = lambda news: print(terminal.printable(news), file=sys.stderr, flush=True)
    try:
        with follower, catching_signals(end):
            for capture in follower:
                _keep(capture, follower, options, began)
    finally:
        if options.as_json:
            terminal.print_json("capture-follow", saved=follower.saved_count, lost=asdict(follower.lost))
        else:
            print(f"Saved {follower.saved_count}. Lost: {follower.lost}.")
    return 1 if follower.lost else 128 + caught[0] if caught else 0


@click.command(help=__doc__)
@click.argument("prefix", required=False)
@click.argument("block", type=TEXT, default="cap")
@click.option("--trigger", is_flag=True, help="Trigger now, and wait for the capture.")
@click.option("--arm", is_flag=True, help="Arm the block, and wait for its trigger.")
@click.option("--stream", type=TIME, help="Take every sample for this long, such as 10s.")
@click.option("--follow", is_flag=True, help="Save every shot, triggered capture and post-mortem, until interrupted.")
@click.option("--count", type=count(highest=10**9), help="With --follow: end after this many, saved or lost.")
@click.option("--new", is_flag=True, help="With --follow: leave out shots and triggered captures that are over.")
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
@click.option("--wait", type=TIME, help="Give up on a trigger, or on the next shot, after this long.")
@timeout_option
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
    from rtloop.client import Client

    client = Client(options.prefix, options.timeout)
    if options.follow:
        return _follow(client, options)
    pvs = BlockPvs(client, options.block)
    if options.stream:
        return _stream(pvs, options)
    if options.trigger or options.arm:
        _check_files(options, pvs.get("Number") + 1, datetime.now(UTC))
        button = "Trigger" if options.trigger else "Arm"
        _handle(live.take(pvs, button, options.wait, partial(_set_aside, pvs, options)), pvs, options)
    else:
        _handle(live.shown(pvs), pvs, options)
    return 0
