"""A kernel of a Python suite, as work that the engine can verify and time."""

from typing import Any

from bench.devices.interface import Device
from bench.engine.call_job import CallJob, handed_over, store_returned
from bench.engine.job import BoundJob, rotating
from bench.engine.memory import Buffers
from bench.engine.set_up.calls import bound, outputs_in
from bench.engine.set_up.instance import Instance
from bench.model.work import Call


class SetUpJob(CallJob):
    """An array that is held has no copies: a buffer's bytes are staged into it, and fetched from it afterwards."""

    def __init__(self, device: Device, call: Call, instance: Instance) -> None:
        super().__init__(device, call, ())
        self._instance = instance
        self._held = [str(array.name) for array in instance.reached(call.arrays) if array.held]

    def load(self) -> None:
        """That was done to find out what it writes."""

    def bind(self, buffers: Buffers, copies: int) -> BoundJob:
        return rotating([bound(self._instance, self._call, self._arguments(buffers, copy)) for copy in range(copies)])

    def _arguments(self, buffers: Buffers, copy: int) -> dict[str, Any]:
        instance, call = self._instance, self._call
        provided = (name for name in call.arrays if name not in instance.inputs and name in buffers)
        outputs = {name: handed_over(instance.framework, buffers[name], copy) for name in provided}
        return instance.arguments(call, lambda name: buffers[name].data(copy), keep=True) | outputs

    def stage(self, buffers: Buffers) -> None:
        for name in self._held:
            self._instance.put(name, buffers[name].data())

    def store(self, returned: object, buffers: Buffers, copy: int) -> None:
        for name in () if copy else self._held:
            self._instance.fetch(name, buffers[name].data())
        for name, (_, value) in zip(self._call.returns, outputs_in(returned), strict=False):
            if name:
                store_returned(self._device, value, buffers[name], copy)
