"""One kernel on one problem: what has been tried, and who leads."""

import math
from dataclasses import dataclass, field

from bench.model.grid import Choice
from bench.model.point import Point
from bench.model.records import Objective, Result, Stop
from bench.model.tunable import Tunable

# A point whose time is this many times the leader's is a clear loser. One batch errs by a few percent, as does another
# card of the same model. Energy needs a wide margin, since a slower kernel may draw less power.
LOSER: dict[Objective, float] = {"time": 1.15, "energy": 3}
# A search gets a share of the budget by the size of its grid, up to this.
FULL_SHARE = 256
# A contest's kernel, and then what makes its problem.
Name = tuple[object, ...]


@dataclass(eq=False)
class Contest:
    """`outdated` has results of an earlier version of the kernel, which still say where to look."""

    objective: Objective
    tunables: list[Tunable] = field(default_factory=list)
    points: dict[str, Point] = field(default_factory=dict)
    results: dict[str, Result] = field(default_factory=dict)
    outdated: list[Result] = field(default_factory=list)
    leader: Result | None = None
    winner: Result | None = None
    stopped: Stop = "budget"

    @property
    def about(self) -> Tunable:
        """For what all its grids have in common."""
        return self.tunables[0]

    def note(self, point: Point, result: Result) -> None:
        self.points[result.key], self.results[result.key] = point, result
        again = self.leader and self.leader.key == result.key
        rivals = self.results.values() if again else filter(None, [self.leader, result])
        self.leader = min(filter(self.is_measured, rivals), key=self.rank, default=None)

    def is_measured(self, result: Result) -> bool:
        """Whether it may lead. Only one that is verified too may win."""
        return result.status == "ok" and bool(result.cost(self.objective))

    def cost(self, result: Result) -> float | None:
        """None for a failure. A brief look has no energy, and is taken to draw the leader's power."""
        if result.status == "brief" and self.objective == "energy" and result.time_us:
            return result.time_us * ((self.leader and self.leader.watts) or math.inf) / 1e6
        return result.cost(self.objective) or None

    def rank(self, result: Result) -> float:
        return self.cost(result) or math.inf

    @property
    def cutoff_us(self) -> float | None:
        return LOSER[self.objective] * self.leader.time_us if self.leader and self.leader.time_us else None

    def costs_on(self, tunable: Tunable, results: list[Result]) -> dict[Choice, float | None]:
        """Those of its results whose values a grid has, which may be another problem's."""
        choices = (tunable.choice_of(result.params) for result in results)
        return {choice: self.cost(each) for choice, each in zip(choices, results, strict=True) if choice is not None}

    def distance(self, other: "Contest") -> float:
        """In doublings of its sizes. A word that differs counts as one, as does the state of the cache."""
        mine, theirs = self.about, other.about
        pairs = [(mine.cache, theirs.cache), *((value, theirs.sizes.get(axis)) for axis, value in mine.sizes.items())]
        return sum(
            abs(math.log2(a / b)) if isinstance(a, int | float) and isinstance(b, int | float) and a * b > 0 else a != b
            for a, b in pairs
        )


def weight(tunable: Tunable) -> int:
    return min(math.prod(tunable.grid.sizes), FULL_SHARE)
