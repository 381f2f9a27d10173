"""A space: all the points that a suite can give. Each front end makes one, and the runner knows nothing else of it."""

import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Protocol

from bench.model.point import Point
from bench.model.records import Result, SuiteInfo
from bench.model.tunable import Tunable


class Space(Protocol):
    """`info` names the axes, and those of them that size the problem. `folder` is the suite's."""

    info: SuiteInfo
    folder: Path

    def most_points(self) -> int:
        """How many points the sweep has at most, found without making them."""

    def points(self) -> Iterator[Point]:
        """The sweep's points, made as they are asked for, with each problem's together."""

    def point(self, kernel: str, values: Mapping[str, str]) -> Point | None:
        """The point at any values of the axes, whether or not the sweep lists them. None if `where` rules it out."""

    def tunables(self) -> Iterator[Tunable]:
        """The sweep as grids to search. A kernel has several on one problem if several parts of the sweep list it."""

    def point_of(self, result: Result, axes: Collection[str]) -> Point | None:
        """The point that a stored result is of, if the suite still gives it at its values of these axes."""

    def checks(self, point: Point) -> list[Point]:
        """The point again at each of the small sizes that its suite gives for the emulator."""

    def other_sizes(self, point: Point) -> Iterator[Point]:
        """The point again at each of the sweep's sizes."""

    def swept_as(self, earlier: SuiteInfo) -> "Space":
        """Today's suite with an earlier run's sweep and settings. Raises SuiteError if they no longer fit it."""


def size_of(space: Space, point: Point) -> tuple[object, ...]:
    """A point's values of the size axes."""
    return tuple(point.params.get(axis) for axis in space.info.size_axes)


def by_problem(space: Space, points: Iterable[Point]) -> Iterator[Iterator[Point]]:
    """Runs of neighbouring points that have the same inputs, at the same values of the size axes."""

    def inputs(point: Point) -> object:
        names = [name for name, role in point.problem.roles.items() if role not in ("out", "scratch")]
        return names, size_of(space, point)

    return (group for _, group in itertools.groupby(points, inputs))
