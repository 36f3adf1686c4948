"""Write operator screens for PyDM and Phoebus.

With --dump, each device and block of a loop gets a screen too, your own types included.
"""

import argparse
from pathlib import Path

from rtloop.errors import UserError
from rtloop.saving import replace_file
from rtloop.terminal import add_json_option, print_json

_KINDS = ("pydm", "phoebus")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="gets the folders pydm and phoebus")
    parser.add_argument("--dump", type=Path, metavar="FILE", help="what `dbDumpRecord > FILE` wrote in the IOC")
    parser.add_argument("--prefix", help="of the loop, if the IOC has several")
    parser.add_argument("--only", choices=_KINDS, help="write the screens of one program")
    parser.add_argument("--force", action="store_true", help="replace screens that differ, and lose edits to them")
    add_json_option(parser)


def run(options: argparse.Namespace) -> int:
    from rtloop.screens import nodes, phoebus, pydm, records, standard
    from rtloop.screens.model import Link, Screen

    prefix = "PREFIX"
    own: dict[str, Screen] = {}
    if options.dump:
        prefix, loop = records.of_loop(records.read(options.dump), options.prefix)
        own = nodes.screens(loop)
    elif options.prefix is not None:
        raise UserError("--prefix picks a loop from --dump, which is missing")

    screens = [*standard.screens([Link(screen.name, node) for node, screen in own.items()]), *own.values()]
    files: dict[Path, bytes] = {
        options.folder / kind / (screen.name + writer.SUFFIX): writer.render(screen).encode()
        for kind, writer in zip(_KINDS, (pydm, phoebus), strict=True)
        for screen in screens
        if options.only in (None, kind)
    }
    differing = [path for path, content in files.items() if path.exists() and path.read_bytes() != content]
    if differing and not options.force:
        raise UserError(f"{differing[0]} exists and differs: give --force to replace it, or name another folder")
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, content)

    if options.json:
        print_json("screens", files=list(map(str, files)))
    else:
        print(f"Wrote {len(files)} screens to {options.folder}. Open one named loop, with the macro P={prefix}")
    return 0
