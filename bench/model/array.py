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


@dataclass(frozen=True)
class Fill:
    """An array's first values. `values` is a constant or a range, and `source` a .npy file or a function."""

    kind: str = "default"
    values: tuple[int | float, ...] = ()
    source: Path | Call | None = None


@dataclass(frozen=True)
class Array:
    """`strides` and `offset` count elements. No strides means row-major; the offset is from an aligned address."""

    name: Text
    shape: tuple[int, ...]
    dtype: Dtype
    fill: Fill = Fill()
    memory: Memory = "device"
    strides: tuple[int, ...] | None = None
    offset: int = 0

    def __hash__(self) -> int:
        """Arrays are looked up dozens of times a point, and these two nearly always tell them apart."""
        return hash((self.name, self.shape))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        """The bytes that its elements hold, which is what reading it once moves."""
        return self.dtype.bytes_for(self.size)

    @cached_property
    def span_bytes(self) -> int:
        """The bytes that it needs in memory: from the aligned address to the end of its last element."""
        if self.strides is None:
            return self.dtype.bytes_for(self.offset + self.size)
        last = sum((extent - 1) * stride for extent, stride in zip(self.shape, self.strides, strict=True))
        return self.dtype.bytes_for(self.offset + last + 1)
