"""What the engine is asked to do with a point, and what it answers. Importing this loads no array library."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from bench.compiler.binary import Binaries
from bench.compiler.sources import Stamp
from bench.model.point import Point
from bench.model.records import Geometry, Measurement, Timeline, Value
from bench.model.status import Status

# plan: only see how the point would be launched. run: verify it, and time it if the device can.
# trace: the same with binaries that stamp their blocks, and read the stamps.
# debug: launch it once, and verify that launch. sanitize: launch it once on arrays with no room around them.
Mode = Literal["plan", "run", "trace", "debug", "sanitize"]


@dataclass(frozen=True)
class Task:
    suite: str
    point: Point
    binaries: Binaries
    mode: Mode


@dataclass(frozen=True)
class Outcome:
    """`unit` is the compute unit that the point was judged by."""

    status: Status
    reason: str | None = None
    verified: bool = False
    launches: tuple[Geometry, ...] = ()
    checked_at: tuple[dict[str, Value], ...] = ()
    measurement: Measurement | None = None
    timeline: Timeline | None = None
    unit: str | None = None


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
