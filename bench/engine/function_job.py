"""A callable of this process with its own arguments, as work that the engine can time."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from bench.devices.interface import Device
from bench.engine.job import BoundJob, Job, rotating
from bench.engine.memory import Buffer, Buffers
from bench.engine.views import View, leaves, mapped, overlapping, view_of
from bench.model.array import Array
from bench.model.dtypes import BY_NAME
from bench.model.text import Text


def views_in(arguments: object) -> list[View]:
    """The plain GPU arrays among some arguments, also within lists, tuples and dicts."""
    views = map(view_of, {id(leaf): leaf for leaf in leaves(arguments)}.values())
    return [view for view in views if view and view.gpu is not None]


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
        for number, group in enumerate(overlapping(views)):
            start, end = group[0].start, max(view.high for view in group)
            array = Array(Text(f"array {number}"), (end - start,), BY_NAME["uint8"])
            self.originals[array.name] = Buffer(array, group[0].memory(start, end), 0, 0)
            self._groups[array.name] = start, group

    def bind(self, buffers: Buffers, copies: int) -> BoundJob:
        return rotating([self._call(buffers, copy) for copy in range(copies)])

    def _call(self, buffers: Buffers, copy: int) -> Callable[[], object]:
        copied = {
            id(view.value): view.on(buffers[name].data(copy), start)
            for name, (start, group) in self._groups.items()
            for view in group
        }
        args, kwargs = mapped(self._arguments, lambda value: copied.get(id(value), value))
        return partial(self._function, *args, **kwargs)
