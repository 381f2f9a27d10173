"""A Python suite as the tree of text that a YAML file gives, which any process can then read."""

import inspect
import keyword
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from bench.errors import SuiteError, suggest
from bench.model.expressions import CONSTANTS, ComputedText, expression
from bench.model.records import Value
from bench.model.text import Text
from bench.model.work import Function, FunctionText, Member
from bench.suites.python.callbacks import Callback
from bench.suites.python.definition import NO_FILE, Definition, Entry
from bench.suites.yaml.scope import CARD_NAMES

# What a Python suite says with its functions, and not with keys.
NOT_OPTIONS = ("arrays", "expect", "kernels", "use", "call", "framework")
PRODUCTS = ("sweep", "check")
EXTENTS = ("block", "grid", "threads", "cluster")
LONGEST_LABEL = 100


@dataclass(frozen=True)
class Description:
    file: Text
    tree: dict[Text, Any]
    set_up: Function
    reference: Function | None


def describe(definition: Definition, path: Path | None, variable: str) -> Description:
    """For the suite that the file `path` holds as `variable`. With no path, it will run in this process."""
    return _Describer(definition, path, variable).description()


def _parameters(function: Callable[..., Any], place: Text) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """All that can be given by name, and those of them that have no default."""
    try:
        every = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        raise place.error(f"'{place}' does not name its parameters. Wrap it in a function that does.") from None
    named = [each for each in every if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)]
    return tuple(each.name for each in named), tuple(each.name for each in named if each.default is each.empty)


def _listed(value: Any) -> list[Any]:
    several = isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)
    return list(value) if several else [value]


def _names(key: Any) -> list[str]:
    return [name.strip() for name in key.split(",")] if isinstance(key, str) else list(map(str, _listed(key)))


class _Describer:
    def __init__(self, definition: Definition, path: Path | None, variable: str) -> None:
        self._definition = definition
        self._path = path
        self._variable = variable
        self._objects = definition.objects
        entries = [definition.set_up, *definition.kernels.values()]
        products = (
            each for entry in entries for key in ("sweep", "params") for each in _listed(entry.options.get(key))
        )
        keys = (key for product in products if isinstance(product, Mapping) for key in product)
        self._params = {*CARD_NAMES, *(name for key in keys for name in _names(key))}

    def description(self) -> Description:
        definition, set_up = self._definition, self._definition.set_up
        place, reference = set_up.name, definition.reference_name
        if not definition.kernels:
            raise place.error(f"'{place}' has no kernel. Mark a function with @{place}.kernel.")
        # Values come first, since a function of the params is given their objects.
        for entry in (set_up, *definition.kernels.values()):
            self._options(
                Entry(entry.name, None, {k: v for k, v in entry.options.items() if k in (*PRODUCTS, "params")})
            )
        kernels = {entry.name: self._kernel(entry) for entry in definition.kernels.values()}
        defaults = {"name": place, "baseline": reference and place.like(reference), "kernels": kernels}
        tree = {place.like(key): value for key, value in defaults.items()} | self._options(set_up)
        judge = self._function(definition.kernels[reference], reference) if reference else None
        definition.described = True
        return Description(place, tree, self._function(set_up, ""), judge)

    def _kernel(self, entry: Entry) -> dict[Text, Any]:
        options = self._options(entry)
        if entry.function:
            options[entry.name.like("call")] = FunctionText.of(self._function(entry, entry.name))
        return options

    def _function(self, entry: Entry, name: str) -> Function:
        assert entry.function
        member = Member(self._variable, None if self._path else self._definition)
        path, framework = (
            self._path or self._definition.file or Path(NO_FILE),
            "torch" if "torch" in sys.modules else "cupy",
        )
        return Function(entry.name, path, str(name), *_parameters(entry.function, entry.name), framework, member)

    def _options(self, entry: Entry) -> dict[Text, Any]:
        place, tree = entry.name, dict[Text, Any]()
        for key, value in entry.options.items():
            if key in NOT_OPTIONS:
                raise place.error(f"`{key}` is not an option here: the suite's functions say that.")
            if key in PRODUCTS and value is not None:
                tree[place.like(key)] = [self._product(each, place) for each in _listed(value)]
            elif key == "params" and isinstance(value, Mapping):
                tree[place.like(key)] = {
                    place.like(name): self._param(name, each, place) for name, each in value.items()
                }
            else:
                tree[place.like(key)] = self._tree(key, value, place)
        return tree

    def _tree(self, key: str, value: Any, place: Text) -> Any:
        if value is None:
            return None
        if isinstance(value, Mapping):
            return {place.like(str(name)): self._tree(str(name), each, place) for name, each in value.items()}
        if isinstance(value, list | tuple):
            return [self._tree(key if key == "where" else "value", each, place) for each in value]
        if callable(value):
            axes = range(3) if key in EXTENTS else ()
            return [self._computed(key, value, place, axis) for axis in axes] or self._computed(key, value, place)
        return place.like(str(value).lower() if isinstance(value, bool) else str(value).removeprefix("torch."))

    def _computed(self, key: str, function: Callable[..., Any], place: Text, axis: int | None = None) -> Text:
        named, required = _parameters(function, place.like(key))
        if unknown := next((name for name in required if name not in self._params), None):
            hint = suggest(unknown, sorted(self._params))
            raise place.error(f"`{key}` is a function of the params, and '{unknown}' is not one. {hint}")
        names = [name for name in named if name in self._params]
        objects = {name: self._objects[name] for name in names if name in self._objects}
        word = (key if key.isidentifier() and not keyword.iskeyword(key) else "value") + ("", "_x", "_y", "_z")[
            0 if axis is None else axis + 1
        ]
        return ComputedText.of(place.like(f"{word}({', '.join(names)})"), Callback(function, objects, axis))

    def _product(self, product: Any, place: Text) -> Any:
        if not isinstance(product, Mapping):
            return self._tree("value", product, place)
        tree: dict[Text, Any] = {}
        for key, values in product.items():
            names = _names(key)
            if isinstance(values, Mapping) or names[0] in ("kernel", "cache"):
                found = self._tree("value", values, place)
            elif len(names) == 1:
                found = [self._value(names[0], each, place) for each in _listed(values)]
            else:
                rows = ([*zip([*names, *row], row, strict=False)] for row in map(_listed, _listed(values)))
                found = [[self._value(name, each, place) for name, each in row] for row in rows]
            tree[place.like(", ".join(names))] = found
        return tree

    def _param(self, name: str, value: Any, place: Text) -> Text:
        if inspect.isfunction(value) and {*(required := _parameters(value, place)[1])} <= self._params and required:
            return self._computed(name, value, place)
        return self._value(name, value, place)

    def _value(self, name: str, value: Any, place: Text) -> Text:
        """A number, an expression of the params, or a word that stands for the object."""
        if isinstance(value, bool):
            self._objects.setdefault(name, {}).update({0: False, 1: True})
            return place.like(str(value).lower())
        if isinstance(value, Real):
            return place.like(str(int(value) if isinstance(value, Integral) else float(value)))
        if isinstance(value, str):
            with suppress(SuiteError):
                if not value.isidentifier() and expression(place.like(value)).names <= {*self._params, *CONSTANTS}:
                    return place.like(value)
        return place.like(f"'{self._label(name, value)}'")

    def _label(self, name: str, value: Any) -> str:
        named = isinstance(value, type) or inspect.isroutine(value)
        text = re.sub(r"^torch\.|['\"\\]| at 0x\w+", "", value.__name__ if named else str(value))
        label = stem = " ".join(text.split())[:LONGEST_LABEL]
        if isinstance(value, str) and value == label:
            return label
        objects: dict[Value, Any] = self._objects.setdefault(name, {})
        if (torch := sys.modules.get("torch")) and isinstance(value, torch.dtype):
            objects |= {word: each for word, each in vars(torch).items() if isinstance(each, torch.dtype)}
        for number in range(2, len(objects) + 3):
            if _same(objects.setdefault(label, value), value):
                break
            label = f"{stem} #{number}"
        return label


def _same(first: Any, second: Any) -> bool:
    return first is second or (isinstance(first, tuple | list | dict | str) and repr(first) == repr(second))
