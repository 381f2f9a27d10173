"""What each output may be: a lowest and a highest value for every element, made once for a problem."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.devices.interface import Device, NDArray
from bench.engine import functions
from bench.engine.fills import seed_of
from bench.engine.memory import chunks, numpy_dtype
from bench.engine.rounding import Arithmetic, Precision, Rounded, is_elementwise
from bench.suite.dtypes import integer_range
from bench.suite.plan import Array, Call, Expectation, Formula, OtherKernel, Point, Tolerance

Arrays = Mapping[str, NDArray]
RunKernel = Callable[[OtherKernel, Arrays], Arrays]

FP32_DIGITS = 24
TF32_DIGITS = 11
# Flushing fp32's subnormals to zero is no fault.
SMALLEST_NORMAL = 2.0**-126
# A reference that is not an expression may hide a sum along any axis, up to about this long.
HIDDEN_DEPTH = 4096
# So few outputs may all be near zero by chance, and so say nothing of the problem's scale.
FEW_OUTPUTS = 64
NUDGE = 2**-6
# On inputs of +1 and -1, sums below this are exact in fp32 in any order, and a lost term is off by 1.
EXACT_BELOW = 2**23
EXACT_SLACK = 0.25


class InexactError(Exception):
    """Inputs of +1 and -1 do not make this reference a small whole number."""


@dataclass(frozen=True)
class Bounds:
    """`array` is None where the output is an expression, such as sum(partials)."""

    output: Formula
    array: Array | None
    low: NDArray
    high: NDArray


def upcast(values: NDArray) -> NDArray:
    if values.dtype in (np.bool_, np.uint64):
        return values.copy()
    return values.astype(np.int64 if values.dtype.kind in "iu" else np.float64)


def precision_of(point: Point, expectation: Expectation) -> Precision:
    """Arithmetic is taken to be as wide as the output, and sums to be kept in fp32 at least."""
    outputs = [array.dtype.digits for array in point.arrays if array.name in expectation.output.expression.names]
    inputs = [array.dtype.digits for array in expectation.inputs if array.dtype.digits]
    floor = 0 if point.unit == "half2" else FP32_DIGITS
    digits = min([*(digits or FP32_DIGITS for digits in outputs), *(max(digits, floor) for digits in inputs)])
    # Four units in the last place cover CUDA's math functions; a 16-bit type has only one to spare.
    step = 2.0 ** (3 - digits) if digits >= FP32_DIGITS else 2.0 ** (1 - digits)
    operand = 2.0 ** (2 - TF32_DIGITS) if point.unit == "tf32" else 0
    return Precision(step, 2.0 ** (4 - max(digits, FP32_DIGITS)), operand)


class Referee:
    """Works out bounds from one set of inputs. With `signs` those are all +1 or -1, and sums must be exact."""

    def __init__(self, device: Device, point: Point, inputs: Arrays, run_kernel: RunKernel, signs: bool) -> None:
        self.device = device
        self.xp = device.xp
        self.point = point
        self.inputs = inputs
        self.run_kernel = run_kernel
        self.signs = signs
        self.depth = 1
        self._answers: dict[Call | OtherKernel, Any] = {}

    def bounds(self, expectation: Expectation) -> Bounds:
        output = expectation.output
        array = next((array for array in self.point.arrays if array.name == output.expression.word), None)
        parts = self._parts(expectation, array)
        if array is None:
            return Bounds(output, None, *self._ends(next(parts)[1], output, None))
        low, high = (self.xp.empty(array.size, numpy_dtype(array.dtype)) for _ in range(2))
        for part, reference in parts:
            low[part], high[part] = (end.reshape(-1) for end in self._ends(reference, output, array))
        return Bounds(output, array, low, high)

    def _parts(self, expectation: Expectation, array: Array | None) -> Iterator[tuple[slice, Rounded]]:
        reference, precision = expectation.reference, precision_of(self.point, expectation)
        inputs = {str(each.name): self.inputs[each.name] for each in expectation.inputs}
        if not isinstance(reference, Formula):
            yield slice(None), self._fitted(self._opaque(expectation, reference, inputs, precision), expectation, array)
            return
        arithmetic = Arithmetic(self.xp, precision)
        if array and is_elementwise(reference) and all(each.shape == array.shape for each in expectation.inputs):
            for part in chunks(array.size):
                sliced = {name: Rounded(upcast(values.reshape(-1)[part])) for name, values in inputs.items()}
                yield part, arithmetic.evaluate(reference, sliced)
            return
        whole = arithmetic.evaluate(reference, {name: Rounded(upcast(values)) for name, values in inputs.items()})
        self.depth = max(self.depth, arithmetic.depth)
        yield slice(None), self._fitted(whole, expectation, array)

    def _fitted(self, reference: Rounded, expectation: Expectation, array: Array | None) -> Rounded:
        """Flat and shaped arrays of one size are alike; a constant fits any; a transposed one is a mistake."""
        shape = tuple(reference.value.shape)
        if array is None or not (shape or expectation.inputs):
            return reference
        mine, theirs = ([extent for extent in each if extent > 1] for each in (array.shape, shape))
        if mine != theirs and (math.prod(shape) != array.size or min(len(mine), len(theirs)) > 1):
            text = expectation.output.expression.text
            raise text.error(f"'{text}' has shape {array.shape}, but its reference has {shape}.")
        return reference

    def _opaque(
        self, expectation: Expectation, source: Call | OtherKernel, inputs: Arrays, precision: Precision
    ) -> Rounded:
        """A function or a kernel hides its arithmetic, so the error comes from the problem's size and scale."""
        if source not in self._answers:
            self._answers[source] = self._ask(source, inputs)
        value = self._pick(self._answers[source], expectation, source)
        if value.dtype.kind != "f":
            return Rounded(value)
        sizes = [array.size // value.size for array in expectation.inputs]
        longest = max((extent for array in expectation.inputs for extent in array.shape), default=1)
        depth = max(1, (self.point.flops or 0) // value.size // 2, *sizes)
        self.depth = max(self.depth, depth)
        scale = self._typical(value)
        if value.size < FEW_OUTPUTS and not self.signs:
            nudged = self._pick(self._ask(source, self._nudged(inputs)), expectation, source)
            scale = max(scale, self._typical(nudged - value) / NUDGE)
        share = precision.accumulation * math.sqrt(max(depth, min(longest, HIDDEN_DEPTH)))
        return Rounded(value, (share + 2 * (precision.step + precision.operand)) * (abs(value) + scale))

    def _ask(self, source: Call | OtherKernel, inputs: Arrays) -> Any:
        if isinstance(source, OtherKernel):
            return self.run_kernel(source, inputs)
        on_device = "xp" in source.function.parameters
        arrays = {
            name: upcast(values if on_device else self.device.to_numpy(values)) for name, values in inputs.items()
        }
        return functions.ask(source, arrays | {"xp": self.xp})

    def _pick(self, answer: Any, expectation: Expectation, source: Call | OtherKernel) -> NDArray:
        if isinstance(source, OtherKernel):
            outputs = {name: Rounded(upcast(values)) for name, values in answer.items()}
            return Arithmetic(self.xp, Precision(0, 0)).evaluate(expectation.output, outputs).value
        return upcast(self.xp.asarray(functions.pick(answer, expectation.output.expression.text, source)))

    def _nudged(self, inputs: Arrays) -> Arrays:
        def nudge(name: str, values: NDArray) -> NDArray:
            noise = self.device.uniform(values.size, seed_of(name, "nudge")).reshape(values.shape) * 2 - 1
            return (upcast(values) * (1 + NUDGE * noise)).astype(values.dtype)

        return {name: values if values.dtype.kind in "iub" else nudge(name, values) for name, values in inputs.items()}

    def _typical(self, values: NDArray) -> float:
        finite = self.xp.where(self.xp.isfinite(values), values, 0.0)
        return math.sqrt(float((finite * finite).sum()) / finite.size)

    def _ends(self, reference: Rounded, output: Formula, array: Array | None) -> tuple[NDArray, NDArray]:
        """Rounding the ends to the output's type allows for the output's own rounding, and for no more."""
        xp, value = self.xp, reference.value
        is_float = value.dtype.kind == "f"
        if self.signs and self.device.find((value != xp.rint(value)) | (abs(value) >= EXACT_BELOW))[0]:
            raise InexactError
        if is_float and self.device.find(value != value)[0]:
            raise output.expression.text.error(
                f"the reference for '{output.expression.text}' holds NaN, against which nothing can be checked. "
                "Give its inputs a fill that suits it, such as {uniform: [0.1, 1]}."
            )
        error = self._allowed(reference, self.point.tolerance)
        if error is None:
            return value, value
        error = xp.where(xp.isfinite(value) & (error == error), error, 0.0)
        low, high = value - error, value + error
        if array and array.dtype.kind != "f":
            # A kernel may truncate or round to make an integer, and conversions saturate.
            valid = integer_range(array.dtype.kind, array.dtype.size)
            top = math.nextafter(valid.stop, 0)
            low, high = (xp.clip(xp.floor(end), valid.start, top) for end in (low, high + 0.5))
            high = xp.where(value < 0, xp.maximum(high, xp.trunc(value + error)), high)
        return low, high

    def _allowed(self, reference: Rounded, tolerance: Tolerance | None) -> NDArray | None:
        xp, value = self.xp, reference.value
        if self.signs:
            return xp.asarray(EXACT_SLACK)
        if tolerance is None:
            if reference.error is None or value.dtype.kind != "f":
                return reference.error
            return reference.error + SMALLEST_NORMAL
        if tolerance.exact:
            return None
        size = abs(value.astype(np.float64))
        scaled = tolerance.of_data * xp.maximum(size, self._typical(size)) if tolerance.of_data else 0
        return tolerance.atol + tolerance.rtol * size + scaled
