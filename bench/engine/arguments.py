"""A launch's arguments, checked against the kernel's signature and converted to it."""

from collections.abc import Mapping

import numpy as np

from bench.compiler.build import Binary
from bench.compiler.signature import Parameter
from bench.engine.memory import numpy_dtype
from bench.errors import PointError
from bench.suite.dtypes import integer_range
from bench.suite.plan import Array, Launch


def convert(launch: Launch, binary: Binary, arrays: Mapping[str, Array]) -> list[str | int]:
    """For each argument, an array's name or the bits of a value."""
    signature = f"{binary.entry}({', '.join(map(str, binary.parameters))})"
    if len(launch.args) != len(binary.parameters):
        raise PointError("compile_error", f"`args` has {len(launch.args)} values, but the kernel is {signature}")
    converted = []
    for position, (argument, parameter) in enumerate(zip(launch.args, binary.parameters, strict=True), 1):
        try:
            converted.append(_convert(argument, parameter, arrays))
        except PointError as error:
            raise PointError(error.status, f"argument {position} of {signature}: {error.reason}") from None
    return converted


def _convert(argument: str | int | float | None, parameter: Parameter, arrays: Mapping[str, Array]) -> str | int:
    wanted = parameter.dtype
    if isinstance(argument, str) or argument is None:
        if not parameter.pointer:
            raise PointError("compile_error", f"{argument or 'null'} is a pointer, but the kernel takes {parameter}")
        if argument is None:
            return 0
        array = arrays[argument]
        alike = wanted and wanted.size == array.dtype.size and "f" not in (wanted.kind, array.dtype.kind)
        if wanted and wanted != array.dtype and not alike:
            raise PointError("compile_error", f"{argument} is {array.dtype.name}, but the kernel takes {parameter}")
        if array.memory == "pageable":
            raise PointError("compile_error", f"{argument} is pageable, which a kernel cannot read; make it pinned")
        return argument
    if parameter.pointer or wanted is None:
        raise PointError("compile_error", f"{argument} is a number, but the kernel takes {parameter}")
    if wanted.kind != "f":
        if not float(argument).is_integer():
            raise PointError("compile_error", f"{argument} is not whole, but the kernel takes {parameter}")
        valid = integer_range(wanted.kind, wanted.size)
        if (argument := int(argument)) not in valid:
            raise PointError("skipped", f"{argument:,} does not fit {parameter} ({valid.start:,} to {valid[-1]:,})")
    with np.errstate(over="ignore"):
        value = np.array(float(argument) if wanted.kind == "f" else argument).astype(numpy_dtype(wanted))
    if np.isinf(float(value)) and not np.isinf(float(argument)):
        raise PointError("skipped", f"{argument} does not fit {parameter}")
    return int.from_bytes(value.tobytes(), "little")
