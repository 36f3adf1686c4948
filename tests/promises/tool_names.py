"""The names on a command line: the goals of make, and the `rtloop` command."""

import argparse
import re
from collections.abc import Iterator

from harness import build
from rtloop.cli import build_parser
from rtloop.lab.plan_file import shipped_names

INNER_GOALS = ("setup", "built")


def goals() -> Iterator[str]:
    text = (build.TOP / "Makefile").read_text().replace("\\\n", " ")
    for line in re.findall(r"^WORKFLOW_GOALS \+?= (.*)", text, re.MULTILINE):
        yield from (f"make {goal}" for goal in line.split() if goal not in INNER_GOALS)


def _arguments(title: str, parser: argparse.ArgumentParser) -> Iterator[str]:
    yield title
    place = 0
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, subparser in action.choices.items():
                yield from _arguments(f"{title} {name}", subparser)
        elif not action.option_strings:
            yield f"{title} argument {(place := place + 1)} {action.dest}"
        elif action.dest != "help":
            for flag in action.option_strings:
                yield f"{title} {flag}"
                yield from (f"{title} {flag} word {word}" for word in action.choices or ())


def names() -> set[str]:
    return {*goals(), *_arguments("rtloop", build_parser()), *(f"rtloop campaign ships {n}" for n in shipped_names())}
