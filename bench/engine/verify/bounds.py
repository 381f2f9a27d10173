"""What each output may be on one case's inputs: a lowest and a highest value for every element."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from bench.devices.interface import Device, NDArray
from bench.engine.elements import numpy_dtype, rounded, upcast
from bench.engine.memory import chunks
from bench.engine.verify.cases import DECLARED, Case
from bench.engine.verify.magnitudes import magnitudes
from bench.engine.verify.opaque import Arrays, OpaqueReference, RunKernel, depth_of
from bench.engine.verify.rounding import FP32_STEP, Arithmetic, Precision, Rounded, is_elementwise
from bench.model.array import Array
from bench.model.problem import Expectation, Formula, OtherKernel, Problem
from bench.model.work import Call

FP32_DIGITS = 24
TF32_DIGITS = 11
FP16_DIGITS = 11
BF16_DIGITS = 8
FP16_SMALLEST_NORMAL = 2.0**-14
# Flushing fp32's subnormals to zero is no fault. Nor, on large inputs, is flushing one that is then scaled up.
SMALLEST_NORMAL = 2.0**-126
STRESS_UNDERFLOW = 2.0**-100
# fp8 tensor cores keep about 14 bits of a sum, and cut off the rest of each term.
FP8_CUT = 2.0**-12
FP8_DRIFT = 2.0**-15
# Fast intrinsics lose this many times more, far from 1.
STRESS_STEPS = 4
# On inputs of +1 and -1, sums below this are exact in fp32 in any order, and a lost term is off by 1.
EXACT_BELOW = 2**23
EXACT_SLACK = 0.25
# A tolerance that is a share of the data's size takes that size to be this many medians at most.
TYPICAL_MEDIANS = 16


class UnsuitableError(Exception):
    """A case is no test of this problem: its reference overflows, or is not exact where it must be."""


@dataclass(frozen=True)
class Bounds:
    """`array` is None where the output is an expression, such as sum(partials). With `exact`, bits are compared."""

    output: Formula
    array: Array | None
    low: NDArray
    high: NDArray
    exact: bool
    equal_nan: bool


@dataclass
class EarlierCases:
    """What earlier cases show about a problem.

    `depth` counts the terms of its longest sum. `looseness` is a stated tolerance as a multiple of the default one.
    `floors` is what any element may be off by in a stress case.
    """

    depth: int = 1
    infinite: set[Expectation] = field(default_factory=set)
    looseness: dict[Expectation, float] = field(default_factory=dict)
    floors: dict[tuple[Expectation, Case | None], float] = field(default_factory=dict)


def precision_of(problem: Problem, expectation: Expectation, case: Case) -> Precision:
    """Arithmetic is taken to be as wide as the output and 16 bits at least, and sums to be kept in fp32 at least."""
    outputs = [array.dtype.digits for array in problem.arrays if array.name in expectation.output.expression.names]
    inputs = [array.dtype.digits for array in expectation.inputs if array.dtype.digits]
    floor = 0 if problem.unit == "half2" else FP32_DIGITS
    digits = min([*(digits or FP32_DIGITS for digits in outputs), *(max(digits, floor) for digits in inputs)])
    digits = max(digits, BF16_DIGITS)
    narrow, rounding = digits < FP32_DIGITS, 2.0 ** -max(digits, FP32_DIGITS)
    # Four units in the last place cover CUDA's math functions; a 16-bit type has only one to spare.
    step = 2.0 ** (1 - digits) if narrow else 8 * rounding * (1 if case.judging == "plain" else STRESS_STEPS)
    precision = Precision(step, 16 * rounding, 2.0 ** (2 - TF32_DIGITS) if problem.unit == "tf32" else 0)
    if case.judging == "stress":
        # A matrix unit may also truncate its operands, which errs to one side where all terms have one sign.
        precision = replace(precision, drift=rounding, bias=precision.operand)
    if problem.unit == "fp8":
        precision = replace(precision, cut=FP8_CUT, cut_drift=FP8_DRIFT)
    if narrow:
        precision = replace(precision, narrow=True, tiny=FP16_SMALLEST_NORMAL if digits == FP16_DIGITS else 0)
    return precision


class CaseBounds:
    """Works out bounds from one case's inputs."""

    def __init__(
        self, device: Device, problem: Problem, case: Case, inputs: Arrays, run_kernel: RunKernel, earlier: EarlierCases
    ) -> None:
        self._device = device
        self._xp = device.xp
        self._problem = problem
        self._case = case
        self._inputs = inputs
        self._run_kernel = run_kernel
        self._earlier = earlier
        self._stress = case.judging in ("stress", "sparse")
        self._opaque: dict[Call | OtherKernel, OpaqueReference] = {}
        self._floor = 0.0

    def bounds(self, expectation: Expectation, probes: int) -> Bounds:
        """`probes` is how often to probe a function or a kernel for the elements that are sensitive to rounding."""
        output, tolerance = expectation.output, self._problem.tolerance
        self._floor = self._earlier.floors.get((expectation, self._case.like), 0.0)
        array = next((array for array in self._problem.arrays if array.name == output.expression.word), None)
        traits = tolerance.exact and not self._stress, tolerance.equal_nan
        parts = self._parts(expectation, array, probes)
        if array is None:
            return Bounds(output, None, *self._ends(next(parts)[1], expectation, None), *traits)
        low, high = (self._xp.empty(array.size, numpy_dtype(array.dtype)) for _ in range(2))
        for part, reference in parts:
            ends = self._ends(reference, expectation, array)
            low[part], high[part] = (rounded(array.dtype, end).reshape(-1) for end in ends)
        return Bounds(output, array, low, high, *traits)

    def opaque(self, expectation: Expectation) -> OpaqueReference:
        source = expectation.reference
        assert not isinstance(source, Formula)
        if source not in self._opaque:
            self._opaque[source] = OpaqueReference(self._device, source, self._read(expectation), self._run_kernel)
        return self._opaque[source]

    def _read(self, expectation: Expectation) -> Arrays:
        return {str(array.name): self._inputs[array.name] for array in expectation.inputs}

    def _parts(self, expectation: Expectation, array: Array | None, probes: int) -> Iterator[tuple[slice, Rounded]]:
        reference, precision = expectation.reference, precision_of(self._problem, expectation, self._case)
        arithmetic, inputs = Arithmetic(self._xp, precision), self._read(expectation)
        if not isinstance(reference, Formula):
            whole = self.opaque(expectation).rounded(self._problem, expectation, precision, self._stress, probes)
            depth = depth_of(self._problem, expectation, whole.value.size) if whole.value.dtype.kind == "f" else 1
        elif array and is_elementwise(reference) and all(each.shape == array.shape for each in expectation.inputs):
            for part in chunks(array.size):
                sliced = {name: Rounded(upcast(values.reshape(-1)[part])) for name, values in inputs.items()}
                yield part, arithmetic.evaluate(reference, sliced)
            return
        else:
            whole = arithmetic.evaluate(reference, {name: Rounded(upcast(values)) for name, values in inputs.items()})
            depth = arithmetic.depth
        if self._case is DECLARED:
            self._earlier.depth = max(self._earlier.depth, depth)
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

    def _vet(self, value: NDArray, expectation: Expectation) -> None:
        """Raises unless kernels can be held to this reference."""
        xp, find, text = self._xp, self._device.find, expectation.output.expression.text
        if self._case.judging == "exact":
            if find((value != xp.rint(value)) | (abs(value) >= EXACT_BELOW))[0]:
                raise UnsuitableError
        elif self._stress:
            if find(self._beyond_the_output(value, expectation))[0]:
                raise UnsuitableError
        elif value.dtype.kind == "f" and find(~xp.isfinite(value))[0]:
            if not self._problem.tolerance.equal_nan and find(value != value)[0]:
                raise text.error(
                    f"the reference for '{text}' holds NaN. Give its inputs a fill that suits it, such as "
                    "{uniform: [0.1, 1]}; or, if the kernel is to have NaN there too, `tolerance: {equal_nan: true}`."
                )
            self._earlier.infinite.add(expectation)

    def _beyond_the_output(self, value: NDArray, expectation: Expectation) -> NDArray:
        """What is not finite counts, unless the declared inputs give such values too."""
        dtype = next(array.dtype for array in self._problem.arrays if array.name in expectation.output.expression.names)
        if dtype.kind == "f":
            # Half, so that no right kernel's rounding can overflow either.
            inside = abs(value) <= dtype.largest / 2
        else:
            valid, number = dtype.integers, value.astype(np.float64)
            inside = (number >= float(valid.start)) & (number < float(valid.stop))
        if expectation in self._earlier.infinite:
            inside |= ~self._xp.isfinite(value) if self._problem.tolerance.equal_nan else abs(value) == math.inf
        return ~inside

    def _ends(self, reference: Rounded, expectation: Expectation, array: Array | None) -> tuple[NDArray, NDArray]:
        """Rounding the ends to the output's type allows for the output's own rounding, and for no more."""
        xp, value = self._xp, reference.value
        self._vet(value, expectation)
        error = self._allowed(reference, expectation)
        if error is None:
            return value, value
        # An error that is NaN has overflowed on its way.
        error = xp.where(xp.isfinite(value), xp.fmin(error, math.inf), 0.0)
        low, high = value - error, value + error
        if array and array.dtype.kind != "f":
            # A kernel may truncate or round to make an integer, and conversions saturate.
            valid = array.dtype.integers
            top = math.nextafter(valid.stop, 0)
            low, high = (xp.clip(xp.floor(end), valid.start, top) for end in (low, high + 0.5))
            high = xp.where(value < 0, xp.maximum(high, xp.trunc(xp.minimum(value + error, top))), high)
        return low, high

    def _allowed(self, reference: Rounded, expectation: Expectation) -> NDArray | None:
        if self._case.judging == "exact":
            return self._xp.asarray(EXACT_SLACK)
        default, tolerance = self._default(reference, expectation), self._problem.tolerance
        if not tolerance.stated or (tolerance.exact and self._stress):
            return default
        if tolerance.exact:
            return None
        size = abs(reference.value.astype(np.float64))
        typical = magnitudes(self._device, size).typical(TYPICAL_MEDIANS) if tolerance.of_data else 0.0
        stated = tolerance.atol + tolerance.rtol * size + tolerance.of_data * self._xp.maximum(size, typical)
        if default is None:
            return stated
        # A tolerance is stated with the declared inputs in mind. On others it goes as the default one does.
        if self._case is DECLARED and (usual := magnitudes(self._device, default).median):
            self._earlier.looseness[expectation] = max(magnitudes(self._device, stated).median / usual, 1)
        return stated + self._earlier.looseness.get(expectation, 1) * default if self._stress else stated

    def _default(self, reference: Rounded, expectation: Expectation) -> NDArray | None:
        if reference.error is None or reference.value.dtype.kind != "f":
            return reference.error
        if not self._stress:
            return reference.error + SMALLEST_NORMAL
        # Another formula for the same function may cancel where the reference's does not.
        step, sizes = (
            precision_of(self._problem, expectation, self._case).step,
            magnitudes(self._device, reference.value),
        )
        self._floor = max(self._floor, step * sizes.rms, min(step, 2 * FP32_STEP) * sizes.largest, STRESS_UNDERFLOW)
        self._earlier.floors[expectation, self._case] = self._floor
        return reference.error + self._floor
