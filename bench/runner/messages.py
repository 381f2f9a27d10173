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
