"""What the supervisor and the worker say to each other, beside Conditions, Outcome and BenchError."""

from dataclasses import dataclass

from bench.engine.jobs import Binaries
from bench.engine.points import Mode
from bench.suite.plan import Point


@dataclass(frozen=True)
class Task:
    suite: str
    point: Point
    binaries: Binaries
    mode: Mode


@dataclass(frozen=True)
class Running:
    """The user's kernel has started, or has stopped. `note` says on which inputs."""

    now: bool
    note: str = ""
