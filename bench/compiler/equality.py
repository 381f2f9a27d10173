"""Whether two binaries hold the same code. Their bytes never say so, since these hold paths and line numbers."""

import re
from functools import lru_cache
from pathlib import Path

from bench.compiler.binary import Binary
from bench.compiler.cache import digest

_NOT_CODE = re.compile(r"^\s*(?://|\.loc\b|\.file\b).*$|^\s*\.section\s+\.debug_str\s*\{(?s:.*?)^\s*\}$", re.MULTILINE)
_ENTRY = re.compile(r"^(?:\.\w+ )*\.entry (\S+?)\([^;{]*\{(?s:.*?)^\}$", re.MULTILINE)
# Labels and stack frames are numbered by their function's place in the file.
_NUMBERED = re.compile(r"(\$L__BB|\$L__tmp|__local_depot)\d+")


def code_digest(binary: Binary) -> str:
    """Of a kernel's PTX, without the file's other kernels. A launcher has host code too, so its text stands for it."""
    if binary.hosted or not binary.signature.symbol:
        return digest(binary.entry, binary.source_digest)
    return _ptx_digest(binary.ptx, binary.signature.symbol)


@lru_cache(1024)
def _ptx_digest(file: Path, symbol: str) -> str:
    ptx = _NOT_CODE.sub("", file.read_text())

    def if_used(entry: re.Match[str]) -> str:
        """A kernel that is named anywhere else may be launched from there."""
        named = re.compile(rf"{re.escape(entry[1])}\b")
        return entry[0] if entry[1] == symbol or len(named.findall(ptx)) > len(named.findall(entry[0])) else ""

    numbers: dict[str, int] = {}
    kept = _NUMBERED.sub(lambda name: f"{name[1]}{numbers.setdefault(name[0], len(numbers))}", _ENTRY.sub(if_used, ptx))
    return digest(symbol, kept.split())
