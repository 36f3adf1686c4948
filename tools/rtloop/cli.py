"""The `rtloop` command."""

import importlib
import io
import os
import pkgutil
import sys
from collections.abc import Sequence

import click

import rtloop
from rtloop import commands
from rtloop.errors import UserError
from rtloop.terminal import printable

FAILED = 2
INTERRUPTED = 130
READER_GONE = 141
_COMPLETE = "_RTLOOP_COMPLETE"
# A keyword such as `import` cannot name a module.
_MODULES = {found.name.rstrip("_"): found.name for found in pkgutil.iter_modules(commands.__path__)}


def subcommand(name: str) -> click.Command:
    command: click.Command = importlib.import_module(f"{commands.__name__}.{_MODULES[name]}").command
    command.short_help = (command.help or "").partition("\n")[0]
    return command


def group(only: str = "") -> click.Group:
    """With every subcommand, unless `only` names one, which then starts without the imports of the others."""
    names = [only] if only in _MODULES else _MODULES
    return click.Group(
        "rtloop",
        {name: subcommand(name) for name in names},
        help=rtloop.__doc__,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
    )


def _run(words: list[str]) -> int:
    """In place of click's own `main`, which has other exit statuses."""
    if instruction := os.environ.get(_COMPLETE):
        from click.shell_completion import shell_complete

        return shell_complete(group(), {}, "rtloop", _COMPLETE, instruction)
    try:
        with group(*words[:1]).make_context("rtloop", words) as context:
            return int(context.command.invoke(context) or 0)
    except click.exceptions.Exit as ending:
        return ending.exit_code
    finally:
        sys.stdout.flush()


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Not every locale has µ.
        sys.stdout.reconfigure(errors="replace")
    words = list(sys.argv[1:] if arguments is None else arguments)
    title = f"rtloop {words[0]}" if words and words[0] in _MODULES else "rtloop"
    try:
        return _run(words)
    except BrokenPipeError:
        # As after `| head`. Python would otherwise complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return READER_GONE
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return FAILED
    except (click.ClickException, UserError, OSError) as error:
        message = error.format_message() if isinstance(error, click.ClickException) else str(error)
        print(*map(printable, f"{title}: {message}".split("\n")), sep="\n", file=sys.stderr)
        return FAILED
    except KeyboardInterrupt:
        return INTERRUPTED
