"""Where a framework's array lies in memory, so that it can be copied with its layout."""

import ctypes
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.devices import frameworks
from bench.devices.interface import NDArray

# Every allocation starts at a multiple of this, on a GPU and on the host.
CUDA_ALIGNMENT = 256
HOST_ALIGNMENT = 16


@dataclass(frozen=True, eq=False)
class View:
    """An array that lies from the address `low` up to `high`, and whose first element is at `first`.

    Its `strides` are in bytes. With no `gpu`, it is on the host.
    """

    value: Any
    framework: str
    gpu: int | None
    itemsize: int
    strides: tuple[int, ...]
    first: int
    low: int
    high: int

    @property
    def start(self) -> int:
        """The aligned address before it."""
        return self.low - self.low % (HOST_ALIGNMENT if self.gpu is None else CUDA_ALIGNMENT)

    def memory(self, start: int, end: int) -> NDArray:
        """The bytes between two addresses in its allocation."""
        if self.gpu is None:
            return np.ctypeslib.as_array((ctypes.c_uint8 * (end - start)).from_address(start))
        cupy = sys.modules["cupy"]
        memory = cupy.cuda.UnownedMemory(start, end - start, self.value, self.gpu)
        return cupy.ndarray((end - start,), np.uint8, cupy.cuda.MemoryPointer(memory, 0))

    def on(self, data: NDArray, start: int) -> Any:
        """The same view of a copy: `data` are the copy's bytes, and `start` is where the original of them begins."""
        value, offset = self.value, self.first - start
        if self.framework == "torch":
            flat = frameworks.hand_over("torch", data[offset : self.high - start]).view(value.dtype)
            view = flat.as_strided(value.shape, value.stride())
            return view.detach().requires_grad_() if value.requires_grad else view
        if isinstance(data, np.ndarray):
            return np.ndarray(value.shape, value.dtype, data, offset, self.strides)
        dtype = np.uint8 if frameworks.dtype_name(value).startswith("float8") else value.dtype
        return frameworks.hand_over(self.framework, type(data)(value.shape, dtype, data.data + offset, self.strides))


def view_of(value: Any) -> View | None:
    """None for what is not a plain array with elements."""
    gpu: int | None = None
    if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
        if not frameworks.is_plain_tensor(value) or not (value.is_cuda or value.is_cpu):
            return None
        framework, first, size = "torch", value.data_ptr(), value.element_size()
        gpu, strides = value.device.index if value.is_cuda else None, [stride * size for stride in value.stride()]
    elif type(value) is np.ndarray and value.dtype.kind in "biufcV" and not value.dtype.names:
        framework, first, size, strides = "numpy", value.ctypes.data, value.itemsize, list(value.strides)
    elif (name := frameworks.framework_of(value)) and (name == "numba" or type(value) is sys.modules["cupy"].ndarray):
        array = sys.modules["cupy"].asarray(value)
        framework, gpu, first, size, strides = name, array.device.id, array.data.ptr, array.itemsize, array.strides
    else:
        return None
    if 0 in value.shape:
        return None
    reaches = [(extent - 1) * stride for extent, stride in zip(value.shape, strides, strict=True)]
    low, high = (first + sum(end(reach, 0) for reach in reaches) for end in (min, max))
    return View(value, framework, gpu, size, tuple(strides), first, low, high + size)


def same_elements(first: View | None, second: View | None) -> bool:
    """Whether two arrays begin and end at the same addresses."""
    return bool(first and second and (first.first, first.high) == (second.first, second.high))


def overlapping(views: Sequence[View]) -> Iterator[list[View]]:
    """All the views, in groups that share memory."""
    group: list[View] = []
    for view in sorted(views, key=lambda view: view.low):
        if group and view.low >= max(each.high for each in group):
            yield group
            group = []
        group.append(view)
    yield from [group] if group else []


def mapped(value: Any, change: Callable[[Any], Any]) -> Any:
    """With `change` applied to all that is within lists, tuples and dicts."""
    if type(value) in (list, tuple):
        return type(value)(mapped(item, change) for item in value)
    return {key: mapped(item, change) for key, item in value.items()} if type(value) is dict else change(value)


def leaves(value: Any) -> list[Any]:
    found: list[Any] = []
    mapped(value, found.append)
    return found
