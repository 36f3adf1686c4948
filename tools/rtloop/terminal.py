"""What the subcommands print."""

import json
from collections.abc import Sequence


def print_json(command: str, **fields: object) -> None:
    print(json.dumps({"format": f"rtloop-{command}", "version": 1, **fields}, indent=2, allow_nan=False))


def printable(text: str) -> str:
    """Names come from files and other processes, and must not steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def table(rows: Sequence[Sequence[str]], text_columns: int = 1) -> list[str]:
    """Aligns the first columns to the left, and the rest to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            printable(cell).ljust(width) if index < text_columns else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]


def some_of(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
