"""Code from another revision imports that revision's modules, however the working tree's came to be importable."""

import json
import os
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cache
from importlib import metadata
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from urllib.parse import unquote, urlparse

from bench.engine.python.packages import FRAMEWORKS, found_in, package_of, registers_operators, top_level
from bench.engine.task import Checkout

# One copy of these serves the whole process, even where the repository is their own.
SHARED = {*FRAMEWORKS, "bench", "__main__"}


class ProjectModules:
    """The modules that come from the repository, a set for each revision. That of None is the working tree's.

    It is also an import finder. `registers_operators` says that a checkout's code has done that, for PyTorch.
    """

    def __init__(self) -> None:
        self.registers_operators = False
        self._checkouts: list[Checkout] = []
        self._current: Checkout | None = None
        self._held: dict[Checkout | None, dict[str, ModuleType]] = {}
        self._owned: dict[tuple[str, object], bool] = {}

    def add(self, checkouts: Collection[Checkout]) -> None:
        if new := [checkout for checkout in checkouts if checkout not in self._checkouts]:
            self._checkouts += new
            self._owned.clear()

    def switch_to(self, file: Path | None) -> None:
        """Put in force the modules of the revision that a file belongs to."""
        checkout = next((each for each in self._checkouts if file and file.is_relative_to(each.folder)), None)
        if checkout == self._current:
            return
        modules = list(sys.modules.items())
        owned = {name for name, module in modules if "." not in name and self._owns(name, module)}
        self._held[self._current] = {name: sys.modules.pop(name) for name, _ in modules if top_level(name) in owned}
        sys.modules.update(self._held.pop(checkout, {}))
        self._current = checkout
        sys.meta_path[:] = [*([self] if checkout else []), *(each for each in sys.meta_path if each is not self)]

    def note(self, file: Path) -> None:
        """A file is about to be loaded."""
        if self._current and file.is_relative_to(self._current.folder) and registers_operators(file):
            self.registers_operators = True

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        checkout, package = self._current, top_level(name)
        if not checkout or package in SHARED or (path and not self._owns(package, sys.modules.get(package))):
            return None
        finders = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        others = (finder.find_spec(name, path, target) for finder in finders)
        usual = next(filter(None, others), None)
        if not (folders := list(path) if path else self._folders_for(name, usual, checkout)):
            return None
        if not (spec := PathFinder.find_spec(name, folders)):
            if usual:
                raise ModuleNotFoundError(f"'{name}' is in the working tree, and not in this revision", name=name)
            return None
        if spec.submodule_search_locations:
            # A package with no __init__.py would look for its folders anew whenever sys.path changed.
            spec.submodule_search_locations = list(spec.submodule_search_locations)
        if spec.origin:
            self.note(Path(spec.origin))
        return spec

    def _folders_for(self, name: str, usual: ModuleSpec | None, checkout: Checkout) -> list[str]:
        """Where in the checkout to look for a top-level module. Nowhere if it is none of the project's."""
        if source := _installed_from(checkout.tree).get(name):
            places = [source]
        elif usual:
            origin = [usual.origin] if usual.origin and usual.has_location else []
            places = [Path(each).parent.resolve() for each in usual.submodule_search_locations or origin]
        else:
            places = [Path(entry).resolve() for entry in sys.path]
        return [str(checkout.counterpart(place)) for place in places if _is_in(checkout, place)]

    def _owns(self, name: str, module: ModuleType | None) -> bool:
        if name in SHARED or module is None:
            return False
        if (key := (name, id(module))) not in self._owned:
            self._owned[key] = any(
                name in _installed_from(each.tree) or any(_is_in(each, place) for place in found_in(module))
                for each in self._checkouts
            )
        return self._owned[key]


def _is_in(checkout: Checkout, folder: Path) -> bool:
    """A virtual environment may lie in the working tree, and is no part of it."""
    inside = folder.is_relative_to(checkout.folder) or folder.is_relative_to(checkout.tree)
    return inside and package_of(f"{folder}{os.sep}module") is None


@cache
def _installed_from(tree: Path) -> dict[str, Path]:
    """The packages that `pip install .` has copied out of a working tree, each with the folder of its source."""
    found = {}
    for distribution, project in _local_installs():
        if project.is_relative_to(tree):
            for name in {file.parts[0].removesuffix(".py") for file in distribution.files or ()} - SHARED:
                if name.isidentifier():
                    places = (project, project / "src", project / "python")
                    held = (each for each in places if (each / name).is_dir() or (each / f"{name}.py").exists())
                    found[name] = next(held, project)
    return found


def _local_installs() -> Iterator[tuple[metadata.Distribution, Path]]:
    """An installer writes direct_url.json for what it did not take from an index."""
    for record in (file for entry in sys.path for file in Path(entry).glob("*.dist-info/direct_url.json")):
        with suppress(ValueError, LookupError, OSError):
            if (url := urlparse(json.loads(record.read_bytes())["url"])).scheme == "file":
                yield metadata.PathDistribution(record.parent), Path(unquote(url.path)).resolve()
