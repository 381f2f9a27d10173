"""Choices as points in space, placed so that configurations which tend to run alike lie close together."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bench.model.grid import Axis, Grid
from bench.model.records import Value

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]

# A longer axis is known by this many of its rows, and its values are no categories.
MAX_LEVELS = 32
# Two categories are this times √2 apart, where the ends of an order are 1 apart.
CATEGORY = 0.4


class Features:
    """Each name gives up to three traits: which value it has, how large that is, and whether it is a power of two.

    A trait takes one or more coordinates. `traits` has the number of each coordinate's trait.
    """

    def __init__(self, grid: Grid) -> None:
        self._axes = grid.axes
        self._levels = [_levels(axis) for axis in grid.axes]
        blocks = [block for names in self._levels for levels in names for block in _traits(levels, levels)]
        self.traits = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])

    def of(self, choices: Indices) -> Floats:
        """A row of coordinates for each row of `choices`."""
        blocks = []
        for axis, names, column in zip(self._axes, self._levels, choices.T, strict=True):
            indices, inverse = np.unique(column, return_inverse=True)
            rows = [axis[index] for index in indices.tolist()]
            for values, levels in zip(zip(*rows, strict=True), names, strict=True):
                blocks += [block[inverse] for block in _traits(values, levels)]
        return np.hstack(blocks)


def _levels(axis: Axis) -> list[list[Value]]:
    """The distinct values of each of an axis's names, in evenly spread rows."""
    indices = np.linspace(0, len(axis) - 1, min(len(axis), MAX_LEVELS + 1)).round().astype(int)
    return [list(dict.fromkeys(values)) for values in zip(*(axis[index] for index in indices.tolist()), strict=True)]


def _traits(values: Sequence[Value], levels: Sequence[Value]) -> list[Floats]:
    numbers, known = _numbers(values), _numbers(levels)
    ordered = np.unique(known[np.isfinite(known)])
    blocks = []
    if len(levels) <= MAX_LEVELS or len(ordered) < 3:
        blocks.append(np.array([[value == level for level in levels] for value in values]) * CATEGORY)
    if len(ordered) >= 3:
        blocks.append(np.interp(np.nan_to_num(numbers), ordered, np.linspace(0, 1, len(ordered)))[:, None])
        if 0 < _is_power_of_two(ordered).sum() < len(ordered):
            blocks.append(_is_power_of_two(numbers)[:, None])
    return blocks


def _numbers(values: Sequence[Value]) -> Floats:
    return np.array([math.nan if isinstance(value, str) else value for value in values], dtype=float)


def _is_power_of_two(numbers: Floats) -> Floats:
    return np.asarray(np.frexp(numbers)[0] == 0.5, dtype=float)
