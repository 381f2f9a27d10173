"""A suite's points on one card."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from bench.records import Gpu, SuiteInfo
from bench.suite.expressions import Expression, NotWholeError, expression
from bench.suite.fields import Axis, Range, choose
from bench.suite.load import Suite
from bench.suite.names import SPECIAL_AXES, check_mentioned, check_names, check_used
from bench.suite.plan import Point
from bench.suite.point import KernelPlan
from bench.suite.schema import CACHES
from bench.suite.scope import CARD_NAMES, Scope, tidy
from bench.suite.text import Text

MAX_POINTS = 1_000_000
# Each is run for every variant, on the CPU.
MAX_CHECKS = 10_000

Row = dict[str, Text]


@dataclass(frozen=True)
class Steps:
    """A range's values, made when they are asked for. If they derive from the card they stay expressions."""

    bounds: Range
    start: float
    by: float
    count: int
    symbolic: bool

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[tuple[Text]]:
        start, by = self.bounds.start.text, self.bounds.by.text
        for index in range(self.count):
            if self.symbolic:
                yield (
                    start.like(f"({start})*({by})^{index}" if self.bounds.geometric else f"({start})+{index}*({by})"),
                )
            else:
                value = self.start * self.by**index if self.bounds.geometric else self.start + index * self.by
                yield (start.like(str(tidy(float(f"{value:.12g}") if isinstance(value, float) else value))),)


Product = list[tuple[tuple[Text, ...], Steps | tuple[tuple[Text, ...], ...]]]


def _rows(product: Product) -> Iterator[Row]:
    names = [name for names, _ in product for name in names]
    for values in itertools.product(*(rows for _, rows in product)):
        yield dict(zip(names, itertools.chain.from_iterable(values), strict=True))


class Sweep:
    """Evaluates a suite for a card. `points` is ordered so that each problem's points are together."""

    def __init__(self, suite: Suite, gpu: Gpu | None) -> None:
        self.suite = suite
        self.gpu = gpu
        self._params: dict[str, Expression] = {str(name): value for name, value in suite.spec.params.items()}
        self._plans = {str(name): KernelPlan(suite.spec, name) for name in suite.spec.kernels}
        self._parsed: dict[tuple[str, str], Expression] = {}
        self._origins: dict[str, tuple[Row, Row]] = {}
        self._used: set[str] = set()
        self._ran: set[str] = set()
        axes = [name for product in suite.sweep for axis in product for name in axis.names]
        check_names(suite, self._plans.values(), axes)
        swept = list(dict.fromkeys(name for name in axes if name not in SPECIAL_AXES))
        products = [self._product(product, gpu) for product in suite.sweep]
        if (count := sum(self._count(product) for product in products)) > MAX_POINTS:
            raise suite.file.error(f"the sweep has {count:,} points, and the limit is {MAX_POINTS:,}. Narrow it.")
        check_mentioned(suite, self._plans.values(), swept)
        points = {point.key: point for product in products for point in self._points(product)}
        if not points:
            raise suite.file.error("no point passes `where`, so there is nothing to run.")
        left_out = [plan for name, plan in self._plans.items() if name not in self._ran]
        check_used(suite, left_out, swept, self._used)
        problems = by_problem(points.values())
        self.points = [point for group in problems for point in group]
        shown = tuple(str(name) for name in swept if any(name in point.params for point in self.points))
        self.info = SuiteInfo(
            name=suite.name,
            definition=suite.definition,
            settings=suite.settings,
            axes=shown,
            size_axes=tuple(axis for axis in shown if all(_constant(axis, group) for group in problems)),
            baseline=suite.spec.baseline and str(suite.spec.baseline),
        )

    def checks(self, point: Point, gpu: Gpu) -> list[Point]:
        """The point again at each of its `check` values that apply to it. Those may ask about a card."""
        plan, (row, first) = self._plans[point.kernel], self._origins[point.key]
        found = []
        products = [self._product(product, gpu) for product in plan.check or ()]
        if (count := sum(math.prod(len(rows) for _, rows in product) for product in products)) > MAX_CHECKS:
            raise self.suite.file.error(f"`check` has {count:,} points, and the limit is {MAX_CHECKS:,}. Narrow it.")
        for values in (values for product in products for values in _rows(product)):
            looked_at: set[str] = set()
            try:
                other = self._point(plan, row | values, first | values, looked_at, gpu)
            except NotWholeError:
                continue  # A kernel that takes only round sizes has no point at a ragged one.
            # Setting m says nothing to a kernel that reads `size`, from which m comes: the two would disagree.
            sources = {name for key in values for name in self._definitions(row).get(key, _NOTHING).names}
            if other and looked_at & values.keys() and not (sources - values.keys()) & looked_at:
                found.append(self._same_variant(point, other, row | values, first | values, gpu))
        return found

    def _same_variant(self, point: Point, check: Point, row: Row, first: Row, gpu: Gpu) -> Point:
        """A tile that is chosen to fill the card would shrink with the problem, and the point's own go unchecked."""
        if check.variants == point.variants:
            return check
        chosen = {
            name: definition.text.like(str(point.params[name]))
            for name, definition in self._params.items()
            if name in point.params and name not in row and not definition.names.isdisjoint(CARD_NAMES)
        }
        pinned = self._point(self._plans[point.kernel], row | chosen, first | chosen, set(), gpu)
        return pinned if pinned and pinned.variants == point.variants and pinned.arrays == check.arrays else check

    def _product(self, axes: Iterable[Axis], gpu: Gpu | None) -> Product:
        return [
            (axis.names, self._steps(axis.rows, gpu) if isinstance(axis.rows, Range) else axis.rows) for axis in axes
        ]

    def _steps(self, bounds: Range, gpu: Gpu | None) -> Steps:
        scope = Scope(self._params, gpu)
        start, stop, by = (scope.number(end) for end in (bounds.start, bounds.stop, bounds.by))
        try:
            steps = math.log(stop / start) / math.log(by) if bounds.geometric else (stop - start) / by
            count = math.floor(steps + 1e-9) + 1
        except (ArithmeticError, ValueError):
            count = 0
        if not 0 < count <= MAX_POINTS:
            cause = f"has {count:,} values, and the limit is {MAX_POINTS:,} points" if count > 0 else "never gets there"
            raise bounds.start.text.error(f"the range from {start} to {stop} by {by} {cause}.")
        swept = {name for product in self.suite.sweep for axis in product for name in axis.names}
        if axis := next((name for name in scope.used if name in swept), None):
            raise bounds.start.text.error(f"a range cannot depend on the axis '{axis}'. Use `where` to bound it.")
        return Steps(bounds, start, by, count, bool((bounds.start.names | bounds.by.names) & scope.from_card))

    def _count(self, product: Product) -> int:
        kernels = 1 if any("kernel" in names for names, _ in product) else len(self._plans)
        return kernels * math.prod(len(rows) for _, rows in product)

    def _points(self, product: Product) -> Iterator[Point]:
        first: Row = {
            name: value for names, rows in product for name, value in zip(names, next(iter(rows)), strict=True)
        }
        # For each kernel, the axes that its points have looked at and the values that they found there.
        done: dict[str, dict[tuple[str, ...], set[tuple[str, ...]]]] = {name: {} for name in self._plans}
        for row in _rows(product):
            for name in [choose(row["kernel"], self._plans, "kernel")] if "kernel" in row else self._plans:
                if any(tuple(row[axis] for axis in axes) in seen for axes, seen in done[name].items()):
                    continue
                looked_at = {"cache"}
                point = self._point(self._plans[name], row, first, looked_at, self.gpu)
                axes = tuple(axis for axis in row if axis in looked_at)
                done[name].setdefault(axes, set()).add(tuple(row[axis] for axis in axes))
                self._used |= looked_at
                self._ran.add(name)
                if point:
                    self._origins.setdefault(point.key, (row, first))
                    yield point

    def _definitions(self, row: Mapping[str, Text]) -> dict[str, Expression]:
        definitions = dict(self._params)
        for name, text in row.items():
            if name not in SPECIAL_AXES:
                if (text, text.origin) not in self._parsed:
                    self._parsed[text, text.origin] = expression(text)
                definitions[name] = self._parsed[text, text.origin]
        return definitions

    def _point(self, plan: KernelPlan, row: Row, first: Row, looked_at: set[str], gpu: Gpu | None) -> Point | None:
        """The point, if it passes `where`. Adds the params that decided either to `looked_at`."""
        definitions = self._definitions(row)
        conditions = Scope(definitions, gpu)
        passes = all(conditions.number(condition) for condition in plan.where)
        looked_at.update(conditions.used)
        if not passes:
            return None
        scope = Scope(definitions, gpu)
        cache = choose(row["cache"], CACHES, "cache") if "cache" in row else plan.timing.cache
        point = plan.point(scope, cache, Scope(self._definitions(first), gpu))
        looked_at.update(scope.used)
        return point


_NOTHING = Expression(Text("0"))


def by_problem(points: Iterable[Point]) -> list[list[Point]]:
    problems: dict[object, list[Point]] = {}
    for point in points:
        problems.setdefault(_problem(point), []).append(point)
    return list(problems.values())


def _problem(point: Point) -> object:
    """What the points that share inputs and a reference have in common."""
    inputs = tuple(array for array in point.arrays if point.roles[array.name] not in ("out", "scratch"))
    references = tuple(getattr(expectation.reference, "values", None) for expectation in point.expectations)
    # An output that is judged only as sum(partials) may be sized by the tuning.
    whole = {expectation.output.expression.word for expectation in point.expectations}
    outputs = tuple(array.shape for array in point.arrays if array.name in whole)
    return inputs or point.arrays, outputs, references, point.flops


def _constant(axis: str, points: list[Point]) -> bool:
    return len({point.params.get(axis) for point in points}) == 1
