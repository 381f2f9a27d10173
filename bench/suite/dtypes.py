"""Element types, by the names that CUDA programmers give them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Dtype:
    """`kind` is NumPy's letter; `digits` counts the bits of a float's significand."""

    name: str
    kind: str
    size: int
    ctype: str
    aliases: tuple[str, ...]
    digits: int = 0
    unit: str | None = None


DTYPES = (
    Dtype("float64", "f", 8, "double", ("fp64", "f64"), 53, "fp64"),
    Dtype("float32", "f", 4, "float", ("fp32", "f32", "single"), 24, "fp32"),
    Dtype("float16", "f", 2, "__half", ("fp16", "f16", "half"), 11, "fp16"),
    Dtype("bfloat16", "f", 2, "__nv_bfloat16", ("bf16", "nv_bfloat16"), 8, "bf16"),
    Dtype("int64", "i", 8, "long long", ("i64", "s64", "int64_t", "long")),
    Dtype("int32", "i", 4, "int", ("i32", "s32", "int32_t")),
    Dtype("int16", "i", 2, "short", ("i16", "s16", "int16_t")),
    Dtype("int8", "i", 1, "signed char", ("i8", "s8", "int8_t", "char")),
    Dtype("uint64", "u", 8, "unsigned long long", ("u64", "uint64_t", "size_t", "unsigned long")),
    Dtype("uint32", "u", 4, "unsigned int", ("u32", "uint32_t", "unsigned", "uint")),
    Dtype("uint16", "u", 2, "unsigned short", ("u16", "uint16_t", "ushort")),
    Dtype("uint8", "u", 1, "unsigned char", ("u8", "uint8_t", "uchar")),
    Dtype("bool", "b", 1, "bool", ()),
)

BY_NAME = {name: dtype for dtype in DTYPES for name in (dtype.name, dtype.ctype, *dtype.aliases)}


def integer_range(kind: str, size: int) -> range:
    bits = 8 * size
    return {"i": range(-(2 ** (bits - 1)), 2 ** (bits - 1)), "u": range(2**bits), "b": range(2)}[kind]
