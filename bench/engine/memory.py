"""Where a point's arrays lie: one guarded copy to verify on, and many plain ones to time on."""

import operator
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bench.devices.frameworks import bfloat16
from bench.devices.interface import Device, NDArray
from bench.hardware.occupancy import cdiv
from bench.model.array import Array
from bench.model.dtypes import Dtype
from bench.model.point import Point

GUARD_BYTES = 2**20
# What cudaMalloc gives in practice.
ALIGNMENT = 512
# Elements worked on at a time, which bounds the temporaries in double precision.
CHUNK = 2**22


def numpy_dtype(dtype: Dtype) -> np.dtype[Any]:
    return np.dtype(bfloat16() if dtype.name == "bfloat16" else dtype.name)


def chunks(size: int) -> Iterator[slice]:
    return (slice(start, min(start + CHUNK, size)) for start in range(0, size, CHUNK))


def upcast(values: NDArray) -> NDArray:
    if values.dtype in (np.bool_, np.uint64):
        return values.copy()
    return values.astype(np.int64 if values.dtype.kind in "iu" else np.float64)


def bits(values: NDArray) -> NDArray:
    return values.view(f"u{values.dtype.itemsize}")


@dataclass(frozen=True)
class Buffer:
    """Copies of one array in one allocation, the first at `offset` and the others `stride` bytes apart."""

    array: Array
    raw: NDArray
    offset: int
    stride: int
    copies: int = 1

    def start(self, copy: int) -> int:
        """Where a copy begins. After the last comes the first again."""
        return self.offset + copy % self.copies * self.stride

    def data(self, copy: int = 0) -> NDArray:
        """A copy's whole span, as bytes."""
        start = self.start(copy)
        return self.raw[start : start + self.array.span_bytes]

    def values(self, copy: int = 0) -> NDArray:
        array = self.array
        flat = self.data(copy).view(numpy_dtype(array.dtype))[array.offset :]
        if array.strides is None:
            return flat.reshape(array.shape)
        strides = tuple(stride * flat.itemsize for stride in array.strides)
        if isinstance(flat, np.ndarray):
            return np.ndarray(array.shape, flat.dtype, flat.view(np.uint8), strides=strides)
        return type(flat)(array.shape, flat.dtype, flat.data, strides)

    def rows(self) -> NDArray:
        """All the copies, each as one row of elements."""
        stride = self.stride or self.array.span_bytes
        padded = self.raw[self.offset : self.offset + self.copies * stride].view(numpy_dtype(self.array.dtype))
        return padded.reshape(self.copies, -1)[:, : self.array.size]

    @cached_property
    def guards(self) -> tuple[NDArray, NDArray]:
        """The bands past the end and before the start, of a guarded buffer."""
        return self.raw[GUARD_BYTES + self.array.span_bytes :], self.raw[:GUARD_BYTES]


Buffers = dict[str, Buffer]


def guarded(device: Device, array: Array, memory: str) -> Buffer:
    return Buffer(array, device.allocate(array.span_bytes + 2 * GUARD_BYTES, memory), GUARD_BYTES, 0)


def exact_copies(device: Device, point: Point, originals: Buffers) -> Buffers:
    """For a sanitizer, which sees only accesses outside an allocation, and reads of what nothing has written."""
    buffers = {}
    for name, original in originals.items():
        array = original.array
        buffers[name] = Buffer(array, device.allocate(array.span_bytes, array.memory), 0, 0)
        if point.roles[name] not in ("out", "scratch") or array.fill.kind != "default":
            device.copy(buffers[name].raw, original.data())
    return buffers


def replicate(device: Device, target: Buffer, source: NDArray) -> None:
    """Into every copy."""
    device.replicate(target.raw[target.offset :], source, target.stride, target.copies)


class Allocations:
    """The allocations that points are timed on, kept for as long as points use the same arrays."""

    def __init__(self, device: Device) -> None:
        self.replacements = 0
        self._device = device
        self._buffers: dict[Array, dict[int, NDArray]] = {}

    def keep_only(self, arrays: Iterable[Array]) -> None:
        self._buffers = {array: self._buffers[array] for array in arrays if array in self._buffers}

    def get(self, copies: Mapping[Array, int], allocation: int) -> Buffers:
        """Raises MemoryError rather than leave a callable with no room for its own arrays."""
        strides = [cdiv(array.span_bytes, ALIGNMENT) * ALIGNMENT for array in copies]
        buffers = {}
        for (array, count), stride in zip(copies.items(), strides, strict=True):
            held = self._buffers.setdefault(array, {})
            if allocation not in held or held[allocation].size < count * stride:
                if allocation and self._device.free_bytes() < 2 * sum(map(operator.mul, copies.values(), strides)):
                    raise MemoryError
                self.replacements += allocation in held
                held[allocation] = self._device.allocate(count * stride, array.memory)
            buffers[str(array.name)] = Buffer(array, held[allocation], 0, stride, count)
        return buffers
