"""The modules and files that users' Python code really reads, as the interpreter reports them."""

import importlib.util
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import Any

from bench.compiler.sources import Stamp, file_digest, stamp_of
from bench.devices.frameworks import OPTIONAL
from bench.engine.python.namespaces import USER_MODULE, namespaces
from bench.engine.python.packages import FRAMEWORKS, package_digest, package_file, package_of, top_level
from bench.engine.python.settings import Settings
from bench.engine.task import FileRead

LISTING = ("os.listdir", "os.scandir")
EVENTS = frozenset({"open", "import", "ctypes.dlopen", *LISTING})
# Modules that read only their own caches and tools, or source lines for a traceback. So does a library as it loads.
NOT_INPUTS = re.compile(
    r"(triton|numba|cuda|cupy\.cuda|cupy\._environment|tempfile|linecache|importlib\.metadata)\b"
    r"|torch\._(?!ops)|torch\.utils\._(?!cpp)|importlib$"
)
LISTERS = re.compile(r"(pathlib|glob|os)\b")
SYSTEM_FOLDERS = ("/proc/", "/sys/", "/etc/", "/lib/", "/usr/lib/", "/usr/share/")
WRITING = os.O_WRONLY | os.O_CREAT | os.O_TRUNC


class Reads:
    """Calls `report` once for each file, before its content is used."""

    def __init__(self, report: Callable[[FileRead], None]) -> None:
        self._report = report
        self._seen: set[tuple[Path | None, Path | str]] = set()
        self._listings: dict[tuple[Path, Path], Stamp] = {}
        self._written: set[Path] = set()
        self._listening = False
        self._busy = False

    def before(self, files: Iterable[Path], python: bool) -> None:
        """The hook slows the interpreter a little, so it is set only once there is `python` code to run."""
        for path in files:
            self._note(path, owner=path)
        if python:
            for name in sys.modules.keys() & OPTIONAL:
                self._note_package(name)
            if not self._listening:
                self._listening = True
                sys.addaudithook(self._hear)

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in EVENTS or self._busy:
            return
        self._busy = True
        try:
            name = arguments[1] if event == "import" else arguments[0]
            if event == "import" and name is None:
                self._sought(arguments[0], sys._getframe(1))
            elif event in LISTING:
                self._listed(name, sys._getframe(1))
            # A library's bare name is looked up by the system, and is no path.
            elif isinstance(name, str | bytes | os.PathLike) and (event != "ctypes.dlopen" or "/" in str(name)):
                writing = event == "open" and bool(arguments[2] & WRITING)
                self._opened(Path(os.fsdecode(name)).absolute(), writing, sys._getframe(1))
        finally:
            self._busy = False

    def listings_changed(self, owner: Path) -> bool:
        """Whether a folder that a file has listed holds other files than when it was last asked."""
        now = {key: stamp_of(key[1]) for key in self._listings if key[0] == owner}
        changed = not now.items() <= self._listings.items()
        self._listings |= now
        return changed

    def _listed(self, name: object, frame: FrameType) -> None:
        """A suite may have a kernel for each file in a folder."""
        libraries, owner = _libraries_below_user_code(frame), namespaces().current
        if owner and libraries is not None and all(map(LISTERS.match, libraries)) and not isinstance(name, int):
            folder = Path(os.fsdecode(name) if isinstance(name, str | bytes | os.PathLike) else "").absolute()
            self._listings.setdefault((owner, folder), stamp_of(folder))
            self._note(folder, owner)

    def _sought(self, module: str, frame: FrameType) -> None:
        """A module that is missing today may be written tomorrow."""
        if not module.isidentifier() or module in sys.modules or _libraries_below_user_code(frame) != []:
            return
        if (importer := namespaces().current) and not importlib.util.find_spec(module):
            self._note(importer.with_name(f"{module}.py"), importer)

    def _opened(self, path: Path, writing: bool, frame: FrameType) -> None:
        if (libraries := _libraries_below_user_code(frame)) is None or str(path).startswith(SYSTEM_FOLDERS):
            return
        importing = libraries[:1] == ["importlib"]
        if (package := package_of(str(path))) is not None:
            if package and set(libraries) == {"importlib"}:
                self._note_package(package)
        elif importing:
            if not writing and FRAMEWORKS.isdisjoint(top_level(name) for name in libraries):
                self._note_module(path)
        elif not any(map(NOT_INPUTS.match, libraries)) and not _is_built_by_torch(path):
            self._note_data(path, writing)

    def _note_module(self, path: Path) -> None:
        source = path
        with suppress(ValueError):
            source = Path(importlib.util.source_from_cache(str(path)))
        self._note(source, namespaces().owner_of(source))
        # Python would trust bytecode whose source was saved again within the same second.
        if source != path and path.exists() and source.stat().st_ctime_ns >= path.stat().st_mtime_ns:
            raise FileNotFoundError(path)

    def _note_data(self, path: Path, writing: bool) -> None:
        if writing and path not in self._written:
            self._written.add(path)
            self._report(FileRead(path, stamp=None, digest=None))
        elif path not in self._written and (path.is_file() or not path.exists()):
            self._note(path, namespaces().current)

    def _note(self, path: Path, owner: Path | None) -> None:
        if (owner, path) not in self._seen:
            self._seen.add((owner, path))
            self._report(FileRead(path, stamp_of(path), file_digest(path), owner))

    def _note_package(self, name: str) -> None:
        if (None, name) not in self._seen:
            self._seen.add((None, name))
            if path := package_file(name):
                self._report(FileRead(path, stamp_of(path), package_digest(name), package=name))


def _libraries_below_user_code(frame: FrameType) -> list[str] | None:
    """The modules through which a user's code has made a call, innermost first. None if it made no such call."""
    libraries: list[str] = []
    for name, file in _callers(frame):
        package = top_level(name)
        if name == Settings.__module__:  # Its import hook stands between a user's `import torch` and importlib.
            continue
        if package == "bench":
            return None
        # A user's file may itself be installed, as the bundled ones are.
        if name.startswith(USER_MODULE) or (file[0] != "<" and package not in FRAMEWORKS and package_of(file) is None):
            return libraries
        libraries.append("importlib" if file.startswith("<frozen importlib") else name)
    return None


def _is_built_by_torch(path: Path) -> bool:
    """An extension's sources are inputs. What is in its build folder only follows from them."""
    chosen = os.environ.get("TORCH_EXTENSIONS_DIR")
    return path.is_relative_to(Path(chosen).absolute()) if chosen else "torch_extensions" in path.parts


def _callers(frame: FrameType | None) -> Iterator[tuple[str, str]]:
    while frame:
        yield str(frame.f_globals.get("__name__")), frame.f_code.co_filename or "<unknown>"
        frame = frame.f_back
