"""One mapping of a sweep: the product of its axes, walked without ever being listed."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from bench.model.expressions import expression
from bench.model.text import Text
from bench.suites.yaml.fields import Axis, Range
from bench.suites.yaml.names import SPECIAL_AXES
from bench.suites.yaml.scope import Scope, tidy

MAX_POINTS = 1_000_000
# A longer range is not searched for another product's values. Its points only come later for that.
MAX_SEARCHED = 10_000

# A value for each of some axes, as it was written.
Row = dict[str, Text]


@dataclass(frozen=True)
class RangeValues:
    """A range's values, made when they are asked for. If they derive from the card they stay expressions."""

    bounds: Range
    start: float
    by: float
    count: int
    symbolic: bool

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[tuple[Text]]:
        return map(self.__getitem__, range(self.count))

    def __getitem__(self, index: int) -> tuple[Text]:
        return (self.bounds.start.text.like(self._written(range(self.count)[index])),)

    def __contains__(self, row: object) -> bool:
        return row in self._searched

    @cached_property
    def _searched(self) -> set[tuple[Text]]:
        return set(self) if self.count <= MAX_SEARCHED else set()

    def _written(self, index: int) -> str:
        if self.symbolic:
            start, by = self.bounds.start.text, self.bounds.by.text
            return f"({start})*({by})^{index}" if self.bounds.geometric else f"({start})+{index}*({by})"
        value = self.start * self.by**index if self.bounds.geometric else self.start + index * self.by
        return str(tidy(float(f"{value:.12g}") if isinstance(value, float) else value))


def _range_values(bounds: Range, scope: Scope, swept: Collection[str]) -> RangeValues:
    start, stop, by = (scope.number(end) for end in (bounds.start, bounds.stop, bounds.by))
    try:
        steps = math.log(stop / start) / math.log(by) if bounds.geometric else (stop - start) / by
        count = math.floor(steps + 1e-9) + 1
    except (ArithmeticError, ValueError):
        count = 0
    if not 0 < count <= MAX_POINTS:
        cause = f"has {count:,} values, and the limit is {MAX_POINTS:,} points" if count > 0 else "never gets there"
        raise bounds.start.text.error(f"the range from {start} to {stop} by {by} {cause}.")
    if axis := next((name for name in scope.used if name in swept), None):
        raise bounds.start.text.error(f"a range cannot depend on the axis '{axis}'. Use `where` to bound it.")
    return RangeValues(bounds, start, by, count, bool((bounds.start.names | bounds.by.names) & scope.from_card))


@dataclass(frozen=True)
class Factor:
    """Names that step together, and their rows of values."""

    names: tuple[Text, ...]
    rows: RangeValues | Collection[tuple[Text, ...]]

    def only(self, names: Collection[str]) -> "Factor":
        """Some of its columns, with each row once."""
        kept = [column for column, name in enumerate(self.names) if name in names]
        if len(kept) == len(self.names):
            return self
        rows = dict.fromkeys(tuple(row[column] for column in kept) for row in self.rows) if kept else [()]
        return Factor(tuple(self.names[column] for column in kept), rows)

    def at(self, values: Row) -> "Factor":
        """The rows that agree with `values`."""
        if not (columns := tuple(column for column, name in enumerate(self.names) if name in values)):
            return self
        wanted = tuple(values[self.names[column]] for column in columns)
        if len(columns) == len(self.names):
            return Factor(self.names, [wanted])
        if columns not in self._indexed:
            index = self._indexed[columns] = defaultdict(list)
            for row in self.rows:
                index[tuple(row[column] for column in columns)].append(row)
        return Factor(self.names, self._indexed[columns][wanted])

    @cached_property
    def _indexed(self) -> dict[tuple[int, ...], dict[tuple[Text, ...], list[tuple[Text, ...]]]]:
        """For some columns, the rows by their values there."""
        return {}


@dataclass(frozen=True)
class Product:
    factors: tuple[Factor, ...]

    @classmethod
    def of(cls, axes: Iterable[Axis], params: Callable[[], Scope], swept: Collection[str]) -> "Product":
        """`params` gives a scope for the ends of ranges, which may not depend on any of `swept`."""

        def rows(axis: Axis) -> RangeValues | Collection[tuple[Text, ...]]:
            if isinstance(axis.rows, Range):
                return _range_values(axis.rows, params(), swept)
            return dict.fromkeys(axis.rows)

        return cls(tuple(Factor(axis.names, rows(axis)) for axis in axes))

    @cached_property
    def names(self) -> list[Text]:
        return [name for factor in self.factors for name in factor.names]

    @cached_property
    def first(self) -> Row:
        return next(self.rows())

    @property
    def count(self) -> int:
        return math.prod(len(factor.rows) for factor in self.factors)

    def rows(self) -> Iterator[Row]:
        """The last axis runs fastest. Not itertools.product, which lists every axis before its first row."""
        return _rows(self.factors, {})

    def only(self, names: Collection[str]) -> "Product":
        return Product(tuple(factor.only(names) for factor in self.factors))

    def at(self, values: Row) -> "Product":
        return Product(tuple(factor.at(values) for factor in self.factors))

    def has(self, values: Mapping[str, str]) -> bool:
        """Whether `values` is one of its rows."""
        return values.keys() == {*self.names} and all(
            tuple(values[name] for name in factor.names) in factor.rows for factor in self.factors
        )


def _rows(factors: Sequence[Factor], outer: Row) -> Iterator[Row]:
    if not factors:
        yield outer
        return
    for values in factors[0].rows:
        yield from _rows(factors[1:], outer | dict(zip(factors[0].names, values, strict=True)))


def mentioned_by_axes(axes: Iterable[Axis]) -> dict[str, frozenset[str]]:
    """For each axis, the names that its values use. This also refuses a value that is no expression."""
    found: dict[str, frozenset[str]] = {}
    for axis in axes:
        for column, name in enumerate(axis.names):
            if name in SPECIAL_AXES:
                continue
            if isinstance(axis.rows, Range):
                values = [axis.rows.start, axis.rows.by]
            else:
                values = [expression(text) for text in dict.fromkeys(row[column] for row in axis.rows)]
            found[name] = frozenset(used for value in values for used in value.names)
    return found
