"""References that hide their arithmetic: a Python function, or another kernel.

A right kernel computes what the reference would from inputs that are a few roundings away. So an element that moves
much when the inputs are nudged may be off by much, and one that does not, such as a mask, may not.
"""

import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from bench.devices import frameworks
from bench.devices.interface import Device, NDArray
from bench.engine.elements import upcast, values_of
from bench.engine.python import functions
from bench.engine.python.generators import seed_of
from bench.engine.set_up import reference
from bench.engine.set_up.instance import instances
from bench.engine.verify.magnitudes import magnitudes, sample_of
from bench.engine.verify.rounding import FP32_STEP, Arithmetic, Precision, Rounded
from bench.errors import BenchError
from bench.model.array import Array
from bench.model.problem import Expectation, OtherKernel, Problem
from bench.model.work import Call

Arrays = Mapping[str, NDArray]
RunKernel = Callable[[OtherKernel, Arrays], Arrays]

# The reference may hide a sum along any axis, up to about this long.
HIDDEN_DEPTH = 4096
# In a stress case, an element may be off by this many times the most that a nudge moved any.
STRESS_GAIN = 2
# How much an element's cancelling terms count, and their excess over the median. With these, an emulation of
# FlashAttention's gradient, whose first rows cancel most, uses a little over half of its tolerance.
USUAL_GAIN = 0.5
UNUSUAL_GAIN = 2
# Formulas such as 1 + erf(x) lose a few roundings of 1 in fp32, however small their result.
LOST_STEPS = 8
# In the place of another sign, what a forward pass has saved changes by up to this share.
SAVED_SHAKE = 0.75
# A function is random if this share of its results moves by this many tolerances from one call to the next.
RANDOM_SHARE, RANDOM_ERRORS = 0.01, 8
# A kernel may err as its reference does, and the largest of a billion normal errors is this many typical ones.
OWN_ERRORS = 6
# A reference that moves by more than this share in double precision computes something else there.
SAME_FUNCTION = 0.1


def depth_of(problem: Problem, expectation: Expectation, outputs: int) -> int:
    """The most terms that one output seems to be a sum of."""
    return max(1, (problem.flops or 0) // outputs // 2, *(array.size // outputs for array in expectation.inputs))


class OpaqueReference:
    """One function or kernel on one set of inputs. It may answer for several outputs."""

    def __init__(self, device: Device, source: Call | OtherKernel, inputs: Arrays, run_kernel: RunKernel) -> None:
        self._device = device
        self._source = source
        self._inputs = inputs
        self._run_kernel = run_kernel
        self._answer = self._ask(inputs)

    def rounded(
        self, problem: Problem, expectation: Expectation, precision: Precision, stress: bool, probes: int
    ) -> Rounded:
        """More `probes` can only widen the error."""
        xp, value = self._device.xp, self._pick(self._answer, expectation)
        depth = depth_of(problem, expectation, max(value.size, 1))
        longest = max((extent for array in expectation.inputs for extent in array.shape), default=1)
        share = precision.accumulation * math.sqrt(max(depth, min(longest, HIDDEN_DEPTH)))
        share += 2 * (precision.step + precision.operand)
        share += precision.cut * math.sqrt(depth)
        error = None
        if value.dtype.kind == "f":
            sizes = magnitudes(self._device, value)
            lost = LOST_STEPS * min(precision.step, FP32_STEP) * min(sizes.largest, 1)
            floor = share * ((sizes.rms if stress else sizes.typical(2)) + precision.tiny) + lost
            error = (share + (precision.drift + precision.cut_drift) * depth) * abs(value) + floor
        if probes and error is not None:
            self._refuse_if_random(value, error, expectation)
        if probes and error is not None and (own := self._own_error(value, expectation)) is not None:
            error = own + xp.maximum(error, OWN_ERRORS * magnitudes(self._device, own).typical(2))
        if probes and (names := [name for name, values in self._inputs.items() if self._is_inexact(values)]):
            # What a forward pass has saved may be an exponent, which a large nudge or another sign would blow up.
            saved = {str(array.name) for array in expectation.inputs if array.fill.kind == "derived"}
            sizes_of = {name: max(magnitudes(self._device, self._inputs[name]).median, 1) for name in saved}
            free = [name for name in names if name not in saved]

            def nudge(name: str, noise: NDArray, by: float = share) -> NDArray:
                return 1 + by / sizes_of.get(name, 1) * (2 * noise - 1)

            def flip(name: str, noise: NDArray) -> NDArray:
                return nudge(name, noise, SAVED_SHAKE) if name in saved else xp.where(noise < 0.5, -1.0, 1.0)

            nudged = self._probes(expectation, names, probes, nudge)
            reach = self._most(value, (other - value for other in nudged))
            if free and len(names) > 1 and value.dtype.kind == "f" and self._has_both_signs(value):
                # Products of inputs may cancel on the way, in a manner that no nudge shows. Other signs undo that.
                flipped = self._probes(expectation, names, probes, flip)
                terms = self._most(value, flipped)
                sizes = magnitudes(self._device, terms)
                counted = xp.maximum(terms * USUAL_GAIN, (terms - sizes.median) * UNUSUAL_GAIN)
                reach = reach + share * (sizes.largest if stress else counted)
            if stress:
                # Awkward inputs can make the whole problem too sensitive to judge at this precision.
                reach = xp.full(value.shape, STRESS_GAIN * float(reach.max()))
            error = reach if error is None else error + reach
        return Rounded(value, error)

    def _refuse_if_random(self, value: NDArray, error: NDArray, expectation: Expectation) -> None:
        """Probes would take a function's own randomness for sensitivity, and then let anything pass."""
        if isinstance(source := self._source, Call):
            moved = self._most(value, [self._pick(self._ask(self._inputs), expectation) - value])
            if self._device.find(moved > RANDOM_ERRORS * error)[0] > RANDOM_SHARE * value.size:
                raise source.function.text.error(
                    f"'{source.function.text}' gives other results each time, so nothing can be held to it. "
                    "Turn its randomness off, as with eval()."
                )

    def _own_error(self, value: NDArray, expectation: Expectation) -> NDArray | None:
        """How far a Python suite's reference, which computes in its inputs' types, is from the true result."""
        xp, source = self._device.xp, self._source
        if isinstance(source, OtherKernel) or not source.set_up:
            return None
        precise = reference.precise_answer(instances.get(self._device, source.set_up), source, self._inputs) or {}
        if (true := precise.get(expectation.output.expression.text)) is None or true.shape != value.shape:
            return None
        off = self._most(value, [upcast(true) - value])
        near = magnitudes(self._device, off).median <= SAME_FUNCTION * magnitudes(self._device, value).median
        return xp.asarray(off) if near else None

    def _probes(
        self, expectation: Expectation, names: list[str], count: int, factor: Callable[[str, NDArray], NDArray]
    ) -> Iterator[NDArray]:
        """The output again, with these inputs' elements multiplied by `factor` of the name and a random number."""

        def changed(name: str, number: int) -> NDArray:
            values = self._inputs[name]
            # Every other time a row moves as one, as it seems to when a sum along it is rounded.
            shape = (*values.shape[:-1], 1) if number % 2 and values.ndim > 1 else values.shape
            noise = self._device.uniform(math.prod(shape), seed_of(name, "nudge", number)).reshape(shape)
            other = upcast(values) * factor(name, noise)
            return other.astype(values.dtype) if isinstance(self._source, OtherKernel) else other

        for number in range(count):
            with suppress(BenchError):  # The change may have left the function's domain.
                answer = self._ask({**self._inputs, **{name: changed(name, number) for name in names}})
                yield self._pick(answer, expectation).astype(np.float64)

    def _most(self, like: NDArray, arrays: Iterable[NDArray]) -> NDArray:
        """The largest finite magnitude of each element."""
        xp = self._device.xp
        most = xp.zeros(like.shape)
        for values in arrays:
            most = xp.maximum(most, xp.where(xp.isfinite(values), abs(values), 0.0))
        return most

    def _has_both_signs(self, values: NDArray) -> bool:
        return bool(self._device.find(values < 0)[0] and self._device.find(values > 0)[0])

    def _is_inexact(self, values: NDArray) -> bool:
        """Floats that hold whole numbers may be indices or labels."""
        if values.dtype.kind in "iub":
            return False
        sample = sample_of(self._device, values)
        return bool((sample != np.rint(sample)).any())

    def computes_with(self, array: Array, expectation: Expectation) -> bool:
        """Whether an integer array is data. An index cannot be a fraction, or counts as its whole part."""
        if isinstance(self._source, OtherKernel) or array.size < max(each.size for each in expectation.inputs):
            return False
        try:
            answer = self._ask({**self._inputs, str(array.name): self._inputs[array.name].astype(np.float64) + 0.25})
            before, after = (self._pick(each, expectation) for each in (self._answer, answer))
        except BenchError:
            return False
        return before.shape == after.shape and self._device.find(before != after)[0] > 0

    def _ask(self, inputs: Arrays) -> Any:
        source, device = self._source, self._device
        if isinstance(source, OtherKernel):
            return self._run_kernel(source, inputs)
        if source.set_up:
            return reference.answer(instances.get(device, source.set_up), source, inputs).named(source)
        framework = source.function.framework
        on_device = "xp" in source.function.parameters or framework == "torch"
        arrays = {name: upcast(values if on_device else device.to_numpy(values)) for name, values in inputs.items()}
        arrays = {name: frameworks.hand_over(framework, values) for name, values in arrays.items()}
        # NumPy would warn of each overflow on inputs that the user never chose.
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            return functions.ask(source, arrays | {"xp": device.xp})

    def _pick(self, answer: Any, expectation: Expectation) -> NDArray:
        xp, source = self._device.xp, self._source
        if isinstance(source, OtherKernel):
            outputs = {name: Rounded(upcast(values)) for name, values in answer.items()}
            return Arithmetic(xp, Precision(0, 0)).evaluate(expectation.output, outputs).value
        return upcast(values_of(xp, functions.pick(answer, expectation.output.expression.text, source)))
