"""A callable of this process with its own arguments, as work that the engine can time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from bench.devices import frameworks
from bench.devices.interface import Device, NDArray
from bench.engine.jobs import BoundJob, Job, rotating
from bench.engine.memory import Buffer, Buffers
from bench.model.array import Array
from bench.model.dtypes import BY_NAME
from bench.model.text import Text

# Every CUDA allocation starts at a multiple of this.
CUDA_ALIGNMENT = 256


@dataclass(frozen=True)
class View:
    """An array of the caller's, which lies from the address `low` up to `high`. Its first element is at `first`."""

    value: Any
    gpu: int
    first: int
    low: int
    high: int

    def on(self, data: NDArray, start: int) -> Any:
        """The same view of a copy: `data` are the copy's bytes, and `start` is where the original of them begins."""
        framework = frameworks.framework_of(self.value) or ""
        if framework == "torch":
            flat = frameworks.hand_over(framework, data)[self.first - start : self.high - start].view(self.value.dtype)
            view = flat.as_strided(self.value.shape, self.value.stride())
            return view.detach().requires_grad_(self.value.requires_grad)
        view = type(data)(self.value.shape, self.value.dtype, data.data + (self.first - start), self.value.strides)
        return frameworks.hand_over(framework, view)


def views_in(arguments: object, xp: Any) -> list[View]:
    """The plain GPU arrays among some arguments, also within lists, tuples and dicts."""
    leaves: list[Any] = []
    _mapped(arguments, leaves.append)
    return [view for leaf in {id(leaf): leaf for leaf in leaves}.values() if (view := _view(leaf, xp))]


def _view(value: Any, xp: Any) -> View | None:
    if not (framework := frameworks.framework_of(value)) or 0 in value.shape:
        return None
    if framework == "torch":
        if not frameworks.is_plain_tensor(value):
            return None
        gpu, first, size = value.device.index, value.data_ptr(), value.element_size()
        strides = [stride * size for stride in value.stride()]
    elif framework == "numba" or isinstance(value, xp.ndarray):
        array = xp.asarray(value)
        gpu, first, size, strides = array.device.id, array.data.ptr, array.itemsize, array.strides
    else:
        return None
    reaches = [(extent - 1) * stride for extent, stride in zip(value.shape, strides, strict=True)]
    low, high = (first + sum(end(reach, 0) for reach in reaches) for end in (min, max))
    return View(value, gpu, first, low, high + size)


def _mapped(value: Any, change: Callable[[Any], Any]) -> Any:
    if type(value) in (list, tuple):
        return type(value)(_mapped(item, change) for item in value)
    return {key: _mapped(item, change) for key, item in value.items()} if type(value) is dict else change(value)


def _overlapping(views: Sequence[View]) -> Iterator[list[View]]:
    group: list[View] = []
    for view in sorted(views, key=lambda view: view.low):
        if group and view.low >= max(each.high for each in group):
            yield group
            group = []
        group.append(view)
    yield from [group] if group else []


class FunctionJob(Job):
    """Calls with copies in the place of the `views`. Those that overlap are copied as one, and so overlap still."""

    def __init__(
        self,
        device: Device,
        function: Callable[..., object],
        args: Sequence[Any],
        kwargs: Mapping[str, Any],
        views: Sequence[View],
    ) -> None:
        super().__init__(device)
        self._function = function
        self._arguments = list(args), dict(kwargs)
        self._groups: dict[str, tuple[int, list[View]]] = {}
        self.originals: Buffers = {}
        for number, group in enumerate(_overlapping(views)):
            start = group[0].low - group[0].low % CUDA_ALIGNMENT
            array = Array(Text(f"array {number}"), (max(view.high for view in group) - start,), BY_NAME["uint8"])
            cuda = device.xp.cuda
            memory = cuda.MemoryPointer(cuda.UnownedMemory(start, array.size, group, group[0].gpu), 0)
            self.originals[array.name] = Buffer(array, device.xp.ndarray(array.shape, "uint8", memory), 0, 0)
            self._groups[array.name] = start, group

    def bind(self, buffers: Buffers, copies: int) -> BoundJob:
        return rotating([self._call(buffers, copy) for copy in range(copies)])

    def _call(self, buffers: Buffers, copy: int) -> Callable[[], object]:
        copied = {
            id(view.value): view.on(buffers[name].data(copy), start)
            for name, (start, group) in self._groups.items()
            for view in group
        }
        args, kwargs = _mapped(self._arguments, lambda value: copied.get(id(value), value))
        return partial(self._function, *args, **kwargs)
