"""The files that a piece of code is made of, and digests of their content."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from bench.compiler.cache import digest
from bench.errors import PointError
from bench.suite.plan import Variant

_INCLUDE = re.compile(rb'#(?:\s|/\*.*?\*/)*include(?:\s|/\*.*?\*/)*(?:["<]([^">\n]+)[">]|(\w))')
_FILE_NAME = re.compile(rb'["<]([\w./ -]+\.\w+)[">]')
_IMPORT = re.compile(rb"^\s*(?:from|import)\s+([\w.]+)", re.MULTILINE)
_INCLUDE_OPTION = re.compile(r"(?:^| )(?:-I ?|--include-path[= ]|-isystem[= ])(\S+)")
_PRE_INCLUDE = re.compile(r"(?:^| )(?:-include|--pre-include)[= ](\S+)")


def include_folders(variant: Variant) -> list[Path]:
    """The user's own header folders. A relative -I option starts from the source's folder, or else from the suite's."""
    from_options = _INCLUDE_OPTION.findall(" ".join(variant.options))
    relative = dict.fromkeys(
        start / folder
        for folder in from_options
        # NVRTC also looks from the current folder.
        for start in (variant.source.parent, variant.suite_folder or Path.cwd(), Path.cwd())
    )
    return [variant.source.parent, *variant.include, *relative]


class Sources:
    """Reads each file once, so one run sees one state of the files, and the next run sees any edit."""

    def __init__(self) -> None:
        self._content: dict[Path, bytes] = {}
        self._digests: dict[Path, str] = {}
        self._variants: dict[Variant, str] = {}
        self._modules: dict[Path, str] = {}

    def read(self, path: Path) -> bytes:
        if path not in self._content:
            self._content[path] = path.read_bytes()
        return self._content[path]

    def file_digest(self, path: Path) -> str:
        """For data, which may be too large to keep."""
        if path not in self._digests:
            with path.open("rb") as file:
                self._digests[path] = hashlib.file_digest(file, "sha256").hexdigest()
        return self._digests[path]

    def variant_digest(self, variant: Variant) -> str:
        """Covers the source, the headers that it may include, and how it is compiled; but no path."""
        if variant not in self._variants:
            headers = [hashlib.sha256(self.read(path)).hexdigest() for path in self.files_of(variant)]
            self._variants[variant] = digest(
                headers, replace(variant, source=Path(), include=(), program=(), suite_folder=None)
            )
        return self._variants[variant]

    @contextmanager
    def unchanged(self, variant: Variant) -> Iterator[None]:
        """A compiler reads headers itself. What it makes must not be filed under their content of a moment ago."""
        headers = self.files_of(variant)[1:]
        stamps = list(map(_stamp, headers))
        edited = [
            path
            for path, stamp in zip(headers, stamps, strict=True)
            if not stamp or path.read_bytes() != self.read(path)
        ]
        if not edited:
            yield
            edited = [path for path, stamp in zip(headers, stamps, strict=True) if _stamp(path) != stamp]
        if edited:
            raise PointError("skipped", f"{edited[0].name} was changed during the run; --resume measures this point")

    def python_digest(self, path: Path) -> str:
        """Covers the file and the modules beside it that it imports."""
        if path in self._modules:
            return self._modules[path]
        files = [path]
        for file in files:
            named = (path.parent / f"{name.decode().replace('.', '/')}.py" for name in _IMPORT.findall(self.read(file)))
            files += [module for module in dict.fromkeys(named) if module not in files and module.is_file()]
        return self._modules.setdefault(path, digest([self.read(file) for file in files]))

    def files_of(self, variant: Variant) -> list[Path]:
        """The source and its headers. Errs on the side of too many: an #include that an #if turns off still counts."""
        folders = include_folders(variant)
        files = dict.fromkeys([variant.source, *_resolve(_PRE_INCLUDE.findall(" ".join(variant.options)), folders)])
        pending = list(files)
        for file in pending:
            includes = _INCLUDE.findall(self.read(file))
            names = [name for name, _ in includes if name]
            if any(macro for _, macro in includes):
                # `#include MACRO`: whatever looks like a file name may be its value.
                texts = [*map(self.read, files), repr((variant.defines, variant.options)).encode()]
                names += [name for text in texts for name in _FILE_NAME.findall(text)]
            for header in _resolve([name.decode(errors="replace") for name in names], [file.parent, *folders]):
                if header not in files:
                    files[header] = None
                    pending.append(header)
        return pending


def _stamp(path: Path) -> tuple[int, int, int] | None:
    """Changes with every save. None if the file is gone."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_ctime_ns, status.st_size


def _resolve(names: Sequence[str], folders: Sequence[Path]) -> Iterator[Path]:
    return ((folder / name).resolve() for name in names for folder in folders if (folder / name).is_file())
