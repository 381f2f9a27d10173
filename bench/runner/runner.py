"""From points to results: the one loop behind every command that runs a kernel."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from bench.compiler.binary import Binaries
from bench.compiler.sources import Sources
from bench.engine.task import Mode, Outcome, Task
from bench.errors import SuiteError
from bench.model.point import Point
from bench.model.records import Conditions, Measurement, Result
from bench.model.space import Space, by_problem
from bench.model.status import PointError
from bench.runner.builds import Builds
from bench.runner.dry_run import DryRun, stand_ins_for
from bench.runner.executor import Executor
from bench.runner.identity import Identity
from bench.runner.sharing import share

# How many points are made and compiled before their turn.
LOOK_AHEAD = 128

# Given a point's identity, the stored result that makes running it needless, if there is one.
Stored = Callable[[Result], Result | None]


@dataclass(frozen=True)
class Finished:
    """With no `conditions`, the point was not run, and `result` is the stored one."""

    point: Point
    result: Result
    conditions: Conditions | None


class Runner:
    """One pool of compilers and one view of the user's files, for one or more cards of a model."""

    def __init__(self, *executors: Executor) -> None:
        for executor in executors:
            executor.refresh()
        self.executors = executors
        self.emulating = executors[0].target.emulated is not None
        self.gpu = self.conditions.gpu
        self.sources = Sources()
        self.builds = Builds(self.gpu, self.emulating, self.sources)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.builds.cancel()

    @property
    def conditions(self) -> Conditions:
        return self.executors[0].conditions

    def results(
        self, space: Space, points: Iterable[Point], stored: Stored = lambda _: None, cards: int | None = None
    ) -> Generator[Finished, None, None]:
        """Verify and time each point; or on the emulator, do a dry run. On one of the `cards` they finish in order."""
        work = partial(self._results_on, space, Identity(self.sources, space.folder), stored)
        if len(executors := self.executors[:cards]) == 1:
            yield from work(executors[0], points)
        else:
            yield from share(executors, by_problem(space, points), work)

    def outcomes(self, space: Space, points: Iterable[Point], mode: Mode) -> Iterator[tuple[Point, Outcome]]:
        """For the modes that store no result."""
        for point, _ in self._compiling_ahead(space, points, mode, dry=False):
            yield point, self._attempt(space, self.executors[0], point, mode)

    def identify(self, space: Space, point: Point) -> Result:
        """The result that a point would have, without its outcome."""
        planned = next(self._compiling_ahead(space, [point], "plan", self.emulating))
        return self._unmeasured(Identity(self.sources, space.folder), *planned)

    def _results_on(
        self, space: Space, identity: Identity, stored: Stored, executor: Executor, points: Iterable[Point]
    ) -> Iterator[Finished]:
        attempt = partial(self._attempt, space, executor)
        dry_run = DryRun(attempt)
        for point, stand_ins in self._compiling_ahead(space, points, "plan", self.emulating):
            unmeasured = self._unmeasured(identity, point, stand_ins)
            if result := stored(unmeasured):
                yield Finished(point, result, None)
                continue
            outcome = dry_run.judge(point, stand_ins) if self.emulating else attempt(point, "run")
            result = identity.with_files(_with_outcome(unmeasured, outcome), point, executor.reads)
            yield Finished(point, result, executor.conditions)

    def _compiling_ahead(
        self, space: Space, points: Iterable[Point], mode: Mode, dry: bool
    ) -> Iterator[tuple[Point, Sequence[Point]]]:
        """Each point with its stand-ins, while the builds of the next ones go on."""
        waiting: deque[tuple[Point, Sequence[Point]]] = deque()
        for point in points:
            stand_ins = []
            try:
                stand_ins = stand_ins_for(space, point) if dry and not point.fault else []
            except SuiteError as error:
                point = replace(point, fault=str(error))
            self.builds.start([point], mode)
            self.builds.start(stand_ins, "run")
            waiting.append((point, stand_ins))
            if len(waiting) > LOOK_AHEAD:
                yield waiting.popleft()
        yield from waiting

    def _attempt(self, space: Space, executor: Executor, point: Point, mode: Mode) -> Outcome:
        try:
            return executor.run(Task(space.info.name, point, self._binaries(point, mode), mode))
        except PointError as error:
            return Outcome(error.status, error.reason)

    def _binaries(self, point: Point, mode: Mode) -> Binaries:
        if point.fault:
            raise PointError("invalid", point.fault)
        return self.builds.binaries(point, mode)

    def _unmeasured(self, identity: Identity, point: Point, stand_ins: Sequence[Point]) -> Result:
        built: Binaries | str
        try:
            built = self._binaries(point, "plan")
        except PointError as error:
            built = error.reason
        return Result(
            kernel=point.kernel,
            params=point.params,
            cache=point.timing.cache,
            key=point.key,
            status="skipped",
            flops=point.flops,
            bytes=point.bytes,
            footprint_bytes=point.footprint_bytes,
            host_bytes=point.host_bytes or None,
            unit=point.unit,
            problem_hash=identity.problem_hash(point),
            code_hash=identity.code_hash(point, built, stand_ins),
        )


def _with_outcome(result: Result, outcome: Outcome) -> Result:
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
