"""A suite's sweep: which axes each kernel depends on, which of them size the problem, and the order of its rows."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from bench.errors import suggest
from bench.model.dtypes import BY_NAME
from bench.model.point import CACHES
from bench.suites.yaml.fields import Axis, choose
from bench.suites.yaml.kernel import KernelPlan
from bench.suites.yaml.load import Suite
from bench.suites.yaml.names import SPECIAL_AXES, check_names, reachable
from bench.suites.yaml.product import Product, Row, mentioned_by_axes
from bench.suites.yaml.scope import Scope


class Part:
    """One product of the sweep, with its kernels.

    For each kernel, `depends` gives the axes that its points depend on, `sizing` those that its problems depend on, and
    `filtered` those that its `where` looks at.
    """

    def __init__(self, product: Product, plans: Mapping[str, KernelPlan], uses: Mapping[str, frozenset[str]]) -> None:
        self.product = product
        self._uses = uses
        for row in product.only(["cache"]).rows() if "cache" in product.names else ():
            choose(row["cache"], CACHES, "cache")
        listed = (choose(row["kernel"], plans, "kernel") for row in product.only(["kernel"]).rows())
        self.plans = [plans[name] for name in listed] if "kernel" in product.names else list(plans.values())
        self.depends = {plan: self.axes_behind([*plan.names, "cache"]) for plan in self.plans}
        self.filtered = {plan: self.axes_behind(plan.where_names) for plan in self.plans}
        self.sizing = {plan: self.axes_behind(plan.problem_names) for plan in self.plans}
        self.sizes = product.only({name for names in self.sizing.values() for name in names})

    def axes_behind(self, names: Iterable[str]) -> list[str]:
        """Those that the values of these names depend on."""
        reached = reachable(names, self._uses)
        return [name for name in self.product.names if name in reached]

    def defaults(self, plan: KernelPlan) -> set[str]:
        """The names that a kernel depends on, and that this part leaves to `params`."""
        return reachable(plan.names, self._uses) - {*self.product.names}

    def own(self, plan: KernelPlan) -> Product:
        """The rows that can make a difference to a kernel."""
        named = self.product.at({"kernel": plan.name})
        return named.only([*self.depends[plan], *self.filtered[plan], "kernel"])

    def uses(self, axis: str) -> bool:
        return any(axis in names for names in self.depends.values())

    def tunes(self, axis: str) -> bool:
        """Whether a kernel takes several values of an axis on one problem."""
        factor = next((factor for factor in self.product.factors if axis in factor.names), None)
        return factor is not None and any(
            len(factor.only([axis, *self.sizing[plan]]).rows) > len(factor.only(self.sizing[plan]).rows)
            for plan in self.plans
            if axis in self.depends[plan]
        )


class Sweep:
    """Refuses an axis that no kernel depends on, which is taken for a typo."""

    def __init__(self, suite: Suite, plans: Mapping[str, KernelPlan], params: Callable[[], Scope]) -> None:
        self._params = params
        self._swept = list(dict.fromkeys(name for axes in suite.sweep for axis in axes for name in axis.names))
        check_names(suite.spec, self._swept)
        defaults = {str(name): value.names for name, value in suite.spec.params.items()}
        uses = [defaults | mentioned_by_axes(axes) for axes in suite.sweep]
        # A kernel that the sweep leaves out counts too, so that --set kernel=... needs no other change.
        roots = {name for plan in plans.values() for name in plan.names | plan.where_names}
        used = {name for each in uses for name in reachable(roots, each)}
        if typo := next((axis for axis in self._swept if axis not in (*used, *SPECIAL_AXES)), None):
            raise typo.error(
                f"nothing uses the axis '{typo}'. {suggest(typo, sorted(used - {*suite.spec.arrays, *BY_NAME}))}"
            )
        self.parts = [Part(self.product(axes), plans, each) for axes, each in zip(suite.sweep, uses, strict=True)]
        named = (str(name) for name in self._swept if name not in SPECIAL_AXES)
        self.axes = tuple(axis for axis in named if any(part.uses(axis) for part in self.parts))
        self.size_axes = tuple(axis for axis in self.axes if self._is_size(axis))

    def product(self, axes: Iterable[Axis]) -> Product:
        return Product.of(axes, self._params, self._swept)

    def _is_size(self, axis: str) -> bool:
        """An axis that sizes a problem, or steps together with one that does, and that no kernel is tuned by."""
        factors = ((part, factor) for part in self.parts for factor in part.product.factors if axis in factor.names)
        sized = all(not {*factor.names}.isdisjoint(part.sizes.names) for part, factor in factors if part.uses(axis))
        return sized and not any(part.tunes(axis) for part in self.parts)

    def most_points(self) -> int:
        return sum(part.own(plan).only(part.depends[plan]).count for part in self.parts for plan in part.plans)

    def rows_for(self, plan: KernelPlan) -> Iterator[Row]:
        """One kernel's rows, whatever their problem."""
        for part in (part for part in self.parts if plan in part.plans):
            yield from (part.product.first | row for row in part.own(plan).rows())

    def rows(self) -> Iterator[tuple[KernelPlan, Row, object]]:
        """Each kernel and row, a problem at a time, with the values that decide its point. Those may repeat."""
        for index, leader in enumerate(self.parts):
            for sizes in leader.sizes.rows():
                parts = [leader, *(part for part in self.parts[index + 1 :] if part.sizes.has(sizes))]
                for arrays in dict.fromkeys(plan.problem_arrays for part in parts for plan in part.plans):
                    for part in parts:
                        yield from _rows_at(part, sizes, [plan for plan in part.plans if plan.problem_arrays == arrays])

    def resized(self, row: Row) -> Iterator[Row]:
        own = self._part_of(row).sizes.names
        tuning = {name: value for name, value in row.items() if name not in own}
        return (tuning | sizes for part in self.parts for sizes in part.sizes.rows())

    def reference_row(self, row: Row) -> Row:
        """A kernel that serves as a reference runs at the first value of each of its own axes."""
        return self._part_of(row).product.first

    def _part_of(self, row: Row) -> Part:
        """The part that lists a row, or else the one with the most alike axes."""
        return min(self.parts, key=lambda part: (not part.product.has(row), len(row.keys() ^ {*part.product.names})))


def _rows_at(part: Part, sizes: Row, plans: Sequence[KernelPlan]) -> Iterator[tuple[KernelPlan, Row, object]]:
    needed = {name for plan in plans for name in (*part.depends[plan], *part.filtered[plan])}
    for values in part.product.at(sizes).only([*needed, "kernel"]).rows() if plans else ():
        row = part.product.first | values
        for plan in plans:
            if row.get("kernel", plan.name) == plan.name:
                yield plan, row, (plan, *((name, row[name]) for name in part.depends[plan]))
