"""From points to results: the one loop behind runs, dry runs and resuming."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import replace

from bench.compiler.sources import Sources
from bench.engine.points import Outcome
from bench.errors import PointError
from bench.records import Measurement, Result
from bench.runner.builds import Builds
from bench.runner.dry_run import DryRun
from bench.runner.identity import code_hash, problem_hash
from bench.runner.messages import Task
from bench.runner.supervisor import Supervisor
from bench.suite.plan import Point
from bench.suite.sweep import Sweep


def run_points(
    supervisor: Supervisor, sweep: Sweep, points: Sequence[Point], sources: Sources
) -> Generator[Result, None, None]:
    """A result for each of `points`, in order, while later variants are still compiling."""
    gpu, emulating = supervisor.conditions.gpu, supervisor.target.emulated is not None
    with Builds(gpu, sources) as builds:

        def attempt(point: Point, execute: bool = True) -> Outcome:
            try:
                binaries = builds.binaries(point, emulated=emulating and execute)
            except PointError as error:
                return Outcome(error.status, error.reason)
            return supervisor.run(Task(sweep.info.name, point, binaries, execute))

        judge: Callable[[Point], Outcome] = attempt
        builds.start(points)
        if emulating:
            dry_run = DryRun(sweep, gpu, points, attempt)
            builds.start(dry_run.to_emulate, emulated=True)
            judge = dry_run.judge
        for point in points:
            hashes = {"problem_hash": problem_hash(point, sources), "code_hash": code_hash(point, sources)}
            yield _result(point, judge(point), **hashes)


def _result(point: Point, outcome: Outcome, problem_hash: str, code_hash: str) -> Result:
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
        unit=point.unit,
        launches=outcome.launches,
        problem_hash=problem_hash,
        code_hash=code_hash,
    )
    return replace(result, **vars(outcome.measurement or Measurement()))
