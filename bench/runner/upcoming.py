"""Telling the worker which calls of the same function will follow a point, so that it can compile for them."""

from collections.abc import Iterable

from bench.engine.task import LOOKING_AHEAD, Outcome
from bench.model.point import Point
from bench.model.work import Call, Function, Values

# Each time that the worker is told of some, it starts processes. So they are let gather: this many, or half the queue.
LEAST_CALLS = 32


def _call(point: Point) -> tuple[object, ...]:
    return point.work, point.arrays, point.set_up


class Upcoming:
    def __init__(self) -> None:
        self._told: set[object] = set()
        self._unsafe: set[Function] = set()

    def is_news(self, point: Point, later: Point) -> bool:
        """Whether a later point calls the same function on the same inputs, and the worker does not know of it."""
        mine, theirs = point.work, later.work
        if not (isinstance(mine, Call) and isinstance(theirs, Call)) or mine.function != theirs.function:
            return False
        return mine != theirs and _call(later) not in self._told and _call(point)[1:] == _call(later)[1:]

    def tell(self, point: Point, later: Iterable[Point], waiting: int) -> tuple[Values, ...]:
        """The params of those later points, if it is time to send them. `waiting` counts all that are queued."""
        if not isinstance(point.work, Call) or point.work.function in self._unsafe:
            return ()
        values = {_call(each): each.work.values for each in later if isinstance(each.work, Call)}
        if _call(point) in self._told and len(values) < min(LEAST_CALLS, max(waiting / 2, 2)):
            return ()
        self._told |= {_call(point), *values}
        return tuple(values.values())

    def blames_another(self, point: Point, outcome: Outcome) -> bool:
        """After a crash: whether it may have come from one of those calls. That function then gets none again."""
        self._told.clear()  # The next worker knows of none.
        if not isinstance(point.work, Call) or LOOKING_AHEAD not in (outcome.reason or ""):
            return False
        self._unsafe.add(point.work.function)
        return True
