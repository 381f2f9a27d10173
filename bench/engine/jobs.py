"""A point's work, ready to run on any copy of its arrays."""

import ctypes
import struct
from array import array as typed_array
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.compiler.binary import Binaries, Binary
from bench.devices import frameworks
from bench.devices.interface import Action, CannotEmulateError, Device, Kernel, NDArray
from bench.engine import arguments
from bench.engine.elements import values_of
from bench.engine.geometry import geometry_of
from bench.engine.memory import Buffer, Buffers, holding, loose
from bench.engine.python import functions
from bench.engine.python.namespaces import namespaces
from bench.engine.tensor_maps import check_tensor_map
from bench.model.array import Array
from bench.model.records import Geometry
from bench.model.status import PointError
from bench.model.work import Call, Launch, TensorMap, Work

POINTER = struct.Struct("Q")


@dataclass(frozen=True)
class BoundJob:
    """`launch` runs on the copy with a given index. `returned` holds what a callable last returned for each copy."""

    launch: Callable[[int], object]
    returned: Sequence[object]


class Job:
    """`opaque` work does its own launching, so how it can be timed has to be found out. `file` is its Python file."""

    opaque = True
    geometries: tuple[Geometry, ...] = ()
    file: Path | None = None

    def __init__(self, device: Device) -> None:
        self._device = device

    def active(self) -> AbstractContextManager[object]:
        """All launches must be within this."""
        return namespaces().inside(self.file)

    def load(self) -> None:
        """Do what is no part of a point's time, and may take long."""

    def bind(self, buffers: Buffers, copies: int) -> BoundJob:
        raise NotImplementedError

    def stage(self, buffers: Buffers) -> None:
        """Queue what has to follow a change of the inputs, and is no part of a launch."""

    def store(self, returned: object, buffers: Buffers, copy: int) -> None:
        """Queue the copying of the outputs that a launch returned."""

    def once(self, buffers: Buffers) -> None:
        """Run on the first copy, and wait until the outputs are there."""
        self.stage(buffers)
        returned = self._guarded(lambda: self.bind(buffers, 1).launch(0))
        self._device.synchronize()
        if returned is not None:
            self.store(returned, buffers, 0)
            self._device.synchronize()

    def _guarded(self, action: Action) -> object:
        return action()


@dataclass(frozen=True)
class Step:
    launch: Callable[[int], None]
    packed: arguments.Packed
    kernel: Kernel | None
    geometry: Geometry | None
    # Each variable, by its binary and its name, with the array to copy into it.
    symbols: dict[tuple[Path, str], str]


class LaunchJob(Job):
    def __init__(self, device: Device, launches: Sequence[Launch], arrays: Sequence[Array], binaries: Binaries) -> None:
        super().__init__(device)
        self._arrays = {str(array.name): array for array in arrays}
        self.opaque = any(launch.variant.host for launch in launches)
        distinct = {launch: self._step(launch, binaries[launch.variant]) for launch in dict.fromkeys(launches)}
        self._steps = list(distinct.values())
        self._order = [self._steps.index(distinct[launch]) for launch in launches]
        shapes = (self._steps[index].geometry for index in self._order)
        self.geometries = () if self.opaque else tuple(filter(None, shapes))
        filled = {pair for step in self._steps for pair in step.symbols.items()}
        self._contested = {symbol for symbol, count in Counter(symbol for symbol, _ in filled).items() if count > 1}

    def _step(self, launch: Launch, binary: Binary) -> Step:
        device = self._device
        packed = arguments.pack(launch, binary, self._arrays, device.stream)
        for _, layout in packed.arrays:
            if isinstance(layout, TensorMap):
                check_tensor_map(layout, self._arrays[layout.array], device.gpu)
        if binary.resources is None:
            return Step(device.host_launcher(binary), packed, None, None, {})
        kernel = device.kernel(binary)
        geometry = geometry_of(launch, kernel, binary.resources, device.gpu)
        symbols = {
            (binary.image, name): array for name, array in zip(binary.signature.symbols, launch.symbols, strict=True)
        }
        return Step(kernel.launcher(geometry), packed, kernel, geometry, symbols)

    def bind(self, buffers: Buffers, copies: int) -> BoundJob:
        bound = [
            (step.launch, self._symbols(step, buffers, contested=True), *self._tables(step.packed, buffers, copies))
            for step in self._steps
        ]
        steps = [bound[index] for index in self._order]

        def run(copy: int) -> None:
            for launch, symbols, rows, _ in steps:
                for variable, buffer in symbols:
                    self._device.copy(variable, buffer.data(copy))
                launch(rows[copy])

        return BoundJob(run, [None] * copies)

    def _tables(self, packed: arguments.Packed, buffers: Buffers, copies: int) -> tuple[list[int], object]:
        """For each copy, the address of its pointers to arguments; and the memory behind them, to be kept alive."""
        size, starts = len(packed.data), (*packed.starts, 0)
        values = ctypes.create_string_buffer(packed.data * copies)
        for start, what in packed.arrays:
            buffer = buffers[what.array if isinstance(what, TensorMap) else what]
            base = self._device.address(buffer.raw) + buffer.array.dtype.bytes_for(buffer.array.offset)
            for copy in range(copies):
                address = base + buffer.start(copy)
                if isinstance(what, TensorMap):
                    encoded = self._device.tensor_map(what, buffer.array, address)
                    struct.pack_into(f"{len(encoded)}s", values, copy * size + start, encoded)
                else:
                    POINTER.pack_into(values, copy * size + start, address)
        first = ctypes.addressof(values)
        pointers = typed_array("Q", [first + copy * size + start for copy in range(copies) for start in starts])
        table, row_bytes = pointers.buffer_info()[0], POINTER.size * len(starts)
        return list(range(table, table + copies * row_bytes, row_bytes)), (values, pointers)

    def stage(self, buffers: Buffers) -> None:
        for step in self._steps:
            for variable, buffer in self._symbols(step, buffers, contested=False):
                self._device.copy(variable, buffer.data())

    def _symbols(self, step: Step, buffers: Buffers, contested: bool) -> list[tuple[NDArray, Buffer]]:
        """Variables with their arrays. One that steps fill from different arrays is filled before each of them."""
        found = []
        for symbol, name in step.symbols.items():
            if (symbol in self._contested) == contested:
                assert step.kernel
                variable, nbytes = step.kernel.variable(symbol[1]), buffers[name].array.nbytes
                if nbytes > variable.nbytes:
                    raise PointError(
                        "skipped", f"{name} has {nbytes:,} bytes, and its symbol holds {variable.nbytes:,}"
                    )
                found.append((variable, buffers[name]))
        return found


def rotating(calls: Sequence[Action]) -> BoundJob:
    """Holding each copy's result makes a function that allocates its output rotate through memory too."""
    results: list[object] = [None] * len(calls)

    def run(copy: int) -> object:
        results[copy] = None
        results[copy] = calls[copy]()
        return results[copy]

    return BoundJob(run, results)


def handed_over(framework: str, buffer: Buffer, copy: int) -> Any:
    return frameworks.hand_over(framework, buffer.stored(copy), buffer.array.dtype.name)


def store_returned(device: Device, value: Any, buffer: Buffer, copy: int) -> None:
    """An output of a narrow type may come as its values, or as its bytes."""
    xp, array, data = device.xp, buffer.array, buffer.data(copy)
    values = values_of(xp, value)
    codes = array.dtype.coded and values.dtype == "uint8" and values.size == buffer.stored().size
    if values.size != array.size and not codes:
        raise PointError("wrong_result", f"returned shape {values.shape} for {array.name}, which has {array.shape}")
    made = loose(xp, array, data) if codes else holding(xp, array, values, data)
    if codes:
        made.stored()[...] = values.reshape(made.stored().shape)
    device.copy(data, made.data())


class CallJob(Job):
    def __init__(self, device: Device, call: Call, outputs: Sequence[str]) -> None:
        super().__init__(device)
        self.file = call.function.path
        self._call = call
        self._outputs = outputs

    def load(self) -> None:
        """Importing may build an extension."""
        self._guarded(lambda: functions.bind(self._call, {}))
        self._guarded(lambda: frameworks.start_afresh(self._call.function.framework))

    def bind(self, buffers: Buffers, copies: int) -> BoundJob:
        device, call, framework = self._device, self._call, self._call.function.framework
        extras = {"xp": device.xp, "stream": frameworks.stream(framework, device.stream)}

        def arrays(copy: int) -> dict[str, NDArray]:
            return {name: handed_over(framework, buffers[name], copy) for name in call.arrays}

        return rotating([functions.bind(call, extras | arrays(copy)) for copy in range(copies)])

    def store(self, returned: object, buffers: Buffers, copy: int) -> None:
        for name, value in self._named(returned).items():
            store_returned(self._device, value, buffers[name], copy)

    def _guarded(self, action: Action) -> object:
        try:
            return action()
        except (MemoryError, PointError):
            raise
        except Exception as error:
            if type(error).__name__ == "OutOfMemoryError":  # PyTorch's is a RuntimeError.
                raise MemoryError from None
            cause = functions.describe(error, self._call.function.path)
            if self._device.emulated:
                if isinstance(error, AttributeError) and isinstance(error.obj, memoryview):
                    cause = "it takes device pointers"
                raise CannotEmulateError(f"{self._call.function.text} does not run without a GPU ({cause})") from None
            if isinstance(error, ModuleNotFoundError) and error.name in frameworks.OPTIONAL:
                raise PointError("skipped", f"{error.name} is not installed") from None
            raise PointError("crashed", cause) from None

    def _named(self, returned: Any) -> dict[str, Any]:
        if isinstance(returned, dict):
            return {name: returned[name] for name in self._outputs if name in returned}
        values = returned if isinstance(returned, tuple | list) else [returned]
        # Anything else, such as the handle that a Triton launch returns, is not an output.
        arrays = [value for value in values if hasattr(value, "shape") or isinstance(value, int | float)]
        return dict(zip(self._outputs, arrays, strict=False))


def job_for(device: Device, work: Work, arrays: Sequence[Array], outputs: Sequence[str], binaries: Binaries) -> Job:
    return CallJob(device, work, outputs) if isinstance(work, Call) else LaunchJob(device, work, arrays, binaries)
