"""Seeded inputs, and the guard bands around them."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from bench.devices import frameworks
from bench.devices.interface import Device, NDArray
from bench.engine.elements import numpy_dtype, values_of
from bench.engine.memory import GUARD_BYTES, Buffer, chunks, guarded
from bench.engine.python import functions
from bench.engine.python.generators import seed_of
from bench.engine.set_up.instance import instances
from bench.model.array import Array, Fill
from bench.model.work import Call

RANDOM_FILLS = ("default", "uniform", "normal", "integers")
# Sums and products of a few of these overflow no type wider than a byte.
DEFAULT_INTEGERS = (1, 100)
MAGNITUDE_SAMPLE = 4096
GUARD_PERIOD_BYTES = 2**15
# About 2 in either fp8.
LARGEST_GUARD_CODE = 0x40


def filled(device: Device, array: Array, answers: dict[Call, Any]) -> Buffer:
    buffer = guarded(device, array, "device")
    draw(device, buffer, answers, again=False)
    _write_guards(device, buffer)
    return buffer


def draw(device: Device, buffer: Buffer, answers: dict[Call, Any], again: bool) -> None:
    """Fill a buffer; `again`, from other seeds. `answers` keeps the results of functions that fill several arrays."""
    array, seed = buffer.array, ("again",) if again else ()
    if isinstance(source := array.fill.source, Call) and source.function.member:
        device.copy(buffer.data(), instances.drawn(device, array.name, source, answers, again))
    elif array.fill.source:
        buffer.write(_given(device, array, array.fill.source, answers, seed))
    elif array.fill.kind == "zeros" and array.plain:
        buffer.data().fill(0)
    else:
        values = buffer.values().reshape(-1) if array.plain else device.xp.empty(array.size, numpy_dtype(array.dtype))
        for part in chunks(array.size):
            values[part] = _generated(device, array, explicit(array), part, seed)
        if not array.plain:
            buffer.write(values)


def explicit(array: Array) -> Fill:
    if array.fill.kind != "default":
        return array.fill
    if array.dtype.kind == "f":
        return Fill("uniform", (-1, 1))
    whole = array.dtype.integers
    return Fill("integers", (whole.start, whole.stop) if array.dtype.bits <= 8 else DEFAULT_INTEGERS)


def _generated(device: Device, array: Array, fill: Fill, part: slice, seed: tuple[str, ...]) -> NDArray:
    xp = device.xp

    def uniform(number: int) -> NDArray:
        return device.uniform(part.stop - part.start, seed_of(str(array.name), part.start, number, *seed))

    if fill.kind == "arange":
        return xp.arange(part.start, part.stop)
    if fill.kind == "normal":
        return xp.sqrt(-2 * xp.log(1 - uniform(0))) * xp.cos(2 * math.pi * uniform(1))
    if fill.kind in ("uniform", "integers"):
        low, high = map(float, fill.values)
        values = uniform(0) * (high - low) + low
        return xp.floor(values) if fill.kind == "integers" or array.dtype.kind != "f" else values
    value = fill.values[0] if fill.values else int(fill.kind == "ones")
    return xp.asarray(np.array(value).astype(numpy_dtype(array.dtype)))


def _given(
    device: Device, array: Array, source: Path | Call, answers: dict[Call, Any], seed: tuple[str, ...]
) -> NDArray:
    xp, dtype = device.xp, numpy_dtype(array.dtype)
    if isinstance(source, Path):
        try:
            given = np.load(source, allow_pickle=False)
        except (OSError, ValueError, EOFError) as error:
            raise array.name.error(f"{source.name} is not a .npy array of numbers: {error}") from None
    else:
        if not isinstance(answers.get(source), dict):
            # A function that fills several arrays must draw the same numbers whichever of them is needed first.
            per_array = "shape" in source.function.parameters
            number = seed_of(str(array.name) if per_array else source.function.name, *seed)
            own_dtype = frameworks.dtype_in(source.function.framework, dtype)
            offered = {"rng": np.random.default_rng(number), "shape": array.shape, "dtype": own_dtype}
            answers[source] = functions.ask(source, offered, number)
        given = functions.pick(answers[source], array.name, source)
    values = values_of(xp if frameworks.framework_of(given) else np, given)
    if values.shape != array.shape and (values.size != array.size or min(values.ndim, len(array.shape)) > 1):
        raise array.name.error(f"'{array.name}' has shape {array.shape}, but its fill has {values.shape}.")
    converted = values.astype(dtype)
    if array.dtype.kind != "f":
        valid = array.dtype.integers
        if (converted != values).any() or not valid.start <= int(converted.min()) <= int(converted.max()) < valid.stop:
            raise array.name.error(f"the fill of '{array.name}' holds values that {array.dtype.name} cannot.")
    return xp.asarray(converted)


def _write_guards(device: Device, buffer: Buffer) -> None:
    """Also between the elements. Finite, non-zero and of the data's size: zeros and NaNs would come through
    `y = a * x + y` unchanged."""
    xp, array, values = device.xp, buffer.array, buffer.values()
    sample = np.abs(device.to_numpy(values.reshape(-1)[:MAGNITUDE_SAMPLE]).astype(np.float64))
    magnitude = float(sample[np.isfinite(sample)].max(initial=0)) or 1
    rng = np.random.default_rng(seed_of(str(array.name), "guard"))
    draws = rng.uniform(0.25, 1, GUARD_PERIOD_BYTES // array.dtype.itemsize)
    if array.dtype.coded:
        pattern = (draws * LARGEST_GUARD_CODE).astype(np.uint8)
    else:
        scaled = draws * magnitude if array.dtype.kind == "f" else np.maximum(draws * max(magnitude, 100), 1)
        pattern = scaled.astype(numpy_dtype(array.dtype)).view(np.uint8)
    period = xp.asarray(pattern)
    for band in buffer.guards:
        device.replicate(band, period, GUARD_PERIOD_BYTES, GUARD_BYTES // GUARD_PERIOD_BYTES)
    if array.span_bytes > array.nbytes and not array.held:
        values = values.copy()
        buffer.data()[:] = xp.tile(period, array.span_bytes // period.size + 1)[: array.span_bytes]
        buffer.write(values)
