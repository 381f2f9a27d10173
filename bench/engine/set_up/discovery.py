"""Finding the arrays in what a set-up function has returned."""

import inspect
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from types import ModuleType
from typing import Any

from bench.engine.views import View, overlapping, view_of

# How many objects deep an array is looked for. Containers, modules and autograd's nodes do not count.
OBJECT_DEPTH = 3
SPARSE_PARTS = {
    "torch.sparse_coo": ("_indices", "_values"),
    **dict.fromkeys(("torch.sparse_csr", "torch.sparse_bsr"), ("crow_indices", "col_indices", "values")),
    **dict.fromkeys(("torch.sparse_csc", "torch.sparse_bsc"), ("ccol_indices", "row_indices", "values")),
}


@dataclass(eq=False)
class Found:
    """An array, the `inputs` through which it is reached, and the Python `objects` that it is there.

    A `held` one cannot be exchanged for a copy, because something refers to it: a module, an autograd graph or another
    view. A `hidden` one is reached only through such a thing, and a `derived` one was computed under autograd.
    """

    name: str
    view: View
    inputs: set[str] = field(default_factory=set)
    objects: list[Any] = field(default_factory=list)
    held: bool = False
    hidden: bool = True
    derived: bool = False


class Discovery:
    """`plain` has all else that a launch may depend on: numbers, words, and on a GPU the tensors on the host."""

    def __init__(self, inputs: Mapping[str, Any], on_gpu: bool) -> None:
        self.plain: list[tuple[str, object]] = []
        self._on_gpu = on_gpu
        self._taken = set(inputs)
        self._found: dict[object, Found] = {}
        # An array is named for the input that it is, before any that merely holds it.
        for name in sorted(inputs, key=lambda name: view_of(inputs[name]) is None):
            self._note(inputs[name], name, name, hidden=False)
        for name, value in inputs.items():
            self._walk(name, value)
        self.arrays = list(self._found.values())
        for group in overlapping([each.view for each in self.arrays if self._is_on_device(each.view)]):
            for each in self.arrays if len(group) > 1 else ():
                each.held |= each.view in group

    def of(self, value: Any) -> Found | None:
        return self._found.get(_place(view)) if (view := view_of(value)) else None

    def _is_on_device(self, view: View) -> bool:
        return self._on_gpu == (view.gpu is not None)

    def _walk(self, top: str, value: Any) -> None:
        seen: dict[object, Any] = {}
        pending = [(value, top, 0, False, False)]
        while pending:
            value, name, depth, hidden, in_graph = pending.pop()
            if isinstance(value, int | float | str | None):
                self.plain += [] if hidden else [(name, repr(value))]
            elif (id(value), hidden) not in seen and not isinstance(value, type | ModuleType):
                seen[id(value), hidden] = value
                if found := self._note(value, name, top, hidden):
                    found.derived |= in_graph and found.hidden and not getattr(value, "requires_grad", False)
                    if node := getattr(value, "grad_fn", None):
                        found.held = found.derived = True
                        pending.append((node, f"{name}_saved", depth, True, True))
                elif view := view_of(value):
                    self.plain += [] if hidden else [(name, bytes(view.memory(view.low, view.high)))]
                elif type(value) in (list, tuple, dict):
                    pending += [(each, f"{name}_{key}", depth, hidden, in_graph) for key, each in _parts(value)][::-1]
                elif (deeper := depth + (not _is_structure(value))) <= OBJECT_DEPTH:
                    named = ((each, name if in_graph else f"{name}_{key}") for key, each in _parts(value))
                    pending += [(each, inner, deeper, True, in_graph) for each, inner in named][::-1]

    def _note(self, value: Any, name: str, top: str, hidden: bool) -> Found | None:
        """NumPy's arrays are moved to the device, where they can be exchanged."""
        if not (view := view_of(value)) or not (self._is_on_device(view) or (view.framework == "numpy" and not hidden)):
            return None
        if (place := _place(view)) not in self._found:
            self._found[place] = Found(name if name == top else self._unique(name), view)
        found = self._found[place]
        found.inputs.add(top)
        found.objects.append(value)
        found.held |= hidden
        found.hidden &= hidden
        return found

    def _unique(self, name: str) -> str:
        stem = chosen = re.sub(r"_+", "_", re.sub(r"__(parameters|buffers|modules)|\W", "_", name))
        for number in range(2, len(self._taken) + 3):
            if chosen not in self._taken:
                break
            chosen = f"{stem}_{number}"
        self._taken.add(chosen)
        return chosen


def _place(view: View) -> object:
    return view.first, tuple(view.value.shape), view.strides, str(view.value.dtype)


def _is_structure(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return (
        isinstance(value, list | tuple | dict)
        or hasattr(type(value), "next_functions")
        or bool(torch and isinstance(value, torch.nn.Module))
    )


def _parts(value: Any) -> Iterator[tuple[object, Any]]:
    if isinstance(value, dict | list | tuple):
        yield from value.items() if isinstance(value, dict) else enumerate(value)
    elif hasattr(type(value), "next_functions"):
        for name in (
            name for name in dir(value) if name.startswith("_saved_") or name in ("saved_tensors", "variable")
        ):
            with suppress(RuntimeError):  # A backward pass may have freed it.
                yield name, getattr(value, name)
        yield from (("node", node) for node, _ in value.next_functions)
    elif hasattr(value, "crow_indices"):
        for name in SPARSE_PARTS.get(str(value.layout), ()):
            yield name, getattr(value, name)()
    elif isinstance(value, partial):
        yield from {"function": value.func, "args": value.args, "keywords": value.keywords}.items()
    elif inspect.ismethod(value):
        yield "self", value.__self__
    elif inspect.isfunction(value):
        for name, cell in zip(value.__code__.co_freevars, value.__closure__ or (), strict=True):
            with suppress(ValueError):  # The cell is empty.
                yield name, cell.cell_contents
    yield from list(getattr(value, "__dict__", {}).items())
