"""Launching a kernel of a Python suite before it is judged, to see what it returns and what it writes."""

from collections.abc import Callable

from bench.devices import frameworks
from bench.devices.interface import Device, NDArray
from bench.engine.elements import values_of
from bench.engine.memory import Buffers, restore
from bench.engine.set_up.calls import outputs_in
from bench.engine.set_up.outputs import Behaviour, Output, output_array
from bench.engine.views import same_elements, view_of
from bench.model.text import Text

# As every float type, this byte repeated is a small, finite number.
OTHER_BYTE = 0x3D


class Watching:
    """`working` are the guarded arrays to launch on, and `originals` have their first values."""

    def __init__(self, device: Device, working: Buffers, originals: Buffers, launch: Callable[[], object]) -> None:
        self._device = device
        self._working = working
        self._originals = originals
        self._launch = launch
        self._results: dict[str, NDArray] = {}

    def behaviour(self) -> Behaviour:
        device, working = self._device, self._working
        restore(self._device, self._working, self._originals)
        returned = outputs_in(self._launch())
        pairs = [(buffer.data(), self._originals[name].data()) for name, buffer in working.items()]
        written = [
            name for name, differs in zip(working, device.differing(pairs) if pairs else (), strict=True) if differs
        ]
        views = {name: view_of(working[name].stored()) for name in written}
        outputs = []
        for key, value in returned:
            array = output_array(Text("output"), values_of(device.xp, value), frameworks.dtype_name(value))
            own = next((name for name, view in views.items() if same_elements(view, view_of(value))), None)
            outputs.append(Output(array, key, own))
        self._results = {name: working[name].data().copy() for name in written}
        return Behaviour(outputs, written)

    def needs_first_values(self, name: str) -> bool:
        """Whether an output ends otherwise when it starts otherwise. Integers may be indices, and are not tried."""
        buffer = self._working.get(name)
        if not buffer or name not in self._results:
            return False
        if buffer.array.dtype.kind != "f" or buffer.array.held or not buffer.array.plain:
            return True
        restore(self._device, self._working, self._originals)
        buffer.data().fill(OTHER_BYTE)
        self._launch()
        return self._device.differing([(buffer.data(), self._results[name])])[0]
