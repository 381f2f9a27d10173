"""Points as they are handed to the engine: everything is evaluated but what depends on the compiled kernel."""

import hashlib
import math
from dataclasses import dataclass, field, replace
from pathlib import Path

from bench.records import Value
from bench.suite.dtypes import Dtype
from bench.suite.expressions import Expression
from bench.suite.text import Text

Values = tuple[tuple[str, Value], ...]


@dataclass(frozen=True)
class TensorMap:
    """A CUtensorMap. Extents run outermost first, as an array's do; no `shape` means the array's own."""

    array: str
    box: tuple[int, ...]
    shape: tuple[int, ...] | None
    swizzle_bytes: int
    promotion_bytes: int


# An array's name, a number, a tensor map, or None for a null pointer; and fields by their paths.
Argument = str | int | float | TensorMap | None
Struct = tuple[tuple[str, Argument], ...]


@dataclass(frozen=True)
class Function:
    """A user's Python function. `required` lists the parameters that have no default; `framework` names its arrays."""

    text: Text = field(compare=False)
    path: Path
    name: str
    parameters: tuple[str, ...]
    required: tuple[str, ...]
    framework: str


@dataclass(frozen=True)
class Call:
    """A function with the arrays and the params that it names."""

    function: Function
    arrays: tuple[str, ...]
    values: Values


@dataclass(frozen=True)
class Variant:
    """One compiled binary. With `host`, `entry` is a host function that launches kernels.

    The compiler is asked about the `symbols` to fill, and about the struct `fields` to set: (argument index, path).
    Steps that are built from one file in one way share a binary, and so its variables: `program` lists them all.
    `suite_folder` holds the file that gave the `options`.
    """

    source: Path
    entry: str
    defines: tuple[tuple[str, str], ...] = ()
    include: tuple[Path, ...] = ()
    options: tuple[str, ...] = ()
    compiler: str = "auto"
    arch: str | None = None
    host: bool = False
    symbols: tuple[str, ...] = ()
    fields: tuple[tuple[int, str], ...] = ()
    program: tuple["Variant", ...] = ()
    suite_folder: Path | None = None

    @property
    def members(self) -> tuple["Variant", ...]:
        """Every entry in this variant's binary."""
        return self.program or (self,)

    @property
    def index(self) -> int:
        """Its place among `members`."""
        return self.members.index(replace(self, program=()))


@dataclass(frozen=True)
class Launch:
    """`symbols` names an array for each of the variant's. No `block` means the driver's choice."""

    variant: Variant
    args: tuple[Argument | Struct, ...]
    symbols: tuple[str, ...]
    block: tuple[int, ...] | None
    threads: tuple[int, ...] | None
    grid: tuple[Expression, ...]
    grid_values: Values
    shared_bytes: int
    cluster: tuple[int, ...] | None
    cooperative: bool


Work = tuple[Launch, ...] | Call


@dataclass(frozen=True)
class Fill:
    kind: str
    values: tuple[int | float, ...] = ()
    source: Path | Call | None = None


@dataclass(frozen=True)
class Array:
    name: Text
    shape: tuple[int, ...]
    dtype: Dtype
    fill: Fill
    memory: str

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.size


@dataclass(frozen=True)
class Formula:
    """An array expression with the params that it names."""

    expression: Expression
    values: Values


@dataclass(frozen=True)
class OtherKernel:
    name: str
    work: Work
    arrays: tuple[Array, ...]


@dataclass(frozen=True)
class Expectation:
    """`output` is an array's name or an expression over arrays, such as sum(partials)."""

    output: Formula
    reference: Formula | Call | OtherKernel
    inputs: tuple[Array, ...]


@dataclass(frozen=True)
class Tolerance:
    """Unless it is `stated`, the default one applies.

    An error may be `atol`, plus `rtol` of the true value, plus `of_data` of it or of its array's typical value.
    """

    stated: bool = False
    rtol: float = 0
    atol: float = 0
    of_data: float = 0
    exact: bool = False
    equal_nan: bool = False


@dataclass(frozen=True)
class Timing:
    cache: str
    launch: str
    timeout: float
    precision: float
    sustain: float
    warmup: int | None
    repeats: int | None


def point_id(key: str) -> str:
    """Short enough for a command line and an NVTX range."""
    return hashlib.sha256(key.encode()).hexdigest()[:10]


@dataclass(frozen=True)
class Point:
    """`roles` gives None for an array that may be input or output: nothing in the suite says which."""

    kernel: str
    params: dict[str, Value]
    key: str
    arrays: tuple[Array, ...]
    roles: dict[str, str | None]
    work: Work
    expectations: tuple[Expectation, ...]
    tolerance: Tolerance
    unit: str | None
    flops: int | None
    bytes: int
    timing: Timing

    @property
    def id(self) -> str:
        return point_id(self.key)

    @property
    def footprint_bytes(self) -> int:
        return sum(array.nbytes for array in self.arrays)

    @property
    def judged(self) -> set[str]:
        """The names in the keys of `expect`."""
        return {name for each in self.expectations for name in each.output.expression.names}

    @property
    def host_bytes(self) -> int:
        """How many of the bytes that it moves cross the link to the host."""
        return min(
            self.bytes, sum(a.nbytes for a in self.arrays if a.memory != "device" and self.roles[a.name] != "scratch")
        )

    @property
    def works(self) -> list[Work]:
        """Its own work, then that of any kernel that serves as its reference."""
        references = (expectation.reference for expectation in self.expectations)
        return [self.work, *(other.work for other in references if isinstance(other, OtherKernel))]

    @property
    def variants(self) -> list[Variant]:
        return [launch.variant for work in self.works if isinstance(work, tuple) for launch in work]
