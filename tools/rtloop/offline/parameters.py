"""Reads and writes an offline loop's parameters, whole or by element."""

import contextlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rtloop import _core
from rtloop.errors import UserError
from rtloop.offline import arguments
from rtloop.offline.arguments import Floats, about
from rtloop.offline.catalog import Catalog, Parameter


class Write(NamedTuple):
    parameter: Parameter
    # None for the whole
    element: int | None
    value: str | Floats


def _given(value: ArrayLike, may_be_one_for_all: bool) -> str | Floats:
    if isinstance(value, str) and may_be_one_for_all:
        with contextlib.suppress(ValueError):
            value = float(value.strip().removeprefix("[").removesuffix("]"))
    text = value if isinstance(value, str) else arguments.breakpoints_as_text(value)
    given = np.array(arguments.floats(value), ndmin=2) if text is None else text
    if np.ndim(given) > 2:
        raise UserError(f"its shape is {np.shape(given)}. Accepted: a number, a vector or a matrix")
    return given


class Parameters:
    def __init__(self, native: _core.OfflineLoop, catalog: Catalog) -> None:
        self._native, self._catalog = native, catalog
        # What waits under a hold, which the core does not show
        self._waiting: dict[Parameter, str | Floats] = {}

    def has(self, name: str) -> bool:
        return name.lower() in self._catalog.parameters or bool(self._catalog.element(name))

    def _find(self, name: str) -> tuple[Parameter, int | None]:
        return self._catalog.element(name) or (self._catalog.parameter(name), None)

    def read(self, name: str, *, in_use: bool = False) -> Any:
        parameter, element = self._find(name)
        value: Any = self._native.parameter(parameter.key, in_use)
        return value if element is None else value[element].item()

    def checked(self, values: Mapping[str, ArrayLike]) -> list[Write]:
        """They can be written later. An element then joins the vector as it is at that time."""
        writes = []
        for name, value in arguments.mapping(values).items():
            parameter, element = self._find(name)
            width = self._catalog.widths[parameter]
            with about(name):
                given = _given(value, width > 0)
                is_one = not isinstance(given, str) and given.size == 1
                if element is not None and not is_one:
                    raise UserError(f"accepted is one number, and not {value!r:.60}")
            writes.append(Write(parameter, element, np.full((1, width), given) if is_one and width else given))
        return writes

    def write(self, writes: list[Write], *, only_changes: bool = False) -> None:
        if not self._native.pending:
            self._waiting.clear()
        new: dict[Parameter, str | Floats] = {}
        for parameter, element, value in writes:
            new[parameter] = value if element is None else self._with_element(parameter, element, value, new)
        self._native.write([(parameter.key, value) for parameter, value in new.items()], only_changes)
        self._waiting |= new

    def _with_element(
        self, parameter: Parameter, element: int, value: str | Floats, new: Mapping[Parameter, str | Floats]
    ) -> Floats:
        whole: Any = new.get(parameter, self._waiting.get(parameter, self._native.parameter(parameter.key)))
        if isinstance(whole, str) or np.size(whole) != np.size(value):
            raise UserError(f"{parameter.name}: to change an element of a vector that waits, give that as its numbers")
        return np.where(np.arange(np.size(value)) == element, value, np.ravel(whole))
