"""The files that a piece of code is made of, and digests of their content."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from bench.compiler.cache import digest
from bench.suite.plan import Variant

_INCLUDE = re.compile(rb'^\W*#\s*include\s*(?:["<]([^">\n]+)[">]|(\w))', re.MULTILINE)
_FILE_NAME = re.compile(rb'["<]([\w./ -]+\.\w+)[">]')
_IMPORT = re.compile(rb"^\s*(?:from|import)\s+([\w.]+)", re.MULTILINE)
_INCLUDE_OPTION = re.compile(r"(?:^| )(?:-I ?|--include-path[= ]|-isystem[= ])(\S+)")
_PRE_INCLUDE = re.compile(r"(?:^| )(?:-include|--pre-include)[= ](\S+)")


def include_folders(variant: Variant) -> list[Path]:
    """The user's own header folders. A relative -I option starts from the source's folder."""
    from_options = _INCLUDE_OPTION.findall(" ".join(variant.options))
    return [variant.source.parent, *variant.include, *(variant.source.parent / folder for folder in from_options)]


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
            self._variants[variant] = digest(headers, replace(variant, source=Path(), include=(), program=()))
        return self._variants[variant]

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


def _resolve(names: Sequence[str], folders: Sequence[Path]) -> Iterator[Path]:
    return ((folder / name).resolve() for name in names for folder in folders if (folder / name).is_file())
