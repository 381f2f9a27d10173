"""What a search chooses from: axes of values, and the conditions that rule out some of their combinations."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bench.model.records import Value

# An index into each axis.
Choice = tuple[int, ...]
# A row has several values where several names step together. An axis may be lazy, and a million rows long.
Axis = Sequence[tuple[Value, ...]]


@dataclass(frozen=True)
class Condition:
    """One clause that a choice must meet. `holds` takes a whole choice, but looks only at `axes`."""

    axes: tuple[int, ...]
    holds: Callable[[Choice], bool]


@dataclass(frozen=True)
class Grid:
    """Every combination of one row from each axis that meets all the conditions. It may be too large to list."""

    axes: Sequence[Axis]
    conditions: Sequence[Condition] = ()

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(len(axis) for axis in self.axes)
