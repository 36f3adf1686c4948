"""The `rtloop` command."""

import argparse
import importlib
import io
import os
import pkgutil
import sys
from collections.abc import Sequence

import rtloop
from rtloop import commands
from rtloop.errors import UserError
from rtloop.spelling import SuggestingParser

FAILED = 2
INTERRUPTED = 130
READER_GONE = 141


def build_parser() -> argparse.ArgumentParser:
    parser = SuggestingParser(prog="rtloop", description=rtloop.__doc__)
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for found in pkgutil.iter_modules(commands.__path__):
        module = importlib.import_module(f"{commands.__name__}.{found.name}")
        description = module.__doc__ or ""
        subparser = subparsers.add_parser(found.name, help=description.partition("\n")[0], description=description)
        module.add_arguments(subparser)
        subparser.set_defaults(run=module.run)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Not every locale has µ.
        sys.stdout.reconfigure(errors="replace")
    options = build_parser().parse_args(arguments)
    try:
        return int(options.run(options))
    except BrokenPipeError:
        # As after `| head`. Python would otherwise complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return READER_GONE
    except (UserError, OSError) as error:
        print(f"rtloop {options.command}: {error}", file=sys.stderr)
        return FAILED
    except KeyboardInterrupt:
        return INTERRUPTED
