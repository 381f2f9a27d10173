"""Each user's Python file runs as it would alone: with its own imports, and its own framework settings."""

import importlib.util
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from types import ModuleType

from bench.compiler.cache import digest
from bench.engine.python.checkouts import ProjectModules
from bench.engine.python.packages import FRAMEWORKS, found_in, registers_operators, top_level
from bench.engine.python.settings import Settings, Snapshot
from bench.loading import RunWhileLoading, loading

# How the name of a file that a suite names begins, as a module.
USER_MODULE = "bench_user_"


@dataclass
class Namespace:
    """What one file has made of the interpreter, kept while another runs."""

    search_path: list[str]
    modules: dict[str, ModuleType] = field(default_factory=dict)
    settings: Snapshot = field(default_factory=dict)
    module: ModuleType | None = None
    stopped: bool = False


class Namespaces:
    """One file's namespace is in force at a time; that of None is the process's own."""

    def __init__(self) -> None:
        self.settings = Settings()
        self.project = ProjectModules()
        self._base_path = list(sys.path)
        self._all: dict[Path | None, Namespace] = {None: Namespace(self._base_path)}
        self.current: Path | None = None
        self._earlier_modules = set(sys.modules)
        self._depth = 0

    @contextmanager
    def inside(self, path: Path | None) -> Iterator[None]:
        """The outermost stays in force afterwards, since the next point most likely has the same file."""
        outer = self.current
        self._switch(path)
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1
            if self._depth:
                self._switch(outer)

    def module(self, path: Path) -> ModuleType:
        with self.inside(path):
            if (namespace := self._all[path]).module is None:
                spec = importlib.util.spec_from_file_location(USER_MODULE + digest(path), path)
                assert spec
                self.project.note(path)
                module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
                # Compiled here, because Python's bytecode cache misses an edit within the same second.
                code, before = compile(path.read_bytes(), path, "exec"), loading.set(True)
                try:
                    exec(code, vars(module))
                except RunWhileLoading:
                    namespace.stopped = True
                finally:
                    loading.reset(before)
                namespace.module = module
            return namespace.module

    def forget(self, path: Path) -> None:
        """The file is run again when it is next needed. The modules that it has imported are not."""
        importlib.invalidate_caches()
        self._all[path].module, self._all[path].stopped = None, False

    def stopped(self, path: Path) -> bool:
        """Whether a file was imported only up to where it runs a suite."""
        return self._all[path].stopped

    def owner_of(self, module: Path) -> Path | None:
        """The file for which a module is being loaded; or None if other files will get the same module."""
        own = self.current and not self._own_folders().isdisjoint(module.resolve().parents)
        return self.current if own and not registers_operators(module) else None

    def _switch(self, path: Path | None) -> None:
        if path == self.current:
            return
        leaving = self._all[self.current]
        leaving.search_path, leaving.settings = list(sys.path), self.settings.read()
        leaving.modules = {name: sys.modules.pop(name) for name in self._own_modules()}
        self.project.switch_to(path)
        self._earlier_modules = set(sys.modules)
        if path not in self._all:
            assert path
            self._all[path] = Namespace(self._search_path(path.parent), self._shared(path.parent))
        entering, self.current = self._all[path], path
        sys.path[:] = entering.search_path
        sys.modules.update(entering.modules)
        self.settings.write(entering.settings)

    def _shared(self, folder: Path) -> dict[str, ModuleType]:
        """PyTorch lets an operator be registered only once, so a neighbour that does that is not loaded again."""
        shared: dict[str, ModuleType] = {}
        for modules in (namespace.modules for namespace in self._all.values()):
            once = {top_level(name) for name, module in modules.items() if registers_operators(_file_of(module))}
            here = {package for package in once if folder in found_in(modules[package])}
            shared |= {name: module for name, module in modules.items() if top_level(name) in here}
        return shared

    def _search_path(self, folder: Path) -> list[str]:
        """A neighbour does not hide an installed package, nor does a file in the current folder hide a neighbour."""
        here = [entry for entry in self._base_path if Path(entry).absolute() == Path.cwd()]
        return [*(entry for entry in self._base_path if entry not in here), str(folder), *here]

    def _own_folders(self) -> set[Path]:
        assert self.current
        return {self.current.parent, *(Path(entry).resolve() for entry in sys.path if entry not in self._base_path)}

    def _own_modules(self) -> list[str]:
        """Those that the current file has imported from its folder, or from a folder that it put on the path."""
        if self.current is None:
            return []
        folders, new = self._own_folders(), sys.modules.keys() - self._earlier_modules
        packages = {name for name in new if "." not in name and not folders.isdisjoint(found_in(sys.modules[name]))}
        return [name for name in new if top_level(name) in packages - FRAMEWORKS]


def _file_of(module: ModuleType) -> Path:
    return Path(getattr(module, "__file__", None) or "")


@cache
def namespaces() -> Namespaces:
    return Namespaces()
