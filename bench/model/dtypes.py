"""Element types, by the names that CUDA programmers give them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Dtype:
    """`kind` is NumPy's letter; `digits` counts the bits of a float's significand, up to its `largest` value."""

    name: str
    kind: str
    bits: int
    ctype: str
    aliases: tuple[str, ...] = ()
    digits: int = 0
    unit: str | None = None
    largest: float = 0

    @property
    def coded(self) -> bool:
        """Whether it is one of the narrow types in which array libraries do not compute."""
        return self.bits < 8 or (self.kind, self.bits) == ("f", 8)

    def bytes_for(self, elements: int) -> int:
        """Elements narrower than a byte are packed."""
        return -(-elements * self.bits // 8)

    @property
    def itemsize(self) -> int:
        """The bytes that one element takes on its own."""
        return self.bytes_for(1)

    @property
    def integers(self) -> range:
        """The values of a type that is not a float."""
        half = 2 ** (self.bits - 1)
        return {"i": range(-half, half), "u": range(2 * half), "b": range(2)}[self.kind]


DTYPES = (
    Dtype("float64", "f", 64, "double", ("fp64", "f64"), 53, "fp64", 1.7976931348623157e308),
    Dtype("float32", "f", 32, "float", ("fp32", "f32", "single"), 24, "fp32", 3.4028234663852886e38),
    Dtype("float16", "f", 16, "__half", ("fp16", "f16", "half"), 11, "fp16", 65504),
    Dtype("bfloat16", "f", 16, "__nv_bfloat16", ("bf16", "nv_bfloat16"), 8, "bf16", 3.3895313892515355e38),
    Dtype("float8_e4m3fn", "f", 8, "__nv_fp8_e4m3", ("e4m3", "fp8", "fp8_e4m3", "float8_e4m3"), 4, "fp8", 448),
    Dtype("float8_e5m2", "f", 8, "__nv_fp8_e5m2", ("e5m2", "fp8_e5m2"), 3, "fp8", 57344),
    Dtype("float4_e2m1fn", "f", 4, "__nv_fp4x2_e2m1", ("e2m1", "fp4", "fp4_e2m1", "float4_e2m1"), 2, None, 6),
    Dtype("int4", "i", 4, "unsigned char", ("i4", "s4")),
    Dtype("uint4", "u", 4, "unsigned char", ("u4",)),
    Dtype("int64", "i", 64, "long long", ("i64", "s64", "int64_t", "long")),
    Dtype("int32", "i", 32, "int", ("i32", "s32", "int32_t")),
    Dtype("int16", "i", 16, "short", ("i16", "s16", "int16_t")),
    Dtype("int8", "i", 8, "signed char", ("i8", "s8", "int8_t", "char")),
    Dtype("uint64", "u", 64, "unsigned long long", ("u64", "uint64_t", "size_t", "unsigned long")),
    Dtype("uint32", "u", 32, "unsigned int", ("u32", "uint32_t", "unsigned", "uint")),
    Dtype("uint16", "u", 16, "unsigned short", ("u16", "uint16_t", "ushort")),
    Dtype("uint8", "u", 8, "unsigned char", ("u8", "uint8_t", "uchar")),
    Dtype("bool", "b", 8, "bool"),
)

BY_NAME = {name: dtype for dtype in DTYPES for name in (dtype.name, dtype.ctype, *dtype.aliases)}
