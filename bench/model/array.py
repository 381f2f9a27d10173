"""An array that a kernel reads or writes."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from bench.model.dtypes import Dtype
from bench.model.text import Text
from bench.model.work import Call

Role = Literal["in", "out", "inout", "scratch"]
Memory = Literal["device", "pinned", "pageable"]
# How often an array of each role crosses the memory bus.
TRANSFERS: dict[Role | None, int] = {"in": 1, "out": 1, "inout": 2, "scratch": 0, None: 1}


def row_major(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def stated_strides(shape: tuple[int, ...], strides: tuple[int, ...]) -> tuple[int, ...] | None:
    """None if they come to row-major."""
    axes = zip(shape, strides, row_major(shape), strict=True)
    return None if all(extent == 1 or stride == usual for extent, stride, usual in axes) else strides


@dataclass(frozen=True)
class Fill:
    """An array's first values. `values` is a constant or a range, and `source` a .npy file or a function.

    With both, the function draws its values freely from that range.
    """

    kind: str = "default"
    values: tuple[int | float, ...] = ()
    source: Path | Call | None = None


@dataclass(frozen=True)
class Array:
    """`strides` and `offset` count elements. No strides means row-major; the offset is from an aligned address.

    A `held` array is one that a callable keeps for itself, and to which it cannot be given a copy.
    """

    name: Text
    shape: tuple[int, ...]
    dtype: Dtype
    fill: Fill = Fill()
    memory: Memory = "device"
    strides: tuple[int, ...] | None = None
    offset: int = 0
    held: bool = False

    def __hash__(self) -> int:
        """Arrays are looked up dozens of times a point, and these two nearly always tell them apart."""
        return hash((self.name, self.shape))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        """The bytes that its elements hold, which is what reading it once moves."""
        return min(self.dtype.bytes_for(self.size), self.span_bytes)

    @property
    def plain(self) -> bool:
        """Whether its memory is just its values, one after the other."""
        return self.strides is None and not self.offset and not self.dtype.coded

    @property
    def steps(self) -> tuple[int, ...]:
        """Its strides, whether or not they are stated."""
        return row_major(self.shape) if self.strides is None else self.strides

    def mapped(self, shape: tuple[int, ...] | None) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """The extents of a tensor map, and their strides in bytes. It takes two 4-bit elements for one."""
        extents, steps = (shape, row_major(shape)) if shape else (self.shape, self.steps)
        strides = tuple(step * self.dtype.bits // 8 for step in steps[:-1])
        last = self.dtype.bytes_for(extents[-1]) // self.dtype.itemsize
        return (*extents[:-1], last), (*strides, steps[-1] * self.dtype.itemsize)

    @property
    def overlaps(self) -> bool:
        """Whether two of its elements may have one address."""
        reach = 0
        for stride, extent in sorted(zip(self.steps, self.shape, strict=True)):
            if extent > 1 and stride <= reach:
                return True
            reach += (extent - 1) * stride
        return False

    @cached_property
    def span_bytes(self) -> int:
        """The bytes that it needs in memory: from the aligned address to the end of its last element."""
        if self.strides is None:
            return self.dtype.bytes_for(self.offset + self.size)
        last = sum((extent - 1) * stride for extent, stride in zip(self.shape, self.strides, strict=True))
        return self.dtype.bytes_for(self.offset + last + 1)
