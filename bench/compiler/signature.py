"""A kernel's real name and parameters, as the compiler sees them."""

import re
from dataclasses import dataclass
from pathlib import Path

from bench.suite.dtypes import BY_NAME, DTYPES, Dtype

_PROBE = Path(__file__).with_name("signature.cuh").read_text()
_BY_CODE = {(dtype.kind, dtype.size): dtype for dtype in reversed(DTYPES)} | {("B", 2): BY_NAME["bfloat16"]}
ENTRY_FILE = "entry"


@dataclass(frozen=True)
class Parameter:
    """No `dtype` means a struct, a vector type or void."""

    dtype: Dtype | None
    pointer: bool

    def __str__(self) -> str:
        return (self.dtype.ctype if self.dtype else "void" if self.pointer else "struct") + "*" * self.pointer


def probe(entry: str) -> str:
    """Source that, after the user's, instantiates `entry` and leaves its name and signature in the PTX."""
    return (
        f'\n#line 1 "signature.cuh"\n{_PROBE}\n#line 1 "{ENTRY_FILE}"\n'
        f'extern "C" {{ __device__ auto bench_entry = &{entry}; '
        f"__device__ auto bench_signature = bench_probe::describe(decltype(&{entry})(nullptr)); }}\n"
    )


def read_signature(ptx: str) -> tuple[str, tuple[Parameter, ...]] | None:
    """The kernel's symbol and parameters; None if the entry is not a kernel."""
    symbol = re.search(r"\bbench_entry = ([\w$]+);", ptx)
    codes = re.search(r"\bbench_signature\[(\d+)\](?: = \{([^}]*)\})?;", ptx)
    if not symbol or not codes or not re.search(rf"\.entry {re.escape(symbol[1])}\b", ptx):
        return None
    # PTX leaves out an initialiser's trailing zeros.
    data = bytes(int(byte) for byte in re.findall(r"\d+", codes[2] or "")).ljust(int(codes[1]), b"\0")
    words = [data[start : start + 4] for start in range(4, len(data), 4)]
    return symbol[1], tuple(Parameter(_BY_CODE.get((chr(word[0]), word[1])), bool(word[2])) for word in words)
