"""Seeded inputs, and the guard bands around them."""

import hashlib
import math
from pathlib import Path
from typing import Any

import numpy as np

from bench.devices.interface import Device, NDArray
from bench.engine.memory import GUARD_BYTES, Buffer, chunks, guarded, numpy_dtype
from bench.engine.python import functions
from bench.model.array import Array, Fill
from bench.model.work import Call

RANDOM_FILLS = ("default", "uniform", "normal", "integers")
# Sums and products of a few of these overflow no type wider than a byte.
DEFAULT_INTEGERS = (1, 100)
MAGNITUDE_SAMPLE = 4096
GUARD_PERIOD_BYTES = 2**15


def seed_of(*parts: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:8])


def filled(device: Device, array: Array, answers: dict[Call, Any]) -> Buffer:
    buffer = guarded(device, array, "device")
    draw(device, array, buffer.values(), answers, again=False)
    _write_guards(device, buffer)
    return buffer


def draw(device: Device, array: Array, values: NDArray, answers: dict[Call, Any], again: bool) -> None:
    """Fill `values`; `again`, from other seeds. `answers` keeps the results of functions that fill several arrays."""
    seed = ("again",) if again else ()
    if array.fill.source:
        device.copy(values, _given(array, array.fill.source, answers, seed))
        device.synchronize()
    elif array.fill.kind == "zeros":
        values.reshape(-1).view(np.uint8).fill(0)
    else:
        for part in chunks(array.size):
            values.reshape(-1)[part] = _generated(device, array, explicit(array), part, seed)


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
    value = fill.values[0] if fill.values else 1
    return xp.asarray(np.array(value).astype(numpy_dtype(array.dtype)))


def _given(array: Array, source: Path | Call, answers: dict[Call, Any], seed: tuple[str, ...]) -> NDArray:
    dtype = numpy_dtype(array.dtype)
    if isinstance(source, Path):
        try:
            values = np.load(source, allow_pickle=False)
        except (OSError, ValueError, EOFError) as error:
            raise array.name.error(f"{source.name} is not a .npy array of numbers: {error}") from None
    else:
        if not isinstance(answers.get(source), dict):
            # A function that fills several arrays must draw the same numbers whichever of them is needed first.
            per_array = "shape" in source.function.parameters
            rng = np.random.default_rng(seed_of(str(array.name) if per_array else source.function.name, *seed))
            answers[source] = functions.ask(source, {"rng": rng, "shape": array.shape, "dtype": dtype})
        values = functions.pick(answers[source], array.name, source)
    values = np.asarray(values.get() if hasattr(values, "get") else values)
    if values.shape != array.shape and (values.size != array.size or min(values.ndim, len(array.shape)) > 1):
        raise array.name.error(f"'{array.name}' has shape {array.shape}, but its fill has {values.shape}.")
    converted = np.ascontiguousarray(values, dtype)
    if array.dtype.kind != "f" and not np.array_equal(converted.reshape(-1), values.reshape(-1)):
        raise array.name.error(f"the fill of '{array.name}' holds values that {array.dtype.name} cannot.")
    return converted


def _write_guards(device: Device, buffer: Buffer) -> None:
    """Finite, non-zero and of the data's size: zeros and NaNs would come through `y = a * x + y` unchanged."""
    array, dtype = buffer.array, numpy_dtype(buffer.array.dtype)
    sample = np.abs(device.to_numpy(buffer.values().reshape(-1)[:MAGNITUDE_SAMPLE]).astype(np.float64))
    magnitude = float(sample[np.isfinite(sample)].max(initial=0)) or 1
    rng = np.random.default_rng(seed_of(str(array.name), "guard"))
    draws = rng.uniform(0.25, 1, GUARD_PERIOD_BYTES // dtype.itemsize)
    pattern = draws * magnitude if array.dtype.kind == "f" else np.maximum(draws * max(magnitude, 100), 1)
    period = device.xp.asarray(pattern.astype(dtype).view(np.uint8))
    for band in buffer.guards:
        device.replicate(band, period, GUARD_PERIOD_BYTES, GUARD_BYTES // GUARD_PERIOD_BYTES)
