"""A YAML suite as a space. What each kernel depends on is read from its expressions, so no point is made early."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import islice

from bench.errors import SuiteError
from bench.model.expressions import Expression, NotWholeError, expression
from bench.model.point import CACHES, Cache, Point
from bench.model.records import Gpu, Result, SuiteInfo
from bench.model.text import Text
from bench.model.tunable import Tunable
from bench.suites.yaml.fields import choose
from bench.suites.yaml.kernel import KernelPlan
from bench.suites.yaml.load import Suite, swept_as
from bench.suites.yaml.names import SPECIAL_AXES
from bench.suites.yaml.product import MAX_POINTS, Row
from bench.suites.yaml.scope import CARD_NAMES, Scope
from bench.suites.yaml.sweep import Sweep
from bench.suites.yaml.tunables import tunables_of

# Each is run for every variant, on the CPU.
MAX_CHECKS = 10_000
# How many rows are tried for a kernel's first point before the run starts.
SEARCHED_ROWS = 2000
# How many sizes are tried for a point that is too large to emulate, and has no `check`.
OTHER_SIZES = 256
KEPT_POINTS = 1024

Values = tuple[tuple[str, Text], ...]


class YamlSpace:
    """Refuses a suite in which a kernel's first point has a mistake. `card` is called only if the suite asks.

    A sweep that will be `searched` may be of any size.
    """

    def __init__(self, suite: Suite, card: Callable[[], Gpu], searched: bool = False) -> None:
        self._suite = suite
        self._card = card
        self._params: dict[str, Expression] = {str(name): value for name, value in suite.spec.params.items()}
        self._plans = {str(name): suite.plan(suite.spec, name) for name in suite.spec.kernels}
        self._sweep = Sweep(suite, self._plans, lambda: self._scope({}))
        self._parse = lru_cache(KEPT_POINTS)(lambda text, _origin: expression(text))
        self._made = lru_cache(KEPT_POINTS)(self._make)
        self.folder = suite.file.folder
        self.info = SuiteInfo(
            name=suite.name,
            definition=suite.definition,
            settings=suite.settings,
            axes=self._sweep.axes,
            size_axes=self._sweep.size_axes,
            baseline=suite.spec.baseline and str(suite.spec.baseline),
        )
        if not searched and (count := self.most_points()) > MAX_POINTS:
            raise suite.file.error(
                f"the sweep has {count:,} points, and the limit is {MAX_POINTS:,}. Narrow it, or use `bench tune`."
            )
        for plan in self._plans.values():
            rows = islice(self._sweep.rows_for(plan), SEARCHED_ROWS)
            next((point for row in rows if (point := self._point(plan, row))), None)
        if not searched and not next(self.points(), None):
            raise suite.file.error("no point passes `where`, so there is nothing to run.")

    def most_points(self) -> int:
        return self._sweep.most_points()

    def points(self) -> Iterator[Point]:
        made: set[object] = set()
        for plan, row, deciding in self._sweep.rows():
            if deciding not in made and (point := self.point(plan.name, row)):
                # Two spellings of a value make one point.
                if point.key not in made:
                    yield point
                made |= {deciding, point.key}

    def point(self, kernel: str, values: Mapping[str, str]) -> Point | None:
        plan, row = self._plans[kernel], self._row(values)
        try:
            return self._point(plan, row)
        except SuiteError as error:
            return replace(plan.invalid_point(self._scope(row), _cache(plan, row), str(error)), axis_values=row)

    def tunables(self) -> Iterator[Tunable]:
        for part in self._sweep.parts:
            yield from tunables_of(part, self.info.size_axes, self._scope, self.point)

    def point_of(self, result: Result, axes: Collection[str]) -> Point | None:
        if result.kernel not in self._plans:
            return None
        values = {axis: text for axis, text in result.written.items() if axis in axes}
        first = next(self._sweep.rows_for(self._plans[result.kernel]), {})
        with suppress(SuiteError):
            point = self.point(result.kernel, first | values | {"cache": result.cache})
            return point if point and point.key == result.key else None
        return None

    def checks(self, point: Point) -> list[Point]:
        plan, row = self._plans[point.kernel], self._row(point.axis_values)
        products = [self._sweep.product(axes) for axes in plan.check or ()]
        if (count := sum(product.count for product in products)) > MAX_CHECKS:
            raise self._suite.file.error(f"`check` has {count:,} points, and the limit is {MAX_CHECKS:,}. Narrow it.")
        found = (self._check(plan, point, row, values) for product in products for values in product.rows())
        return [check for check in found if check]

    def other_sizes(self, point: Point) -> Iterator[Point]:
        for row in islice(self._sweep.resized(self._row(point.axis_values)), OTHER_SIZES):
            if (other := self.point(point.kernel, row)) and not other.fault:
                yield other

    def swept_as(self, earlier: SuiteInfo) -> "YamlSpace":
        return YamlSpace(swept_as(self._suite, earlier), self._card)

    def _check(self, plan: KernelPlan, point: Point, row: Row, values: Row) -> Point | None:
        """None where the values do not apply to this kernel."""
        reference = self._sweep.reference_row(row) | values
        with suppress(NotWholeError):  # A kernel that takes only round sizes has no point at a ragged one.
            check = self._point(plan, row | values, reference)
            used = {*check.params, *self._conditions(plan, row | values)[1]} if check else set()
            # Setting m says nothing to a kernel that reads `size`, from which m comes: the two would disagree.
            definitions = self._definitions(row)
            sources = {name for key in values.keys() & definitions.keys() for name in definitions[key].names}
            if check and used & values.keys() and not (sources - values.keys()) & used:
                return self._with_own_variant(plan, point, check, reference)
        return None

    def _with_own_variant(self, plan: KernelPlan, point: Point, check: Point, reference: Row) -> Point:
        """A tile that is chosen to fill the card would shrink with the problem, and the point's own go unchecked."""
        if check.variants == point.variants:
            return check
        row = self._row(check.axis_values)
        chosen = {
            name: definition.text.like(str(point.params[name]))
            for name, definition in self._params.items()
            if name in point.params and name not in row and not definition.names.isdisjoint(CARD_NAMES)
        }
        pinned = self._point(plan, row | chosen, reference | chosen)
        return pinned if pinned and pinned.variants == point.variants and pinned.arrays == check.arrays else check

    def _point(self, plan: KernelPlan, row: Row, reference: Row | None = None) -> Point | None:
        """`reference` gives values to the axes that only a reference kernel depends on."""
        if not self._conditions(plan, row)[0]:
            return None
        reference = (reference or self._sweep.reference_row(row)) if plan.has_reference_kernel else {}
        return self._made(plan, tuple(row.items()), tuple(reference.items()))

    def _make(self, plan: KernelPlan, values: Values, reference: Values) -> Point:
        row = dict(values)
        return replace(plan.point(self._scope(row), _cache(plan, row), self._scope(dict(reference))), axis_values=row)

    def _conditions(self, plan: KernelPlan, row: Row) -> tuple[bool, Iterable[str]]:
        """Whether a row passes `where`, and the params that decided that."""
        if not plan.where:
            return True, ()
        scope = self._scope(row)
        return all(scope.number(condition) for condition in plan.where), scope.used

    def _row(self, values: Mapping[str, str]) -> Row:
        file = self._suite.file
        return {name: value if isinstance(value, Text) else file.like(value) for name, value in values.items()}

    def _scope(self, row: Row) -> Scope:
        return Scope(self._definitions(row), self._card)

    def _definitions(self, row: Row) -> dict[str, Expression]:
        swept = {name: self._parse(text, text.origin) for name, text in row.items() if name not in SPECIAL_AXES}
        return self._params | swept


def _cache(plan: KernelPlan, row: Row) -> Cache:
    return choose(row["cache"], CACHES, "cache") if "cache" in row else plan.timing.cache
