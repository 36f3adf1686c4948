"""Write operator screens for PyDM and Phoebus.

FOLDER gets the folders pydm and phoebus.
With --dump, each device and block of a loop gets a screen too, your own types included.
"""

from pathlib import Path

import click

from rtloop.errors import UserError
from rtloop.options import FILE, FOLDER, choice, json_option
from rtloop.saving import holding, replace_file
from rtloop.terminal import print_json

_KINDS = ("pydm", "phoebus")


@click.command(help=__doc__)
@click.argument("folder", type=FOLDER)
@click.option("--dump", type=FILE, help="What `dbDumpRecord > FILE` wrote in the IOC.")
@click.option("--prefix", "wanted", metavar="PREFIX", help="Of the loop, if the IOC has several.")
@click.option("--only", type=choice(_KINDS), help="Write the screens of one program.")
@click.option("--force", is_flag=True, help="Replace screens that differ, and lose edits to them.")
@json_option
def command(folder: Path, dump: Path | None, wanted: str | None, only: str | None, force: bool, as_json: bool) -> int:
    from rtloop.screens import nodes, phoebus, pydm, records, standard

    if dump:
        prefix, loop = records.of_loop(records.read(dump), wanted)
        screens = nodes.screens(loop)
    elif wanted is not None:
        raise UserError("--prefix picks a loop from --dump, which is missing")
    else:
        prefix, screens = "PREFIX", standard.screens()

    files: dict[Path, bytes] = {
        folder / kind / (screen.name + writer.SUFFIX): writer.render(screen).encode()
        for kind, writer in zip(_KINDS, (pydm, phoebus), strict=True)
        for screen in screens
        if only in (None, kind)
    }
    differing = [path for path, content in files.items() if path.exists() and not holding(content)(path)]
    if differing and not force:
        raise UserError(f"{differing[0]} exists and differs: give --force to replace it, or name another folder")
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, content, force=force, own=holding(content))

    if as_json:
        print_json("screens", files=list(map(str, files)))
    else:
        print(f"Wrote {len(files)} screens to {folder}. Open one named loop, with the macro P={prefix}")
    return 0
