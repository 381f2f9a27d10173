"""A sweep as grids to search: one for each kernel and problem, with `where` as its conditions."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, TypeVar

from bench.errors import SuiteError
from bench.model.expressions import Expression, conjuncts
from bench.model.grid import Choice, Condition, Grid
from bench.model.point import Point
from bench.model.records import Value
from bench.model.text import Text
from bench.model.tunable import Tunable
from bench.suites.yaml.kernel import KernelPlan
from bench.suites.yaml.names import SPECIAL_AXES
from bench.suites.yaml.product import Factor, RangeValues, Row
from bench.suites.yaml.scope import Scope, tidy
from bench.suites.yaml.sweep import Part

ScopeAt = Callable[[Row], Scope]
Made = TypeVar("Made")


def _values(scope: Scope, row: Row) -> dict[str, Value]:
    """A value that has a mistake stands as it was written, as it does in its point."""

    def value(name: str, text: Text) -> Value:
        try:
            return tidy(scope.get(name, text))
        except SuiteError:
            return str(text)

    return {str(name): value(name, text) for name, text in row.items() if name not in SPECIAL_AXES}


@dataclass(frozen=True)
class _Axis(Sequence[tuple[Value, ...]]):
    """A factor's rows, evaluated when they are asked for. `others` has values for the axes that they may mention."""

    factor: Factor
    others: Row
    scope: ScopeAt

    @cached_property
    def _rows(self) -> RangeValues | list[tuple[Text, ...]]:
        return rows if isinstance(rows := self.factor.rows, RangeValues) else list(rows)

    def written(self, index: int) -> Row:
        return dict(zip(self.factor.names, self._rows[index], strict=True))

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: Any) -> Any:
        row = self.written(index)
        return tuple(_values(self.scope(self.others | row), row).values())


def tunables_of(
    part: Part, size_axes: Sequence[str], scope: ScopeAt, point: Callable[[str, Row], Point | None]
) -> Iterator[Tunable]:
    for plan in part.plans:
        own, unlisted = part.own(plan), {axis: plan.name for axis in size_axes if axis in part.defaults(plan)}
        for problem in own.only([*(axis for axis in size_axes if axis in part.depends[plan]), "cache"]).rows():
            product = own.at(problem)
            first = part.product.first | product.first
            axes = [_Axis(factor, first, scope) for factor in product.factors if len(factor.rows) > 1]
            yield Tunable(
                str(plan.name),
                str(problem.get("cache", plan.timing.cache)),
                _values(scope(first), problem | unlisted),
                plan.checked,
                tuple(tuple(str(name) for name in axis.factor.names if name not in SPECIAL_AXES) for axis in axes),
                Grid(axes, list(_conditions(part, plan, axes, partial(_at, scope, first, axes)))),
                partial(_at, partial(point, plan.name), first, axes),
            )


def _at(function: Callable[[Row], Made], first: Row, axes: Sequence[_Axis], choice: Choice) -> Made:
    row = dict(first)
    for axis, index in zip(axes, choice, strict=True):
        row |= axis.written(index)
    return function(row)


def _conditions(
    part: Part, plan: KernelPlan, axes: Sequence[_Axis], scope: Callable[[Choice], Scope]
) -> Iterator[Condition]:
    def holds(clause: Expression, choice: Choice) -> bool:
        try:
            return bool(scope(choice).number(clause))
        except SuiteError:
            return True  # Either an earlier clause rules this choice out, or its point shows the mistake.

    for clause in (each for condition in plan.where for each in conjuncts(condition)):
        named = part.axes_behind(clause.names)
        numbers = tuple(number for number, axis in enumerate(axes) if not {*axis.factor.names}.isdisjoint(named))
        yield Condition(numbers, partial(holds, clause))
