"""Installed Python packages, as distinct from a user's own modules."""

import importlib.util
import os
import re
import sys
import sysconfig
from functools import cache
from pathlib import Path
from types import ModuleType

from bench.compiler.cache import digest

STANDARD_LIBRARY = ""
# These cannot be loaded twice, wherever they come from.
FRAMEWORKS = {"torch", "triton", "cupy", "numba", "numpy"}


@cache
def _installed_folders() -> dict[str, bool]:
    """For each, whether it holds packages. Those come first, since one may lie inside the standard library."""
    with_packages = (entry for entry in sys.path if entry and any(Path(entry).glob("*.dist-info")))
    standard = (sysconfig.get_path(name) for name in ("stdlib", "platstdlib"))
    return {f"{Path(folder)}{os.sep}": True for folder in with_packages} | {
        f"{each}{os.sep}": False for each in standard
    }


def package_of(file: str) -> str | None:
    """The installed package that a file belongs to, or STANDARD_LIBRARY; None if it is a user's own."""
    for folder, has_packages in _installed_folders().items():
        if file.startswith(folder):
            return re.split(r"[/.]", file.removeprefix(folder))[0] if has_packages else STANDARD_LIBRARY
    return None


def package_file(name: str) -> Path | None:
    """A package's first module, which every install writes anew."""
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return None
    return Path(spec.origin) if spec and spec.has_location and spec.origin else None


def package_digest(name: str) -> str:
    """From the digests of its files that its installer has recorded, so it is the same on every machine."""
    if not (file := package_file(name)):
        return ""
    folder = file.parents[1] if file.stem == "__init__" else file.parent
    records = sorted(folder.glob("*.dist-info/RECORD"))
    # Most distributions are named after their package.
    alike = [record for record in records if record.parent.name.lower().startswith(name.lower())]
    own = re.compile(rb"^%b[/.].*,sha256=.*" % re.escape(name.encode()), re.MULTILINE)
    return digest(sorted(line for record in alike or records for line in own.findall(record.read_bytes())))


def found_in(module: ModuleType) -> set[Path]:
    """The folders in which a top-level module or package lies."""
    attributes = getattr(module, "__dict__", {})
    places = list(attributes.get("__path__") or [attributes.get("__file__")])
    return {Path(place).parent.resolve() for place in places if isinstance(place, str)}


def top_level(name: str) -> str:
    return name.partition(".")[0]


def registers_operators(file: Path) -> bool:
    return file.suffix == ".py" and file.is_file() and b"torch.library" in file.read_bytes()
