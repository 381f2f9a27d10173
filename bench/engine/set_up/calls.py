"""Calling a Python suite's kernels and its reference on an instance's inputs."""

import sys
from collections.abc import Callable, Mapping
from typing import Any

from bench.devices.interface import NDArray
from bench.engine.python import functions
from bench.engine.set_up.instance import Instance
from bench.engine.views import leaves
from bench.model.work import Call


def bound(instance: Instance, call: Call, arguments: Mapping[str, Any]) -> Callable[[], Any]:
    """Each call starts with no gradients, so that a backward pass does not add to the last one's."""
    device = instance.device
    function = functions.bind(call, {"xp": device.xp, "stream": device.stream, **arguments})
    held = (instance.found[array.name].view.value for array in instance.reached(call.arrays) if array.held)
    if not (tensors := [each for each in (*leaves(dict(arguments)), *held) if _gathers_gradients(each)]):
        return function

    def without_gradients() -> Any:
        for tensor in tensors:
            tensor.grad = None
        return function()

    return without_gradients


def _gathers_gradients(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return bool(torch and isinstance(value, torch.Tensor) and value.requires_grad and value.is_leaf)


def outputs_in(returned: Any) -> list[tuple[str | None, NDArray]]:
    """The arrays and numbers that a function has returned, each with its key if it is an item of a dict."""
    if isinstance(returned, Mapping):
        found = [(str(key), outputs_in(value)) for key, value in returned.items()]
        return [(key if len(each) == 1 else None, value) for key, each in found for _, value in each]
    if isinstance(returned, tuple | list):
        return [output for value in returned for output in outputs_in(value)]
    # Anything else, such as the handle that a Triton launch returns, is not an output.
    is_output = (hasattr(returned, "shape") and 0 not in returned.shape) or isinstance(returned, int | float)
    return [(None, returned)] if is_output else []
