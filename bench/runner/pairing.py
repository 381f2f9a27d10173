"""Two revisions of each point, verified and then timed in turns on one card."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from bench.engine.task import Checkout, Mode, Outcome, Task
from bench.model.point import Point
from bench.model.records import Pair, Result, short_commit
from bench.model.space import Space
from bench.model.status import PointError
from bench.model.work import Call
from bench.runner import sides
from bench.runner.identity import Identity
from bench.runner.runner import Runner, named

# Any other failure may come of sharing a process or the card's memory, so each side is then tried alone.
OWN_FAILURES = ("wrong_result", "out_of_bounds")


@dataclass(frozen=True)
class Revision:
    """A suite as one revision has it. With no `checkout`, that is the working tree."""

    space: Space
    checkout: Checkout | None = None

    def own(self, point: Point) -> Point:
        return sides.built_in(self.checkout, point) if self.checkout else point


class Pairing:
    """Sampling goes on until a change of `floor` is clearly there, or clearly not."""

    def __init__(self, runner: Runner, new: Revision, base: Revision, floor: float) -> None:
        assert base.checkout
        self._runner = runner
        self._executor = runner.executors[0]
        self._new = new
        self._base = base
        self._commit = base.checkout.commit
        self._floor = floor
        self._checkouts = tuple(filter(None, (base.checkout, new.checkout)))
        self._result = partial(runner.result_of, Identity(runner.sources, new.space.folder))
        self._axes = {*new.space.info.axes, *base.space.info.axes}
        self._olds = {point.key: point for point in base.space.points()}
        self._by_axes = {self._axes_of(point): point for point in self._olds.values()}
        self._unmatched = dict(self._olds)

    def pairs(self, points: Iterable[Point]) -> Iterator[Pair]:
        """One for each of the new side's points."""

        def with_builds_of_the_base() -> Iterator[Point]:
            for point in points:
                self._runner.builds.start(filter(None, [self._match(point)]), "run")
                yield self._new.own(point)

        for point in self._runner.compiled_ahead(self._new.space, with_builds_of_the_base()):
            yield replace(self._pair(point, self._match(point)), commit=self._commit)

    def missing(self) -> Iterator[Pair]:
        """The base's points that have had no pair."""
        for key, point in self._unmatched.items():
            yield Pair(key=key, commit=self._commit, before=named(point, "untimed"))

    def _match(self, point: Point) -> Point | None:
        """A param that is not swept is part of a key, and a new value for it is a change like any other."""
        if not (old := self._olds.get(point.key) or self._by_axes.get(self._axes_of(point))):
            return None
        self._unmatched.pop(old.key, None)
        return self._base.own(old)

    def _axes_of(self, point: Point) -> object:
        return (
            point.kernel,
            point.timing.cache,
            frozenset(item for item in point.params.items() if item[0] in self._axes),
        )

    def _pair(self, new: Point, old: Point | None) -> Pair:
        if not old:
            return Pair(key=new.key, after=self._alone(self._new, new, "verify"))
        built = self._is_built(new) and self._is_built(old)
        reason = (sides.other_problem(new, old) or self._mixed(new, old)) if built else None
        if reason or not built or (old.expectations and not new.expectations):
            after, before = self._alone(self._new, new, "verify"), self._alone(self._base, old, "verify")
            return Pair(key=new.key, before=before, after=after, reason=reason or self._lacking(before))
        base = sides.on_problem_of(new, old)
        binaries = {**self._runner.binaries(new, "run"), **self._runner.binaries(base, "run")}
        if sides.identical(new, base, binaries):
            after = self._alone(self._new, new, "verify")
            before = self._result(old, Outcome(after.status, after.reason, after.verified, after.launches))
            return Pair(key=new.key, before=before, after=after, identical=True)
        both = self._executor.run(
            Task(self._new.space.info.name, new, binaries, "run", self._checkouts, base, self._floor)
        )
        reason = self._mixed(new, old)
        if both.base and both.status in ("ok", "untimed"):
            after, before = self._result(new, both), self._result(old, both.base)
            return Pair(key=new.key, before=before, after=after, rounds=both.rounds, reason=reason)
        if both.base and both.status in OWN_FAILURES:
            before, after = self._result(old, both.base), self._alone(self._new, new, "verify")
            reason = reason or f"the base fails today's check: {both.reason}"
            return Pair(key=new.key, before=before, after=after, reason=reason)
        own_failure = both.status in OWN_FAILURES
        after = self._result(new, both) if own_failure else self._alone(self._new, new, "run")
        before = self._alone(self._base, base, "run" if after.time_us else "verify", stored_as=old)
        return Pair(key=new.key, before=before, after=after, reason=self._mixed(new, old) or self._lacking(before))

    def _alone(self, side: Revision, point: Point, mode: Mode, stored_as: Point | None = None) -> Result:
        """The base's Python code gets a worker to itself, since it may register what the other side has."""
        isolated = side is self._base and isinstance(point.work, Call)
        if isolated:
            self._executor.restart()
        outcome = self._runner.attempt(self._new.space, self._executor, point, mode, checkouts=self._checkouts)
        if isolated:
            self._executor.restart()
        return self._result(stored_as or point, outcome)

    def _is_built(self, point: Point) -> bool:
        try:
            self._runner.binaries(point, "plan")
        except PointError:
            return False
        return True

    def _mixed(self, new: Point, old: Point) -> str | None:
        """Whether a revision has been given a file of the working tree's, and so is not what it claims to be."""
        for side, point in ((self._base, old), (self._new, new)):
            if side.checkout:
                if isinstance(point.work, Call) and (framework := sides.framework_in(side.checkout.tree)):
                    return f"{framework} is imported from the working tree, and cannot be loaded twice"
                read = sides.files_of(point, self._runner.binaries(point, "plan"), self._executor.reads)
                if file := sides.from_working_tree(side.checkout, read, self._runner.sources):
                    return (
                        f"{short_commit(side.checkout.commit)} read {file} from the working tree, where it differs. "
                        "Name it relative to the file that needs it"
                    )
        return None

    def _lacking(self, before: Result) -> str | None:
        assert self._base.checkout
        if before.status in ("ok", "untimed") or not (lacking := self._base.checkout.lacking_note):
            return None
        return f"the base did not run ({before.reason}). {lacking}"
