"""From points to results: the one loop behind runs, dry runs, resuming and the ceiling probes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Self

from bench.compiler import tracing
from bench.compiler.sources import Sources
from bench.engine.points import Mode, Outcome
from bench.errors import PointError
from bench.records import Measurement, Result, Trace
from bench.runner.builds import Builds
from bench.runner.dry_run import DryRun
from bench.runner.identity import code_hash, problem_hash
from bench.runner.messages import Task
from bench.runner.supervisor import Supervisor
from bench.suite.plan import Point
from bench.suite.sweep import Sweep


class Runner:
    """One worker, one pool of compilers and one view of the source files, for any number of sweeps."""

    def __init__(self, supervisor: Supervisor) -> None:
        self.supervisor = supervisor
        self.gpu = supervisor.conditions.gpu
        self.emulating = supervisor.target.emulated is not None
        self.sources = Sources()
        self.builds = Builds(self.gpu, self.emulating, self.sources)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.builds.cancel()

    def hashes(self, point: Point) -> tuple[str, str]:
        return problem_hash(point, self.sources), code_hash(point, self.sources)

    def run_points(self, sweep: Sweep, points: Sequence[Point]) -> Iterator[Result]:
        """A result for each of `points`, in order, while later variants are still compiling."""
        attempt = partial(self.attempt, sweep)
        judge: Callable[[Point], Outcome] = partial(attempt, mode="run")
        self.builds.start(points, "plan")
        if self.emulating:
            dry_run = DryRun(sweep, self.gpu, points, attempt)
            self.builds.start(dry_run.to_emulate, "run")
            judge = dry_run.judge
        for point in points:
            yield _result(point, *self.hashes(point), judge(point))

    def trace_points(self, sweep: Sweep, results: Sequence[Result]) -> Iterator[Trace]:
        """A pass of its own with other binaries, so that it cannot change a reported time."""
        points = {point.key: point for point in sweep.points}
        self.builds.start((points[result.key] for result in results if not _untraceable(result)), "trace")
        for result in results:
            reason = _untraceable(result)
            outcome = Outcome("skipped", reason) if reason else self.attempt(sweep, points[result.key], "trace")
            trace = Trace(key=result.key, code_hash=result.code_hash, reason=outcome.reason)
            if outcome.timeline and outcome.measurement:
                trace = replace(trace, traced_time_us=outcome.measurement.time_us, **vars(outcome.timeline))
            yield trace

    def attempt(self, sweep: Sweep, point: Point, mode: Mode) -> Outcome:
        try:
            binaries = self.builds.binaries(point, mode)
        except PointError as error:
            return Outcome(error.status, error.reason)
        return self.supervisor.run(Task(sweep.info.name, point, binaries, mode))


def _untraceable(result: Result) -> str | None:
    if len(result.launches) != 1:
        return "only a single CUDA launch can be traced"
    if result.launches[0].blocks > tracing.MAX_BLOCKS:
        return f"a grid of over {tracing.MAX_BLOCKS:,} blocks is not traced"
    return None


def _result(point: Point, problem_hash: str, code_hash: str, outcome: Outcome) -> Result:
    result = Result(
        kernel=point.kernel,
        params=point.params,
        cache=point.timing.cache,
        key=point.key,
        status=outcome.status,
        reason=outcome.reason,
        verified=outcome.verified,
        checked_at=outcome.checked_at,
        flops=point.flops,
        bytes=point.bytes,
        footprint_bytes=point.footprint_bytes,
        host_bytes=point.host_bytes or None,
        unit=outcome.unit or point.unit,
        launches=outcome.launches,
        problem_hash=problem_hash,
        code_hash=code_hash,
    )
    return replace(result, **vars(outcome.measurement or Measurement()))
