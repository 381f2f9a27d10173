"""A kernel's real name and parameters, as the compiler sees them."""

import re
import struct
from pathlib import Path

from bench.compiler.binary import Parameter, Signature
from bench.model.dtypes import BY_NAME, DTYPES
from bench.model.status import PointError
from bench.model.work import Variant

_PROBE = Path(__file__).with_name("signature.cuh").read_text()
_BY_CODE = {(dtype.kind, dtype.itemsize): dtype for dtype in reversed(DTYPES) if not dtype.coded}
_BY_CODE["B", 2] = BY_NAME["bfloat16"]
# The compiler takes these for file names, so that its errors say which key of the suite is at fault.
ENTRY_FILE, SYMBOLS_FILE, FIELDS_FILE = "entry", "symbols", "args"


def probe(variant: Variant) -> str:
    """Source that, after the user's, instantiates each entry and leaves the answers in the PTX."""
    questions = (line for number, member in enumerate(variant.members) for line in _questions(member, number))
    return "\n".join(["", '#line 1 "signature.cuh"', _PROBE, 'extern "C" {', *questions, "}", ""])


def _questions(variant: Variant, number: int) -> list[str]:
    """An error in an entry is reported at the line that is one more than its `number`."""
    pointer = f"decltype(&{variant.entry})"
    entry = "" if variant.host else f"__device__ auto bench_entry_{number} = &{variant.entry}; "
    lines = [f'#line {number + 1} "{ENTRY_FILE}"']
    lines += [f"{entry}__device__ auto bench_signature_{number} = bench_probe::describe({pointer}(nullptr));"]
    lines += [f'#line 1 "{SYMBOLS_FILE}"']
    lines += [f"__device__ auto bench_symbol_{number}_{i} = &{name};" for i, name in enumerate(variant.symbols)]
    lines += [f'#line 1 "{FIELDS_FILE}"']
    for i, (argument, path) in enumerate(variant.fields):
        field = f"((bench_probe::Argument<{argument}, {pointer}>::type*)0)->{path}"
        answers = f"bench_probe::Parameter<decltype({field})>::code, sizeof({field}), (unsigned)__INTADDR__(&{field})"
        lines += [f"#ifdef __CUDA_ARCH__\n__device__ unsigned bench_field_{number}_{i}[3] = {{{answers}}};\n#endif"]
    return lines


def _numbers(ptx: str, name: str) -> tuple[int, ...]:
    match = re.search(rf"\b{name}\[(\d+)\](?: = \{{([^}}]*)\}})?;", ptx)
    assert match, f"{name} is not in the PTX"
    # PTX leaves out an initialiser's trailing zeros.
    data = bytes(int(byte) for byte in re.findall(r"\d+", match[2] or "")).ljust(int(match[1]), b"\0")
    return struct.unpack(f"<{len(data) // 4}I", data)


def _address(ptx: str, name: str) -> str:
    return match[1] if (match := re.search(rf"\b{name} = (?:generic\()?([\w$]+)\)?;", ptx)) else ""


def _parameter(code: int, size: int, offset: int = 0) -> Parameter:
    kind, element_size, pointer = code.to_bytes(3, "little")
    return Parameter(_BY_CODE.get((chr(kind), element_size)), bool(pointer), size, offset)


def read_signature(ptx: str, variant: Variant) -> Signature:
    number = variant.index
    symbol = None if variant.host else _address(ptx, f"bench_entry_{number}")
    if symbol is not None and not re.search(rf"\.entry {re.escape(symbol)}\s*\(", ptx):
        raise PointError("compile_error", f"'{variant.entry}' in {variant.source.name} is not a __global__ function.")
    count, *numbers = _numbers(ptx, f"bench_signature_{number}")
    return Signature(
        symbol,
        tuple(map(_parameter, numbers[:count], numbers[count:])),
        tuple(_parameter(*_numbers(ptx, f"bench_field_{number}_{index}")) for index in range(len(variant.fields))),
        tuple(_address(ptx, f"bench_symbol_{number}_{index}") for index in range(len(variant.symbols))),
    )
