"""Finding what a launch got wrong, and saying it."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bench.devices.interface import Device, NDArray
from bench.engine.elements import bits, upcast
from bench.engine.memory import GUARD_BYTES, Buffer, Buffers, holding, replicate
from bench.engine.verify.bounds import Bounds
from bench.engine.verify.rounding import Arithmetic, Precision, Rounded
from bench.model.array import Array
from bench.model.dtypes import Dtype
from bench.model.point import Point
from bench.model.status import PointError

# Moves any integer by 43 or more.
INTEGER_POISON = 0x55
BETWEEN = "between the elements"


def prepare(
    device: Device, point: Point, buffers: Buffers, inputs: Mapping[str, NDArray], bounds: Sequence[Bounds]
) -> None:
    """Poison every copy of the outputs, and fill those of the other arrays that are in `inputs`."""
    for name, buffer in buffers.items():
        if name in inputs and not (point.roles[name] == "out" and buffer.array.plain):
            replicate(device, buffer, inputs[name])
        if point.roles[name] == "out":
            poison(device, buffer, next((each for each in bounds if each.array == buffer.array), None))


def poison(device: Device, buffer: Buffer, bounds: Bounds | None) -> None:
    """Fill an output with what cannot be right."""
    xp, dtype = device.xp, buffer.array.dtype
    if not buffer.array.plain:
        wrong = holding(xp, buffer.array, _wrong_values(xp, dtype, bounds), buffer.data()).data()
    elif dtype.kind == "f" or bounds is None:
        # With every bit set, each float type is a NaN.
        wrong = xp.empty(buffer.array.nbytes, np.uint8)
        wrong.fill(0xFF if dtype.kind == "f" else INTEGER_POISON)
    else:
        wrong = bits(bounds.low) ^ (1 if dtype.kind == "b" else INTEGER_POISON)
    replicate(device, buffer, wrong)


def _wrong_values(xp: Any, dtype: Dtype, bounds: Bounds | None) -> NDArray:
    if dtype.kind == "f":
        # fp4 has no NaN.
        return xp.where(bounds.low > 0, -math.inf, math.inf) if bounds and dtype.bits < 8 else xp.asarray(math.nan)
    flipped = 1 if dtype.kind == "b" else INTEGER_POISON % 2**dtype.bits
    return (bits(bounds.low) ^ flipped).view(bounds.low.dtype) if bounds else xp.asarray(flipped)


def _element(array: Array, flat: int) -> str:
    return f"{array.name}[{', '.join(str(index) for index in np.unravel_index(flat, array.shape))}]"


def _number(device: Device, values: NDArray, flat: int) -> int | float:
    number: int | float = upcast(device.to_numpy(values.reshape(-1)[flat : flat + 1])).item()
    return number


def _gaps(device: Device, buffer: Buffer) -> NDArray:
    """Its bytes, with zeros for its elements."""
    return holding(device.xp, buffer.array, device.xp.zeros(()), buffer.data()).data()


def check_untouched(device: Device, buffers: Buffers, originals: Buffers, inputs: Mapping[str, NDArray]) -> None:
    """The guard bands must equal the originals', and the arrays that are named in `inputs` must equal those."""
    stretches = [
        (buffer.array, side, now, before)
        for name, buffer in buffers.items()
        for side, now, before in zip(
            ("past the end", "before the start"), buffer.guards, originals[name].guards, strict=True
        )
    ]
    stretches += [(buffers[name].array, "", buffers[name].data(), values) for name, values in inputs.items()]
    stretches += [
        (buffer.array, BETWEEN, _gaps(device, buffer), _gaps(device, originals[name]))
        for name, buffer in buffers.items()
        if name not in inputs and buffer.array.span_bytes > buffer.array.nbytes and not buffer.array.held
    ]
    differing = device.differing([(now, before) for _, _, now, before in stretches]) if stretches else []
    if not any(differing):
        return
    array, side, now, before = stretches[differing.index(True)]
    words = f"u{array.dtype.itemsize}"
    count, first = device.find(device.xp.asarray(now).view(words) != before.reshape(-1).view(words))
    if side == BETWEEN:
        raise PointError(
            "out_of_bounds", f"wrote {BETWEEN} of {array.name}: {count:,} places, the first at offset {first}"
        )
    if not side:
        place = _element(array, first) if array.plain else f"offset {first}"
        raise PointError(
            "wrong_result",
            f"the input {array.name} was changed: {count:,} of {array.size:,} elements, the first at "
            f"{place}. If that is meant, give {array.name} the role inout or scratch",
        )
    index = first + (array.size if side == "past the end" else -GUARD_BYTES // array.dtype.itemsize)
    raise PointError(
        "out_of_bounds",
        f"wrote {side} of {array.name}, which has {array.size:,} elements: {count:,} changed, "
        f"the first at {array.name}[{index}]",
    )


def check_output(device: Device, buffers: Buffers, bounds: Bounds) -> None:
    """In every copy of an array. An expression, which has to be evaluated, in the first copy and the last."""
    low, high = bounds.low, bounds.high
    if bounds.array:
        got = buffers[bounds.array.name].rows()
        _complain(device, bounds, got, *device.outside(got, low, high, bounds.exact, bounds.equal_nan))
        return
    copies = max(buffers[name].copies for name in bounds.output.expression.names & buffers.keys())
    for copy in sorted({0, copies - 1}):
        reduced = _reduced(device, buffers, bounds, copy)
        got, slack = reduced.value, 0 if reduced.error is None or bounds.exact else reduced.error
        within = (low <= got + slack) & (got - slack <= high)
        if bounds.equal_nan:
            within = within | (got != got) & (low != low)
        _complain(device, bounds, got, *device.find(device.xp.asarray(~within)))


def _complain(device: Device, bounds: Bounds, got: NDArray, count: int, first: int) -> None:
    """If `count` elements are wrong, about the `first`."""
    if not count:
        return
    xp, low, high = device.xp, bounds.low, bounds.high
    size = bounds.array.size if bounds.array else got.size
    value = _number(device, xp.asarray(got), first)
    least, most = (_number(device, xp.asarray(end), first % end.size) for end in (low, high))
    name = _element(bounds.array, first % size) if bounds.array else bounds.output.expression.text
    if not bounds.array and size > 1:
        name = f"element {first} of {name}"
    expected = f"{least:.9g}" if not least < most else f"{(least + most) / 2:.9g} ± {(most - least) / 2:.2g}"
    unwritten = " (never written?)" if value != value else ""
    raise PointError(
        "wrong_result", f"{name} is {value:.9g}{unwritten}, expected {expected}; {count:,} of {got.size:,} wrong"
    )


def _reduced(device: Device, buffers: Buffers, bounds: Bounds, copy: int) -> Rounded:
    """An output such as sum(partials), allowing for each partial's own rounding."""
    outputs = {}
    for name in bounds.output.expression.names & buffers.keys():
        dtype, values = buffers[name].array.dtype, upcast(device.xp.asarray(buffers[name].values(copy)))
        narrow = dtype.bits <= 16 and dtype.digits
        outputs[name] = Rounded(values, abs(values) * 2.0**-dtype.digits if narrow else None)
    reduced = Arithmetic(device.xp, Precision(0, 0)).evaluate(bounds.output, outputs)
    if reduced.value.shape != bounds.low.shape:
        text = bounds.output.expression.text
        raise text.error(f"'{text}' has shape {reduced.value.shape}, but its reference has {bounds.low.shape}.")
    return reduced
