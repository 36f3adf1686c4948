import difflib
from collections.abc import Iterable


class UserError(Exception):
    """Ends a command with one line that names the cause."""


def guess(unknown: str, known: Iterable[str]) -> str:
    """A sentence for a message, with a space before it, or nothing if no name is near."""
    names = {name.lower(): name for name in known}
    near = difflib.get_close_matches(unknown.lower(), names, 1)
    return f' Did you mean "{names[near[0]]}"?' if near else ""
