"""What one call of a set-up function has made, as arrays that the engine can copy, vary and judge."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from bench.devices import frameworks
from bench.devices.interface import CannotEmulateError, Device, NDArray
from bench.engine.memory import Buffer
from bench.engine.python import functions
from bench.engine.python.generators import seed_of
from bench.engine.set_up.discovery import Discovery, Found
from bench.engine.set_up.draws import Draws
from bench.engine.verify.magnitudes import sample_of
from bench.engine.views import mapped
from bench.errors import SuiteError
from bench.model.array import Array, Fill, stated_strides
from bench.model.dtypes import BY_NAME
from bench.model.status import PointError
from bench.model.text import Text
from bench.model.work import Call, Function

# A complex number is judged as two of these.
COMPLEX_PARTS = {"complex32": "float16", "complex64": "float32", "complex128": "float64"}
NEEDS_GPU = re.compile(r"line \d+: .*(cuda|nvidia|cupy|0 active drivers)", re.IGNORECASE)


class Instance:
    """`again` draws other values. `first_values` has each array's bytes as they were, whatever has run since."""

    def __init__(self, device: Device, call: Call, again: bool = False) -> None:
        self.device = device
        self.call = call
        self._draws = Draws()
        self._views: tuple[Function | None, dict[tuple[str, int], Any]] = None, {}
        self.inputs = self._made(seed_of(str(call.function.text), again))
        self.discovery = Discovery(self.inputs, on_gpu=not device.emulated)
        self.found = {each.name: each for each in self.discovery.arrays}
        self._by_identity = {id(value): each for each in self.discovery.arrays for value in each.objects}
        self.arrays = {name: self._array(each) for name, each in self.found.items()}
        self.first_values = {name: self._copied(name) for name in self.found}
        for name in () if again else self._free():
            self.arrays[name] = self._with_range(self.arrays[name])
        self.framework = "torch" if any(each.view.framework == "torch" for each in self.found.values()) else "cupy"
        self.on_host = not device.emulated and any(each.view.gpu is None for each in self.found.values())
        if not self.found and any(isinstance(value, bytes) for _, value in self.discovery.plain):
            raise call.function.text.error(f"the tensors of '{call.function.text}' are on the CPU. Use device='cuda'.")

    def _made(self, seed: int) -> dict[str, Any]:
        text, offered = self.call.function.text, {"rng": np.random.default_rng(seed), "xp": self.device.xp}
        try:
            inputs = functions.ask(self.call, offered, seed, self._draws.watching)
        except SuiteError as error:
            if self.device.emulated and NEEDS_GPU.search(str(error)):
                raise CannotEmulateError(f"'{text}' makes its inputs on a GPU") from None
            raise
        if not isinstance(inputs, dict) or not all(isinstance(name, str) for name in inputs):
            raise text.error(f"'{text}' returns {type(inputs).__name__}. Return the inputs in a dict, by name.")
        self.device.synchronize()
        return {name: mapped(value, _forwards) for name, value in inputs.items()}

    def _array(self, found: Found) -> Array:
        view, kind = found.view, frameworks.dtype_name(found.view.value)
        shape, strides = tuple(view.value.shape), view.strides
        if kind in COMPLEX_PARTS:
            kind, shape, strides = COMPLEX_PARTS[kind], (*shape, 2), (*strides, view.itemsize // 2)
        dtype = BY_NAME.get(kind)
        if not dtype or dtype.bits < 8 or any(stride < 0 or stride % dtype.itemsize for stride in strides):
            dtype, shape, strides = BY_NAME["uint8"], (view.high - view.low,), (1,)
        steps = stated_strides(shape, tuple(stride // dtype.itemsize for stride in strides))
        fill, offset = (
            Fill("derived" if found.derived else "set-up", source=self.call),
            (view.low - view.start) // dtype.itemsize,
        )
        return Array(
            self.call.function.text.like(found.name), shape, dtype, fill, strides=steps, offset=offset, held=found.held
        )

    def _free(self) -> list[str]:
        """The arrays that are each the only one from a draw, and that nothing depends on."""
        draws = {name: self._draws.of(each.view.value) for name, each in self.found.items()}
        counts = Counter(draws.values())
        free = (name for name, draw in draws.items() if draw and not draw.used and counts[draw] == 1)
        return [name for name in free if self.arrays[name].dtype.kind == "f" and not self.arrays[name].held]

    def _with_range(self, array: Array) -> Array:
        values = Buffer(array, self.first_values[array.name], 0, 0).values()
        sample = sample_of(self.device, values)
        low, high = float(sample.min()), float(sample.max())
        return replace(array, fill=replace(array.fill, values=(low, high))) if low < high else array

    def _copied(self, name: str) -> NDArray:
        data = self.device.xp.zeros(self.arrays[name].span_bytes, np.uint8)
        self.fetch(name, data)
        return data

    def _own_and_theirs(self, name: str, data: NDArray) -> tuple[NDArray, NDArray]:
        view = self.found[name].view
        return view.memory(view.low, view.high), data[data.size - (view.high - view.low) :]

    def fetch(self, name: str, data: NDArray) -> None:
        """Copy the bytes of one of its own arrays into those of a buffer."""
        own, theirs = self._own_and_theirs(name, data)
        self.device.copy(theirs, own)

    def put(self, name: str, data: NDArray) -> None:
        self.device.copy(*self._own_and_theirs(name, data))

    def put_back(self) -> None:
        """The arrays that are held may be the user's own, and outlive the set-up."""
        for name in (name for name, array in self.arrays.items() if array.held):
            self.put(name, self.first_values[name])

    def own_buffer(self, name: str) -> Buffer:
        view = self.found[name].view
        return Buffer(replace(self.arrays[name], offset=0), view.memory(view.low, view.high), 0, 0)

    def reached(self, inputs: Iterable[str]) -> list[Array]:
        """The arrays within some of the inputs."""
        wanted = set(inputs)
        return [self.arrays[name] for name, each in self.found.items() if each.inputs & wanted]

    def arguments(self, call: Call, data: Callable[[str], NDArray], keep: bool = False) -> dict[str, Any]:
        """Its inputs, with each array that is not held laid over the bytes that `data` gives for its name.

        Making a view takes as long as a launch does, so with `keep` they serve all of a function's configurations.
        """
        if keep and self._views[0] != call.function:
            self._views = call.function, {}
        made = self._views[1] if keep else {}

        def exchanged(value: Any) -> Any:
            if not (found := self._by_identity.get(id(value))) or found.held:
                return value
            key = found.name, self.device.address(own := data(found.name))
            if key not in made:
                made[key] = found.view.on(own, found.view.high - own.size)
            return made[key]

        return {name: mapped(self.inputs[name], exchanged) for name in call.arrays if name in self.inputs}

    def layout(self) -> object:
        """What two instances must share for one's values to serve in the other's place."""
        return [replace(array, fill=Fill()) for array in self.arrays.values()], self.discovery.plain


def _forwards(value: Any) -> Any:
    """A NumPy or CuPy array that runs backwards in memory is taken as its copy."""
    strides = getattr(value, "strides", None)
    return value.copy() if isinstance(strides, tuple) and min(strides, default=0) < 0 else value


class Instances:
    """The instance of the problem that is being worked on."""

    def __init__(self) -> None:
        self._current: Instance | None = None

    def holds(self, call: Call) -> bool:
        return bool(self._current and self._current.call == call)

    def get(self, device: Device, call: Call) -> Instance:
        if not self._current or self._current.call != call or self._current.device is not device:
            self.release()
            self._current = Instance(device, call)
        return self._current

    def release(self) -> None:
        current, self._current = self._current, None
        if current:
            with suppress(PointError):  # After a crash they are lost in any case.
                current.put_back()
                current.device.synchronize()

    def drawn(self, device: Device, name: Text, call: Call, answers: dict[Call, Any], again: bool) -> NDArray:
        """An array's bytes. Raises SuiteError if other seeds give other shapes, or other plain values."""
        first = self.get(device, call)
        if again and call not in answers:
            first.put_back()
            other = Instance(device, call, again=True)
            if other.layout() != first.layout():
                raise name.error("its inputs differ in more than their values")
            answers[call] = other.first_values
        values: Mapping[str, NDArray] = answers[call] if again else first.first_values
        return values[name]


instances = Instances()
