"""Elements as memory holds them, and as values to compute with.

For fp8 and the 4-bit types the two differ, since neither NumPy nor CuPy computes in those: memory holds codes.
"""

import importlib
import sys
from functools import cache
from typing import Any

import numpy as np

from bench.devices import frameworks
from bench.devices.interface import NDArray
from bench.model.dtypes import BY_NAME, Dtype

NAN_CODE = 0x7F
INFINITY_CODES = {"float8_e5m2": 0x7C}


def xp_of(values: NDArray) -> Any:
    return np if isinstance(values, np.ndarray | np.generic) else sys.modules["cupy"]


def numpy_dtype(dtype: Dtype) -> np.dtype[Any]:
    """The type of its values."""
    if dtype.coded:
        return np.dtype({"f": "float32", "i": "int8", "u": "uint8"}[dtype.kind])
    return np.dtype(frameworks.bfloat16() if dtype.name == "bfloat16" else dtype.name)


def upcast(values: NDArray) -> NDArray:
    if values.dtype in (np.bool_, np.uint64):
        return values.copy()
    return values.astype(np.int64 if values.dtype.kind in "iu" else np.float64, order="C")


def bits(values: NDArray) -> NDArray:
    return values.view(f"u{values.dtype.itemsize}")


@cache
def _table(dtype: Dtype) -> NDArray:
    """Each code's value."""
    narrow = getattr(importlib.import_module("ml_dtypes"), dtype.name)
    return np.arange(2**dtype.bits, dtype=np.uint8).view(narrow).astype(numpy_dtype(dtype))


def decode(dtype: Dtype, codes: NDArray) -> NDArray:
    xp = xp_of(codes)
    return xp.asarray(xp.asarray(_table(dtype))[codes])


def encode(dtype: Dtype, values: NDArray) -> NDArray:
    """To the nearest, with ties to even. Finite values saturate, as CUDA's conversions do."""
    xp = xp_of(values)
    if dtype.kind != "f":
        return xp.asarray(values.astype(np.int8).view(np.uint8) & np.uint8(2**dtype.bits - 1))
    sign = 2 ** (dtype.bits - 1)
    positive = _table(dtype)[:sign].astype(np.float64)
    finite, size = positive[np.isfinite(positive)], xp.asarray(abs(values.astype(np.float64)))
    middles = xp.asarray((finite[1:] + finite[:-1]) / 2)
    below, above = (xp.searchsorted(middles, size, side) for side in ("left", "right"))
    codes = xp.where(below % 2, above, below)
    if dtype.name in INFINITY_CODES:
        codes = xp.where(xp.isinf(size), INFINITY_CODES[dtype.name], codes)
    codes = xp.where(xp.isnan(size), NAN_CODE % sign, codes)
    return xp.asarray(codes + xp.signbit(values) * sign).astype(np.uint8)


def rounded(dtype: Dtype, values: NDArray) -> NDArray:
    """Values that the type can hold. Those of other types are rounded by being stored."""
    return decode(dtype, encode(dtype, values)) if dtype.coded and dtype.kind == "f" else values


def unpacked(data: NDArray) -> NDArray:
    """A code for each half of a byte, the low half first."""
    return xp_of(data).stack([data & 15, data >> 4], axis=-1).reshape(-1)


def packed(codes: NDArray) -> NDArray:
    return codes[::2] | codes[1::2] << 4


def values_of(xp: Any, given: Any) -> NDArray:
    """Whatever a function has returned, as an array of values. Complex numbers become pairs."""
    held, name = frameworks.take_back(xp, given), frameworks.dtype_name(given)
    if name in BY_NAME and BY_NAME[name].coded:
        return decode(BY_NAME[name], held)
    return xp.stack([held.real, held.imag], axis=-1) if held.dtype.kind == "c" else held
