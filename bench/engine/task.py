"""What the engine is asked to do with a point, and what it answers. Importing this loads no array library."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from bench.compiler.binary import Binaries
from bench.compiler.sources import Stamp
from bench.model.point import Point
from bench.model.records import Geometry, Measurement, Timeline, Value
from bench.model.status import Status
from bench.model.work import Values

# plan: only see how the point would be launched. run: verify it, and time it if the device can.
# verify: only the first of those. trace: as run, with binaries that stamp their blocks, and read the stamps.
# debug: launch it once, and verify that launch. sanitize: launch it once on arrays with no room around them.
Mode = Literal["plan", "run", "verify", "trace", "debug", "sanitize"]
# In the reason of a failure that may be a later point's.
LOOKING_AHEAD = "while the points after it were being compiled"
# What measuring energy may add to a timeout, beside a few more launches.
ENERGY_S = 10


@dataclass(frozen=True)
class Checkout:
    """A commit's files in `folder`, from the repository whose working tree is `tree`. `lacking` names submodules."""

    commit: str
    tree: Path
    folder: Path
    lacking: tuple[str, ...] = ()

    def counterpart(self, path: Path) -> Path:
        """What stands here for a path in the working tree. Any other path stands for itself."""
        inside = path.is_relative_to(self.tree) and not path.is_relative_to(self.folder)
        return self.folder / path.relative_to(self.tree) if inside else path

    @property
    def lacking_note(self) -> str:
        if not self.lacking:
            return ""
        return (
            f"This clone lacks that revision of the submodule {', '.join(self.lacking)}: "
            "run `git submodule update --init --recursive`, and fetch its history."
        )


@dataclass(frozen=True)
class Task:
    """With a `base`, the two are timed in turns until a change of `floor` is clear. Either may be from a checkout.

    `upcoming` has the params of later points that call the same function on the same inputs. A point that is clearly
    slower than `cutoff_us` gets only a brief look.
    """

    suite: str
    point: Point
    binaries: Binaries
    mode: Mode
    checkouts: tuple[Checkout, ...] = ()
    base: Point | None = None
    floor: float = 0
    upcoming: tuple[Values, ...] = ()
    cutoff_us: float | None = None
    energy: bool = False


@dataclass(frozen=True)
class Question:
    """What a Python suite's file holds. `variable` chooses among its suites."""

    path: Path
    variable: str | None
    checkouts: tuple[Checkout, ...] = ()


@dataclass(frozen=True)
class Counts:
    """What is known of a Python suite's point only once its inputs have been made. The fields are a Result's."""

    flops: int | None
    bytes: int
    footprint_bytes: int
    unit: str | None
    counted: tuple[str, ...]
    inputs_hash: str


@dataclass(frozen=True)
class Outcome:
    """`unit` is the compute unit that the point was judged by.

    A task with a base gives that one's outcome too, and the `rounds` of their turns. A failure has a `base` only if it
    is the base's.
    """

    status: Status
    reason: str | None = None
    verified: bool = False
    launches: tuple[Geometry, ...] = ()
    checked_at: tuple[dict[str, Value], ...] = ()
    measurement: Measurement | None = None
    timeline: Timeline | None = None
    unit: str | None = None
    base: "Outcome | None" = None
    rounds: int = 0
    counts: Counts | None = None


@dataclass(frozen=True)
class FileRead:
    """A file that a user's Python code is about to read. With no `digest` it writes the file, which is then no input.

    `owner` is the Python file on whose behalf it is read, or None if it serves them all.
    With `package`, the file stands for that installed package, and the digest covers all of it.
    """

    path: Path
    stamp: Stamp
    digest: str | None
    owner: Path | None = None
    package: str | None = None
