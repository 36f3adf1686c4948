"""What the subcommands print. rich is imported on first use, so that a command starts quickly."""

import contextlib
import json
from collections.abc import Callable, Iterator, Sequence


def print_json(command: str, **fields: object) -> None:
    print(json.dumps({"format": f"rtloop-{command}", "version": 1, **fields}, indent=2, allow_nan=False))


def printable(text: str) -> str:
    """Names come from files and other processes, and must not steer the terminal. rich would let an escape through."""
    return "".join(character if character.isprintable() else " " for character in text)


def table(rows: Sequence[Sequence[str]], text_columns: int = 1, width: int = 1_000_000) -> list[str]:
    """Aligns the first columns to the left, and the rest to the right. Beyond `width`, the last one is wrapped."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    grid = Table.grid(padding=(0, 2))
    for index in range(count := len(rows[0])):
        grid.add_column(justify="left" if index < text_columns else "right", no_wrap=index < count - 1, overflow="fold")
    for row in rows:
        grid.add_row(*(Text(printable(cell)) for cell in row))
    lines = Console(width=width, height=1).render_lines(grid, pad=False)
    return ["".join(segment.text for segment in line).rstrip() for line in lines]


@contextlib.contextmanager
def status_line() -> Iterator[Callable[[str], None]]:
    """Yields a function that rewrites one line of standard error, if that is a terminal. The line goes at the end."""
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    # No thread of its own, which could run on a loop's CPU.
    console = Console(stderr=True)
    live = Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False)

    def show(text: str) -> None:
        # The terminal may have hung up, and what was measured is still to be saved.
        with contextlib.suppress(OSError):
            if console.file.isatty() and console.is_interactive:
                live.start()
                # A signal may end the command before it could bring the cursor back.
                console.show_cursor()
                live.update(Text(printable(text), no_wrap=True, overflow="ellipsis"), refresh=True)

    try:
        yield show
    finally:
        with contextlib.suppress(OSError):
            live.stop()


def some_of(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
