"""A point's work, ready to run on any copy of its arrays."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from bench.compiler.build import Binary
from bench.devices.interface import CannotEmulateError, Device
from bench.engine import arguments, functions
from bench.engine.geometry import geometry_of
from bench.engine.memory import Buffers, numpy_dtype
from bench.errors import PointError
from bench.records import Geometry
from bench.suite.plan import Array, Call, Launch, Variant, Work

Binaries = Mapping[Variant, Binary]


class LaunchJob:
    def __init__(self, device: Device, launches: Sequence[Launch], arrays: Sequence[Array], binaries: Binaries) -> None:
        self._device = device
        self._steps = []
        geometries = []
        for launch in launches:
            binary = binaries[launch.variant]
            converted = arguments.convert(launch, binary, {array.name: array for array in arrays})
            kernel = device.kernel(binary)
            geometries.append(geometry_of(launch, kernel, binary.resources, device.gpu))
            self._steps.append((kernel.launcher(geometries[-1]), converted))
        self.geometries: tuple[Geometry, ...] = tuple(geometries)

    def bind(self, buffers: Buffers, copies: int) -> Callable[[int], object]:
        """A function that launches on the copy with a given index."""
        steps = []
        for launch, converted in self._steps:
            values = np.zeros((copies, len(converted) + 1), np.uint64)
            for column, argument in enumerate(converted):
                if isinstance(argument, str):
                    buffer = buffers[argument]
                    values[:, column] = (
                        self._device.address(buffer.raw) + buffer.offset + buffer.stride * np.arange(copies)
                    )
                else:
                    values[:, column] = argument
            pointers = values.ctypes.data + values.itemsize * np.arange(values.size, dtype=np.uint64)
            rows = [pointers.ctypes.data + copy * values.strides[0] for copy in range(copies)]
            steps.append((launch, rows, values, pointers))

        def run(copy: int) -> None:
            for launch, rows, _, _ in steps:
                launch(rows[copy])

        return run

    def once(self, buffers: Buffers) -> None:
        self.bind(buffers, 1)(0)
        self._device.synchronize()


class CallJob:
    geometries: tuple[Geometry, ...] = ()

    def __init__(self, device: Device, call: Call, outputs: Sequence[str]) -> None:
        self._device = device
        self._call = call
        self._outputs = outputs

    def bind(self, buffers: Buffers, copies: int) -> Callable[[int], object]:
        device, call = self._device, self._call
        extras = {"xp": device.xp, "stream": device.stream}
        bound = [
            functions.bind(call, extras | {name: buffers[name].values(copy) for name in call.arrays})
            for copy in range(copies)
        ]
        # Holding each copy's result makes a function that allocates its output rotate through memory too.
        results: list[object] = [None] * copies

        def run(copy: int) -> object:
            results[copy] = None
            results[copy] = device.call(bound[copy])
            return results[copy]

        return run

    def once(self, buffers: Buffers) -> None:
        try:
            returned = self.bind(buffers, 1)(0)
        except (MemoryError, PointError):
            raise
        except Exception as error:
            cause = functions.describe(error, self._call.function.path)
            if self._device.timer is None:
                raise CannotEmulateError(f"{self._call.function.text} does not run without a GPU ({cause})") from None
            raise PointError("crashed", cause) from None
        self._device.synchronize()
        for name, values in self._named(returned).items():
            self._store(buffers, name, values)
        self._device.synchronize()

    def _named(self, returned: Any) -> dict[str, Any]:
        if isinstance(returned, dict):
            return {name: returned[name] for name in self._outputs if name in returned}
        values = returned if isinstance(returned, tuple | list) else [returned]
        # Anything else, such as the handle that a Triton launch returns, is not an output.
        arrays = [value for value in values if hasattr(value, "shape") or isinstance(value, int | float)]
        return dict(zip(self._outputs, arrays, strict=False))

    def _store(self, buffers: Buffers, name: str, returned: Any) -> None:
        xp, array = self._device.xp, buffers[name].array
        values = xp.asarray(returned)
        if values.size != array.size:
            raise PointError("wrong_result", f"returned shape {values.shape} for {name}, which has {array.shape}")
        self._device.copy(buffers[name].data(), xp.ascontiguousarray(values, numpy_dtype(array.dtype)))


Job = LaunchJob | CallJob


def job_for(device: Device, work: Work, arrays: Sequence[Array], outputs: Sequence[str], binaries: Binaries) -> Job:
    return CallJob(device, work, outputs) if isinstance(work, Call) else LaunchJob(device, work, arrays, binaries)
