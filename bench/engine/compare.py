"""Finding what a launch got wrong, and saying it."""

import numpy as np

from bench.devices.interface import Device, NDArray
from bench.engine.memory import GUARD_BYTES, Buffer, Buffers, bits
from bench.engine.reference import Bounds, upcast
from bench.engine.rounding import Arithmetic, Precision, Rounded
from bench.errors import PointError
from bench.suite.plan import Array

# Moves any integer by 43 or more.
INTEGER_POISON = 0x55


def poison(device: Device, buffer: Buffer, bounds: Bounds | None) -> None:
    """Fill an output with what cannot be right."""
    xp, dtype = device.xp, buffer.array.dtype
    if dtype.kind == "f" or bounds is None:
        # With every bit set, each float type is a NaN.
        wrong = xp.empty(buffer.array.nbytes, np.uint8)
        wrong.fill(0xFF if dtype.kind == "f" else INTEGER_POISON)
    else:
        wrong = bits(bounds.low) ^ (1 if dtype.kind == "b" else INTEGER_POISON)
    device.copy(buffer.data(), wrong)


def _element(array: Array, flat: int) -> str:
    return f"{array.name}[{', '.join(str(index) for index in np.unravel_index(flat, array.shape))}]"


def _number(device: Device, values: NDArray, flat: int) -> int | float:
    number: int | float = upcast(device.to_numpy(values.reshape(-1)[flat : flat + 1])).item()
    return number


def _differences(device: Device, now: NDArray, before: NDArray, array: Array) -> tuple[int, int]:
    """Between two stretches of bytes: how many of the array's elements differ, and the first."""
    if device.same(now, before):
        return 0, 0
    words = f"u{array.dtype.size}"
    return device.find(device.xp.asarray(now).view(words) != before.view(words))


def check_guards(device: Device, buffer: Buffer, original: Buffer) -> None:
    array = buffer.array
    for start, side in ((GUARD_BYTES + array.nbytes, "past the end"), (0, "before the start")):
        band = slice(start, start + GUARD_BYTES)
        count, first = _differences(device, buffer.raw[band], original.raw[band], array)
        if count:
            index = (start - GUARD_BYTES) // array.dtype.size + first
            raise PointError(
                "out_of_bounds",
                f"wrote {side} of {array.name}, which has {array.size:,} elements: {count:,} changed, "
                f"the first at {array.name}[{index}]",
            )


def check_unchanged(device: Device, buffer: Buffer, original: Buffer) -> None:
    count, first = _differences(device, buffer.data(), original.data(), buffer.array)
    if count:
        name = buffer.array.name
        raise PointError(
            "wrong_result",
            f"the input {name} was changed: {count:,} of {buffer.array.size:,} elements, the first at "
            f"{_element(buffer.array, first)}. If that is meant, give {name} the role inout or scratch",
        )


def check_output(device: Device, buffers: Buffers, bounds: Bounds, exact: bool) -> None:
    xp, low, high = device.xp, bounds.low, bounds.high
    if bounds.array:
        got = xp.asarray(buffers[bounds.array.name].values()).reshape(-1)
        if device.same(got, low):
            return
        wrong = bits(got) != bits(low) if exact else ~((low <= got) & (got <= high))
    else:
        reduced = _reduced(device, buffers, bounds)
        got, slack = reduced.value, 0 if reduced.error is None or exact else reduced.error
        wrong = ~((low <= got + slack) & (got - slack <= high))
    count, first = device.find(xp.asarray(wrong))
    if not count:
        return
    value, least, most = (_number(device, xp.asarray(values), first) for values in (got, low, high))
    name = _element(bounds.array, first) if bounds.array else bounds.output.expression.text
    if not bounds.array and got.size > 1:
        name = f"element {first} of {name}"
    expected = f"{least:.9g}" if least == most else f"{(least + most) / 2:.9g} ± {(most - least) / 2:.2g}"
    unwritten = " (never written?)" if value != value else ""
    raise PointError(
        "wrong_result", f"{name} is {value:.9g}{unwritten}, expected {expected}; {count:,} of {got.size:,} wrong"
    )


def _reduced(device: Device, buffers: Buffers, bounds: Bounds) -> Rounded:
    """An output such as sum(partials), allowing for each partial's own rounding."""
    outputs = {}
    for name in bounds.output.expression.names & buffers.keys():
        dtype, values = buffers[name].array.dtype, upcast(device.xp.asarray(buffers[name].values()))
        narrow = dtype.size == 2 and dtype.digits
        outputs[name] = Rounded(values, abs(values) * 2.0**-dtype.digits if narrow else None)
    reduced = Arithmetic(device.xp, Precision(0, 0)).evaluate(bounds.output, outputs)
    if reduced.value.shape != bounds.low.shape:
        text = bounds.output.expression.text
        raise text.error(f"'{text}' has shape {reduced.value.shape}, but its reference has {bounds.low.shape}.")
    return reduced
