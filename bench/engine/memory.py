"""Where a point's arrays lie: one guarded copy to verify on, and many plain ones to time on."""

import operator
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bench.devices.interface import Device, NDArray
from bench.engine import elements
from bench.hardware.occupancy import cdiv
from bench.model.array import Array
from bench.model.point import Point

GUARD_BYTES = 2**20
# What cudaMalloc gives in practice.
ALIGNMENT = 512
# Elements worked on at a time, which bounds the temporaries in double precision.
CHUNK = 2**22


def chunks(size: int) -> Iterator[slice]:
    return (slice(start, min(start + CHUNK, size)) for start in range(0, size, CHUNK))


def _strided(flat: NDArray, shape: tuple[int, ...], steps: tuple[int, ...]) -> NDArray:
    strides = tuple(step * flat.itemsize for step in steps)
    if isinstance(flat, np.ndarray):
        return np.ndarray(shape, flat.dtype, flat.view(np.uint8), strides=strides)
    return type(flat)(shape, flat.dtype, flat.data, strides)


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

    def stored(self, copy: int = 0) -> NDArray:
        """A view of a copy, as a kernel sees it. Codes are bytes, and 4-bit ones pair up along the dense axis."""
        array = self.array
        if array.dtype.bits >= 8:
            return self._elements(self.data(copy), 1)[0, ...]
        axes = list(zip(array.shape, array.steps, strict=True))
        if array.offset % 2 or sum(step == 1 for extent, step in axes if extent > 1) != 1:
            return self.data(copy)
        if any((extent if step == 1 else step) % 2 for extent, step in axes if extent > 1):
            return self.data(copy)
        shape = tuple(max(extent // 2, 1) if step == 1 else extent for extent, step in axes)
        return _strided(
            self.data(copy)[array.offset // 2 :], shape, tuple(max(step // 2, min(step, 1)) for _, step in axes)
        )

    def values(self, copy: int = 0) -> NDArray:
        """Only for reading."""
        return self._values(self.data(copy), 1)[0, ...]

    def rows(self) -> NDArray:
        """The values of all the copies, each as one row."""
        end = self.start(self.copies - 1) + self.array.span_bytes
        values = self._values(self.raw[self.offset : end], self.copies)
        dense = values if self.array.plain else elements.xp_of(values).ascontiguousarray(values)
        return dense.reshape(self.copies, -1)

    def write(self, values: NDArray) -> None:
        """Into the first copy, whose memory must be of the same kind. What lies between its elements stays."""
        dtype, data = self.array.dtype, self.data()
        memory = elements.unpacked(data) if dtype.bits < 8 else data
        fitted = values.reshape(self.array.shape) if values.ndim else values
        self._elements(memory, 1)[0, ...] = elements.encode(dtype, fitted) if dtype.coded else fitted
        if dtype.bits < 8:
            data[:] = elements.packed(memory)

    def _values(self, data: NDArray, copies: int) -> NDArray:
        dtype = self.array.dtype
        found = self._elements(elements.unpacked(data) if dtype.bits < 8 else data, copies)
        return elements.decode(dtype, found) if dtype.coded else found

    def _elements(self, memory: NDArray, copies: int) -> NDArray:
        """A view with the copies as its first axis. 4-bit codes have a byte each in `memory`."""
        array = self.array
        flat = memory.view(np.uint8 if array.dtype.coded else elements.numpy_dtype(array.dtype))[array.offset :]
        return _strided(flat, (copies, *array.shape), (self.stride * 8 // array.dtype.bits, *array.steps))

    @cached_property
    def guards(self) -> tuple[NDArray, NDArray]:
        """The bands past the end and before the start, of a guarded buffer."""
        return self.raw[GUARD_BYTES + self.array.span_bytes :], self.raw[:GUARD_BYTES]


Buffers = dict[str, Buffer]


def guarded(device: Device, array: Array, memory: str) -> Buffer:
    return Buffer(array, device.allocate(array.span_bytes + 2 * GUARD_BYTES, memory), GUARD_BYTES, 0)


def loose(xp: Any, array: Array, like: NDArray | None = None) -> Buffer:
    """One copy from the array library's pool. Between its elements it holds what the bytes `like` do."""
    data = xp.empty(array.span_bytes, np.uint8) if array.plain or like is None else xp.array(like)
    return Buffer(array, data, 0, 0)


def holding(xp: Any, array: Array, values: NDArray, like: NDArray) -> Buffer:
    """As `loose`, with these values. It may share their memory."""
    if array.plain and values.size == array.size:
        dense = xp.ascontiguousarray(values, elements.numpy_dtype(array.dtype))
        return Buffer(array, dense.reshape(-1).view(np.uint8), 0, 0)
    (buffer := loose(xp, array, like)).write(values)
    return buffer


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


def restore(device: Device, buffers: Buffers, originals: Buffers) -> None:
    for name, buffer in buffers.items():
        replicate(device, buffer, originals[name].data())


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
