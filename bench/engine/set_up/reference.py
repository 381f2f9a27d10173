"""A Python suite's reference: as it is written, and on the same inputs in double precision."""

import copy
import sys
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from bench.devices import frameworks
from bench.devices.interface import NDArray
from bench.engine.elements import upcast, values_of
from bench.engine.memory import Buffer, holding
from bench.engine.python import functions
from bench.engine.python.triton_kernels import TritonLaunches
from bench.engine.set_up.calls import bound, outputs_in
from bench.engine.set_up.flops import Tally, counted, counting, uncounted
from bench.engine.set_up.instance import Instance
from bench.engine.views import same_elements, view_of
from bench.errors import BenchError
from bench.model.work import Call


@dataclass(frozen=True)
class Answer:
    """What it returned, and the values of the arrays that it changed.

    For each returned value, `dtypes` has its type, and `owners` the name of the changed array that it is, if any.
    """

    returned: list[tuple[str | None, NDArray]]
    changed: dict[str, NDArray]
    dtypes: Sequence[str] = ()
    owners: Sequence[str | None] = ()

    def named(self, call: Call) -> dict[str, NDArray]:
        """By the names that a point has given its outputs: first the returned ones, and then those in place."""
        outputs = dict(zip(call.returns, (value for _, value in self.returned), strict=False))
        return {name: self.changed[own] for own, name in call.in_place if own in self.changed} | outputs


def answer(instance: Instance, call: Call, values: Mapping[str, NDArray], tally: Tally | None = None) -> Answer:
    """On these values of the arrays, and on the first ones of any others. Its work is added to the `tally`."""
    device, xp = instance.device, instance.device.xp
    before: dict[str, Buffer] = {}
    for array in instance.reached(call.arrays):
        first = instance.first_values[name := str(array.name)]
        before[name] = holding(xp, array, values[name], first) if name in values else Buffer(array, first, 0, 0)
        if array.held:
            instance.own_buffer(name).write(before[name].values())
    data = {name: buffer.data().copy() for name, buffer in before.items() if not buffer.array.held}
    if instance.on_host:
        data = {
            name: device.to_numpy(each) if instance.found[name].view.gpu is None else each
            for name, each in data.items()
        }
    arguments = instance.arguments(call, data.__getitem__)
    outputs = outputs_in(_asked(instance, call, arguments, tally))
    after = {
        name: Buffer(buffer.array, xp.asarray(data[name]), 0, 0) if name in data else instance.own_buffer(name)
        for name, buffer in before.items()
    }
    written = {own for own, _ in call.in_place}
    changed = {
        name: each.values().copy()
        for name, each in after.items()
        if (name in written if call.set_up else _differ(instance, each, before[name]))
    }
    found = [(key, xp.array(values_of(xp, value))) for key, value in outputs]
    given = {
        name: view_of(Buffer(after[name].array, data[name], 0, 0).stored() if name in data else after[name].stored())
        for name in changed
    }
    owners = [
        next((name for name in changed if same_elements(given.get(name), view_of(value))), None) for _, value in outputs
    ]
    return Answer(found, changed, [frameworks.dtype_name(value) for _, value in outputs], owners)


def _differ(instance: Instance, after: Buffer, before: Buffer) -> bool:
    dense = [instance.device.xp.ascontiguousarray(each.stored()) for each in (after, before)]
    return instance.device.differing([(dense[0], dense[1])])[0]


def _asked(instance: Instance, call: Call, arguments: Mapping[str, Any], tally: Tally | None) -> Any:
    def run() -> Any:
        if tally is None:
            return bound(instance, call, arguments)()
        with (unseen := TritonLaunches(instance.device.gpu)).recording(), counting(tally):
            returned = bound(instance, call, counted(dict(arguments), tally))()
        tally.whole &= not unseen.geometries
        return uncounted(returned)

    # NumPy would warn of each overflow on inputs that the user never chose.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return functions.guarded(call, run)


def precise_answer(instance: Instance, call: Call, values: Mapping[str, NDArray]) -> dict[str, NDArray] | None:
    """None if the reference cannot be run so: it takes only its own types, or an autograd graph holds them."""
    xp, arrays = instance.device.xp, instance.reached(call.arrays)
    narrow = [array for array in arrays if array.dtype.kind == "f" and array.dtype.bits < 64]
    if not narrow or any(array.fill.kind == "derived" for array in arrays):
        return None
    with suppress(BenchError, MemoryError, RuntimeError, TypeError):
        wide = {str(array.name): _widened(instance, str(array.name), values[array.name]) for array in arrays}
        # To deepcopy, these are the copies that it has already made.
        exchanged = {
            id(value): wide[found.name]
            for found in instance.found.values()
            for value in found.objects
            if found.name in wide
        }
        arguments = copy.deepcopy(
            {name: instance.inputs[name] for name in call.arrays if name in instance.inputs}, exchanged
        )
        returned = [(key, values_of(xp, value)) for key, value in outputs_in(_asked(instance, call, arguments, None))]
        return Answer(returned, {own: values_of(xp, wide[own]) for own, _ in call.in_place}).named(call)
    return None


def _widened(instance: Instance, name: str, values: NDArray) -> Any:
    view = instance.found[name].view
    wide = upcast(values) if instance.arrays[name].dtype.kind == "f" else values.copy()
    if frameworks.dtype_name(view.value).startswith("complex"):
        wide = wide.view("complex128")[..., 0]
    if view.framework != "torch":
        return instance.device.to_numpy(wide) if view.gpu is None else wide
    torch, tensor = sys.modules["torch"], frameworks.hand_over("torch", wide)
    if isinstance(view.value, torch.nn.Parameter):
        return torch.nn.Parameter(tensor, view.value.requires_grad)
    return tensor.requires_grad_(view.value.requires_grad)
