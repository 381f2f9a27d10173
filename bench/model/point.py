"""A point: one kernel, with a value for each of its params. All is evaluated but what depends on the binary."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, get_args

from bench.model.array import Array, Role
from bench.model.problem import Expectation, OtherKernel, Problem, Tolerance
from bench.model.records import Value
from bench.model.text import Text
from bench.model.work import Call, Variant, Work

Cache = Literal["cold", "warm"]
CACHES: tuple[Cache, ...] = get_args(Cache)


@dataclass(frozen=True)
class Timing:
    """How a point is timed. `timeout` and `sustain` are in seconds."""

    cache: Cache = "cold"
    launch: Literal["graph", "stream"] = "graph"
    timeout: float = 60
    precision: float = 0.01
    sustain: float = 0
    warmup: int | None = None
    repeats: int | None = None


@dataclass(frozen=True)
class SetUp:
    """The function that makes a point's inputs, in a Python suite; and what is stated of them beforehand."""

    call: Call
    reference: Call | None
    roles: tuple[tuple[Text, Role], ...]
    bytes_stated: bool


def point_id(key: str) -> str:
    """Short enough for a command line and an NVTX range."""
    return hashlib.sha256(key.encode()).hexdigest()[:10]


@dataclass(frozen=True)
class Point:
    """`roles` gives None for an array that may be input or output: nothing in the suite says which.

    `axis_values` are those that its space made it from, as they were written.
    With a `fault`, the suite has a mistake at these values, and the point has only its name.
    With a `set_up`, it has no arrays until the engine has run that. `counted` then names the counts that it has added.
    """

    kernel: str
    params: dict[str, Value]
    key: str
    arrays: tuple[Array, ...] = ()
    roles: dict[str, Role | None] = field(default_factory=dict)
    work: Work = ()
    expectations: tuple[Expectation, ...] = ()
    tolerance: Tolerance = field(default_factory=Tolerance)
    unit: str | None = None
    flops: int | None = None
    bytes: int = 0
    timing: Timing = Timing()
    axis_values: Mapping[str, str] = field(default_factory=dict, compare=False)
    fault: str | None = None
    set_up: SetUp | None = None
    counted: tuple[str, ...] = ()

    @property
    def id(self) -> str:
        return point_id(self.key)

    @cached_property
    def problem(self) -> Problem:
        whole = Problem(self.arrays, self.roles, self.expectations, self.tolerance, self.unit, self.flops)
        return whole.only([a for a in self.arrays if self.roles[a.name] != "scratch" or whole.is_checked(a)])

    @property
    def outputs(self) -> list[str]:
        return [name for name, role in self.roles.items() if role in ("out", "inout")]

    @property
    def footprint_bytes(self) -> int:
        return sum(array.span_bytes for array in self.arrays)

    @property
    def host_bytes(self) -> int:
        """How many of the bytes that it moves cross the link to the host."""
        return min(
            self.bytes, sum(a.nbytes for a in self.arrays if a.memory != "device" and self.roles[a.name] != "scratch")
        )

    @property
    def reference_kernels(self) -> list[OtherKernel]:
        return [each.reference for each in self.expectations if isinstance(each.reference, OtherKernel)]

    @property
    def reference_variants(self) -> list[Variant]:
        return [variant for other in self.reference_kernels for variant in _variants(other.work)]

    @property
    def variants(self) -> list[Variant]:
        """Its own, then those of any kernel that serves as its reference."""
        return _variants(self.work) + self.reference_variants

    @property
    def calls(self) -> list[Call]:
        """Every Python function that it runs: as its kernel, a reference, a fill or its set-up."""
        parts: list[object] = [self.work, *(each.reference for each in self.expectations)]
        parts += [self.set_up.call, self.set_up.reference] if self.set_up else []
        parts += [other.work for other in self.reference_kernels]
        return [part for part in (*parts, *self._fill_sources) if isinstance(part, Call)]

    @property
    def files(self) -> list[Path]:
        """The Python and .npy files that the suite names for it."""
        arrays = (source for source in self._fill_sources if isinstance(source, Path))
        return list(dict.fromkeys([*(call.function.path for call in self.calls), *arrays]))

    @property
    def _fill_sources(self) -> list[Path | Call | None]:
        arrays = (*self.arrays, *(array for other in self.reference_kernels for array in other.arrays))
        return [array.fill.source for array in arrays]


def _variants(work: Work) -> list[Variant]:
    return [] if isinstance(work, Call) else [launch.variant for launch in work]
