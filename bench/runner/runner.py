"""From points to results: the one loop behind every command that runs a kernel."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

from bench.compiler.binary import Binaries
from bench.compiler.sources import Sources
from bench.engine.task import Checkout, Mode, Outcome, Task
from bench.errors import SuiteError
from bench.model.point import Point
from bench.model.records import Conditions, Measurement, Result
from bench.model.space import Space, by_problem
from bench.model.status import PointError, Status
from bench.model.work import Values
from bench.runner.builds import Builds
from bench.runner.dry_run import DryRun, stand_ins_for
from bench.runner.executor import Executor
from bench.runner.identity import Identity
from bench.runner.sharing import share
from bench.runner.upcoming import Upcoming

# How many points are made and compiled before their turn.
LOOK_AHEAD = 128

# Given a point's identity, the stored result that makes running it needless, if there is one.
Stored = Callable[[Result], Result | None]
# Adds to a task what its caller asks for beside a time.
Adjust = Callable[[Task], Task]
# None says that the next point depends on a result which has not been given yet.
Points = Iterable[Point | None]


def as_it_is(task: Task) -> Task:
    return task


@dataclass(frozen=True)
class Finished:
    """With no `conditions`, the point was not run, and `result` is the stored one."""

    point: Point
    result: Result
    conditions: Conditions | None


@dataclass
class Queued:
    """A point that is waiting for its turn. Only a dry run has `stand_ins`."""

    point: Point
    stand_ins: Sequence[Point]
    unmeasured: Result | None = None
    upcoming: tuple[Values, ...] | None = None


class Runner:
    """One pool of compilers and one view of the user's files, for one or more cards of a model."""

    def __init__(self, *executors: Executor) -> None:
        for executor in executors:
            executor.refresh()
        self.executors = executors
        self.emulating = executors[0].target.emulated is not None
        self.gpu = self.conditions.gpu
        self.sources = Sources()
        self.builds = Builds(self.conditions, self.sources)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.builds.cancel()

    @property
    def conditions(self) -> Conditions:
        return self.executors[0].conditions

    def results(
        self,
        space: Space,
        points: Points,
        stored: Stored = lambda _: None,
        card: int | None = None,
        adjust: Adjust = as_it_is,
    ) -> Generator[Finished, None, None]:
        """Verify and time each point; or on the emulator, do a dry run. On one `card` they finish in order."""
        work = partial(self._results_on, space, Identity(self.sources, space.folder), stored, adjust)
        if card is not None or len(self.executors) == 1:
            yield from work(self.executors[card or 0], points)
        else:
            yield from share(self.executors, by_problem(space, filter(None, points)), work)

    def outcomes(self, space: Space, points: Iterable[Point], mode: Mode) -> Iterator[tuple[Point, Outcome]]:
        """For the modes that store no result."""
        for queued, _ in self._compiling_ahead(space, points, mode, dry=False):
            yield queued.point, self.attempt(space, self.executors[0], queued.point, mode)

    def identify(self, space: Space, point: Point) -> Result:
        """The result that a point would have, without its outcome."""
        queued, _ = next(self._compiling_ahead(space, [point], "plan", self.emulating))
        return self._unmeasured(Identity(self.sources, space.folder), queued)

    def compiled_ahead(self, space: Space, points: Iterable[Point]) -> Iterator[Point]:
        """The same points, while the builds of the next ones go on."""
        return (queued.point for queued, _ in self._compiling_ahead(space, points, "run", dry=False))

    def result_of(self, identity: Identity, point: Point, outcome: Outcome) -> Result:
        """For a task that the caller has had run. It does not list the files that Python read."""
        return with_outcome(self._unmeasured(identity, Queued(point, ())), outcome)

    def _results_on(
        self, space: Space, identity: Identity, stored: Stored, adjust: Adjust, executor: Executor, points: Points
    ) -> Iterator[Finished]:
        calls = Upcoming()

        def upcoming(queued: Queued) -> tuple[Values, ...]:
            if queued.upcoming is None:
                new = (each for each in waiting if calls.is_news(queued.point, each.point))
                needed = (each.point for each in new if not stored(self._unmeasured(identity, each)))
                queued.upcoming = calls.tell(queued.point, needed, len(waiting))
            return queued.upcoming

        def next_task(queued: Queued | None) -> Task | None:
            ready = queued and not queued.point.fault and self.builds.succeeded(queued.point, "plan")
            if not queued or not ready or stored(self._unmeasured(identity, queued)):
                return None
            return task_of(queued.point, upcoming(queued))

        def task_of(point: Point, later: tuple[Values, ...]) -> Task:
            return adjust(Task(space.info.name, point, self.binaries(point, "run"), "run", upcoming=later))

        def run(point: Point, later: tuple[Values, ...] = (), then: Queued | None = None) -> Outcome:
            return _outcome_of(lambda: executor.run(task_of(point, later), next_task(then)))

        dry_run = DryRun(partial(self.attempt, space, executor))
        for queued, waiting in self._compiling_ahead(space, points, "plan", self.emulating):
            point, unmeasured = queued.point, self._unmeasured(identity, queued)
            if result := stored(unmeasured):
                yield Finished(point, result, None)
                continue
            if self.emulating:
                outcome = dry_run.judge(point, queued.stand_ins)
            else:
                outcome = run(point, upcoming(queued), waiting[0] if waiting else None)
                if outcome.status in ("crashed", "timeout") and calls.blames_another(point, outcome):
                    outcome = run(point)
            result = identity.with_files(with_outcome(unmeasured, outcome), point, executor.reads)
            yield Finished(point, result, executor.conditions)

    def _compiling_ahead(
        self, space: Space, points: Points, mode: Mode, dry: bool
    ) -> Iterator[tuple[Queued, Sequence[Queued]]]:
        """Each point and those after it, while the builds of the next ones go on."""
        waiting: deque[Queued] = deque()
        for point in points:
            if point is None:
                yield waiting.popleft(), waiting
                continue
            try:
                waiting.append(Queued(point, stand_ins_for(space, point) if dry and not point.fault else ()))
            except SuiteError as error:
                waiting.append(Queued(replace(point, fault=str(error)), ()))
            self.builds.start([point], mode)
            self.builds.start(waiting[-1].stand_ins, "run")
            if len(waiting) > LOOK_AHEAD:
                yield waiting.popleft(), waiting
        while waiting:
            yield waiting.popleft(), waiting

    def attempt(
        self, space: Space, executor: Executor, point: Point, mode: Mode, checkouts: tuple[Checkout, ...] = ()
    ) -> Outcome:
        return _outcome_of(
            lambda: executor.run(Task(space.info.name, point, self.binaries(point, mode), mode, checkouts))
        )

    def binaries(self, point: Point, mode: Mode) -> Binaries:
        """Raises PointError if the point has a fault, or does not compile."""
        if point.fault:
            raise PointError("invalid", point.fault)
        return self.builds.binaries(point, mode)

    def _unmeasured(self, identity: Identity, queued: Queued) -> Result:
        if queued.unmeasured:
            return queued.unmeasured
        point = queued.point
        built: Binaries | str
        try:
            built = self.binaries(point, "plan")
        except PointError as error:
            built = error.reason
        queued.unmeasured = named(
            point,
            "skipped",
            flops=point.flops,
            bytes=None if point.fault or (point.set_up and not point.set_up.bytes_stated) else point.bytes,
            footprint_bytes=point.footprint_bytes,
            host_bytes=point.host_bytes or None,
            unit=point.unit,
            problem_hash=identity.problem_hash(point),
            code_hash=identity.code_hash(point, built, queued.stand_ins),
        )
        return queued.unmeasured


def _outcome_of(run: Callable[[], Outcome]) -> Outcome:
    """A fault in a point, or in building it, is its outcome."""
    try:
        return run()
    except PointError as error:
        return Outcome(error.status, error.reason)


def named(point: Point, status: Status, **fields: Any) -> Result:
    """A result that says which point it is."""
    return Result(
        kernel=point.kernel, params=point.params, cache=point.timing.cache, key=point.key, status=status, **fields
    )


def with_outcome(result: Result, outcome: Outcome) -> Result:
    result = replace(result, **vars(outcome.counts)) if outcome.counts else result
    return replace(
        result,
        status=outcome.status,
        reason=outcome.reason,
        verified=outcome.verified,
        checked_at=outcome.checked_at,
        unit=outcome.unit or result.unit,
        launches=outcome.launches,
        **vars(outcome.measurement or Measurement()),
    )
