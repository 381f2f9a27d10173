"""What a point runs: CUDA launches, or a call of a Python function."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from bench.model.expressions import Expression
from bench.model.records import Value
from bench.model.text import Text

# The name that `grid` may use for the blocks that the whole card holds at once.
RESIDENT_BLOCKS = "resident_blocks"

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
    def pathless(self) -> "Variant":
        """What is the same wherever its files lie."""
        return replace(self, source=Path(), include=(), program=(), suite_folder=None)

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
