"""The names of a loop's signals and parameters, which ignore case."""

import re
from typing import NamedTuple

import numpy as np

from rtloop import _core
from rtloop.channels import split_element
from rtloop.errors import UserError, guess
from rtloop.offline import arguments

_PER_ELEMENT = ("kp", "ki", "kd", "gain", "offset", "use")


class Signal(NamedTuple):
    # Its places among all of the loop's signals
    elements: list[int]
    is_scalar: bool


class Parameter(NamedTuple):
    name: str
    key: tuple[int, int]
    is_button: bool


def _unknown(name: str, what: str, known: list[str]) -> UserError:
    node = name.partition(".")[0]
    own = [each.partition(".")[2] for each in known if each.lower().startswith(node.lower() + ".")]
    listed = f" {node} has {', '.join(own)}." if own else ""
    return UserError(f'no {what} "{name}".{guess(name, known)}{listed}')


class Catalog:
    def __init__(self, native: _core.OfflineLoop) -> None:
        self._native = native
        self._vectors = {name.lower() for name, is_vector in native.signals() if is_vector}
        self._found: dict[str, Signal] = {}
        self.signals = [name for name, _ in native.signals()]
        self.parameters = {each[0].lower(): Parameter(*each) for each in native.parameters()}
        # 0 unless it has a PV for each element, as a gain that is a vector does, and a `use`
        self.widths = {each: self._width_of(each) for each in self.parameters.values()}

    def signal(self, name: str, *, or_parameter: bool = False) -> Signal:
        if arguments.name(name) not in self._found:
            try:
                elements = self._native.find(name)
            except UserError as error:
                raise self._refusal(name, error, or_parameter) from None
            is_scalar = len(elements) == 1 and ":" not in name and name.lower() not in self._vectors
            self._found[name] = Signal(elements, is_scalar)
        return self._found[name]

    def _refusal(self, name: str, error: UserError, or_parameter: bool) -> UserError:
        if re.sub(r"[0-9]*(\[.*)?$", "", name.lower(), count=1) in map(str.lower, self.signals):
            return UserError(f"{name}: {error}")
        if or_parameter:
            return _unknown(
                name, "signal or parameter", self.signals + [each.name for each in self.parameters.values()]
            )
        return _unknown(name, "signal", self.signals)

    def parameter(self, name: str) -> Parameter:
        if found := self.parameters.get(arguments.name(name).lower()):
            return found
        if self.has_signal(name):
            raise UserError(f'"{name}" is a signal, and not a parameter. Give inputs to step() or simulate()')
        if (whole := self.parameters.get(split_element(name)[0].lower())) and self.widths[whole]:
            raise UserError(f"{name}: {whole.name} has the elements 0 to {self.widths[whole] - 1}")
        raise _unknown(name, "parameter", [each.name for each in self.parameters.values()])

    def _width_of(self, parameter: Parameter) -> int:
        node, _, own = parameter.name.lower().partition(".")
        if own not in _PER_ELEMENT or not self.has_signal(f"{node}.out"):
            return 0
        value, width = self._native.parameter(parameter.key), len(self.signal(f"{node}.out").elements)
        return width if isinstance(value, np.ndarray) and len(value) == width else 0

    def element(self, name: str) -> tuple[Parameter, int] | None:
        """For a name such as ctl.kp3."""
        if arguments.name(name).lower() in self.parameters or self.has_signal(name):
            return None
        whole, index = split_element(name)
        if whole == name or not (found := self.parameters.get(whole.lower())) or not (width := self.widths[found]):
            return None
        return (found, index) if index < width else None

    def has_signal(self, name: str) -> bool:
        try:
            return name in self._found or bool(self._native.find(name))
        except UserError:
            return False

    def elements(self, names: arguments.Names) -> list[int]:
        return [element for name in arguments.names(names) for element in self.signal(name).elements]

    def element_names(self) -> dict[int, str]:
        return {
            element: f"{name}[{index}]" if name.lower() in self._vectors else name
            for name in self.signals
            for index, element in enumerate(self.signal(name).elements)
        }
