"""Recording where and when blocks run. It is a pass of its own with other binaries, so it changes no reported time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bench.compiler import tracing
from bench.engine.task import Outcome
from bench.model.point import Point
from bench.model.records import TRITON, Result, Trace
from bench.model.space import Space
from bench.runner.runner import Runner


def trace_points(runner: Runner, space: Space, timed: Sequence[tuple[Point, Result]]) -> Iterator[Trace]:
    outcomes = runner.outcomes(space, (point for point, result in timed if not _why_untraceable(result)), "trace")
    for _, result in timed:
        reason = _why_untraceable(result)
        outcome = Outcome("skipped", reason) if reason else next(outcomes)[1]
        trace = Trace(key=result.key, code_hash=result.code_hash, reason=outcome.reason)
        if outcome.timeline and outcome.measurement:
            trace = replace(trace, traced_time_us=outcome.measurement.time_us, **vars(outcome.timeline))
        yield trace


def _why_untraceable(result: Result) -> str | None:
    if len(result.launches) != 1 or result.launches[0].resources.compiler == TRITON:
        return "only a single CUDA launch can be traced"
    if result.launches[0].blocks > tracing.MAX_BLOCKS:
        return f"a grid of over {tracing.MAX_BLOCKS:,} blocks is not traced"
    return None
