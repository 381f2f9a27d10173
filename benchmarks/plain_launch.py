"""A suite's point as a plain CuPy launch, for clocks other than bench's. They share only the binary with it."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import cupy

from bench.compiler.build import compile_variant
from bench.compiler.sources import Sources
from bench.devices.frameworks import hand_over
from bench.engine.python import functions
from bench.hardware.occupancy import cdiv
from bench.model.expressions import whole
from bench.model.point import Point
from bench.model.work import Call, Launch, Variant


@cache
def load(variant: Variant) -> tuple[Any, list[str]]:
    """The kernel, and the types of its parameters."""
    binary = compile_variant(variant, f"sm_{cupy.cuda.Device().compute_capability}", Sources())
    types = [parameter.dtype.name if parameter.dtype else "" for parameter in binary.signature.parameters]
    return cupy.RawModule(path=str(binary.image)).get_function(binary.signature.symbol), types


def grid_of(launch: Launch) -> tuple[int, ...]:
    if launch.threads and launch.block:
        return tuple(map(cdiv, launch.threads, launch.block))
    return tuple(whole(extent, dict(launch.grid_values)) for extent in launch.grid)


def arguments(launch: Launch, arrays: dict[str, Any]) -> tuple[Any, ...]:
    pairs = zip(launch.args, load(launch.variant)[1], strict=True)
    return tuple(arrays[arg] if isinstance(arg, str) else cupy.dtype(name).type(arg) for arg, name in pairs)


def random_arrays(point: Point, copies: int = 1) -> list[dict[str, Any]]:
    padded = {a.name: cupy.random.rand(copies, a.size + -a.size % 128, dtype="float32") for a in point.arrays}
    return [{str(a.name): padded[a.name][copy, : a.size] for a in point.arrays} for copy in range(copies)]


def launcher(point: Point, arrays: dict[str, Any]) -> Callable[..., object]:
    """It launches on CuPy's current stream, or a kernel on the one given as `stream`."""
    if isinstance(point.work, Call):
        framework = point.work.function.framework
        return functions.bind(point.work, {name: hand_over(framework, array) for name, array in arrays.items()})
    steps = [partial(load(step.variant)[0], grid_of(step), step.block, arguments(step, arrays)) for step in point.work]
    return steps[0] if len(steps) == 1 else lambda **options: [step(**options) for step in steps]
