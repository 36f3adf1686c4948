"""The nearest name to a misspelt one."""

import argparse
import difflib
from collections.abc import Iterable, Sequence
from typing import Any


def guess(unknown: str, known: Iterable[str]) -> str:
    """A sentence with a space before it, or nothing if no name is near."""
    names = {name.lower().lstrip("-"): name for name in known}
    near = difflib.get_close_matches(unknown.lower().lstrip("-"), names, 1)
    return f' Did you mean "{names[near[0]]}"?' if near else ""


class SuggestingParser(argparse.ArgumentParser):
    """Suggests commands, options and choices, and refuses an empty argument, which an unset shell variable leaves."""

    def _check_value(self, action: argparse.Action, value: Any) -> None:
        if action.choices is not None and value not in action.choices:
            choices = list(map(str, action.choices))
            message = f'"{value}" is not known.{guess(str(value), choices)} Accepted: {", ".join(choices)}'
            raise argparse.ArgumentError(action, message)

    def _get_value(self, action: argparse.Action, arg_string: str) -> Any:
        if not arg_string.strip() and action.nargs != argparse.PARSER and action.dest != "prefix":
            raise argparse.ArgumentError(action, "it is empty")
        return super()._get_value(action, arg_string)

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        if self._subparsers is None:
            self._refuse_unknown_options(args)
        return super().parse_known_args(args, namespace)

    def _refuse_unknown_options(self, words: Sequence[str]) -> None:
        """Before parsing, which would rather complain that the option that was meant is missing."""
        known = self._option_string_actions
        for word in words[: words.index("--")] if "--" in words else words:
            name = word.partition("=")[0]
            if name.startswith("--") and " " not in name and not any(option.startswith(name) for option in known):
                self.error(f"there is no option {name}.{guess(name, known)}")
