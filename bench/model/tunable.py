"""What a search is given: one kernel on one problem, and the grid of its configurations."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

from bench.model.grid import Choice, Grid
from bench.model.point import Point
from bench.model.records import Value


@dataclass(frozen=True)
class Tunable:
    """`sizes` has the problem's values of the size axes, and `names` the params that each axis of the grid sets.

    `checked` says whether there is anything to verify its points against.
    """

    kernel: str
    cache: str
    sizes: dict[str, Value]
    checked: bool
    names: tuple[tuple[str, ...], ...]
    grid: Grid
    point: Callable[[Choice], Point | None]

    def choice_of(self, params: Mapping[str, Value]) -> Choice | None:
        """Where the grid has these values, if it does."""
        found = [
            indices.get(tuple(params.get(name) for name in names))
            for names, indices in zip(self.names, self._indices, strict=True)
        ]
        return None if None in found else tuple(index or 0 for index in found)

    @cached_property
    def _indices(self) -> list[dict[object, int]]:
        return [{row: index for index, row in enumerate(axis)} for axis in self.grid.axes]
