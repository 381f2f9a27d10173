"""A user's Python function as a job."""

import re
from collections.abc import Sequence
from typing import Any

from bench.devices import frameworks
from bench.devices.interface import Action, CannotEmulateError, Device, NDArray
from bench.engine.elements import values_of
from bench.engine.job import BoundJob, Job, rotating
from bench.engine.memory import Buffer, Buffers, holding, loose
from bench.engine.python import functions
from bench.engine.python.triton_kernels import TritonLaunches, triton_error
from bench.model.status import PointError
from bench.model.work import Call

# How PyTorch's attention and cuBLASLt say that they have nothing for this card, dtype or shape.
_NO_SUCH_KERNEL = re.compile(r"No available kernel|No viable backend|\(CUBLAS_STATUS_(NOT_SUPPORTED|ARCH_MISMATCH)\)")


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
        self.file = call.function.home
        self._call = call
        self._outputs = outputs
        self._triton = TritonLaunches(device.gpu)

    def once(self, buffers: Buffers) -> object:
        with self._triton.recording():
            returned = super().once(buffers)
        self.geometries = self._triton.geometries
        return returned

    def uses_tf32(self) -> bool:
        return self._triton.use_tf32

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
        except PointError:
            raise
        except Exception as error:
            functions.raise_if_out_of_memory(error)
            if refusal := triton_error(error):
                raise refusal from None
            cause = functions.describe(error, self._call.function.path)
            if self._device.emulated:
                if isinstance(error, AttributeError) and isinstance(error.obj, memoryview):
                    cause = "it takes device pointers"
                raise CannotEmulateError(f"{self._call.function.text} does not run without a GPU ({cause})") from None
            if isinstance(error, ModuleNotFoundError) and error.name in frameworks.OPTIONAL:
                raise PointError("skipped", f"{error.name} is not installed") from None
            raise PointError("skipped" if _NO_SUCH_KERNEL.search(str(error)) else "crashed", cause) from None

    def _named(self, returned: Any) -> dict[str, Any]:
        if isinstance(returned, dict):
            return {name: returned[name] for name in self._outputs if name in returned}
        values = returned if isinstance(returned, tuple | list) else [returned]
        # Anything else, such as the handle that a Triton launch returns, is not an output.
        arrays = [value for value in values if hasattr(value, "shape") or isinstance(value, int | float)]
        return dict(zip(self._outputs, arrays, strict=False))
