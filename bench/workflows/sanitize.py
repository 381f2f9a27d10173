"""A suite's points under compute-sanitizer."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bench.devices.choice import Target
from bench.errors import BenchError
from bench.model.point import Point
from bench.model.status import Status
from bench.nsight import sanitizer
from bench.nsight.sanitizer import Fault
from bench.runner.options import Options, chosen_points
from bench.runner.progress import Observer, Progress, quietly
from bench.runner.runner import Runner
from bench.runner.supervisor import Supervisor
from bench.runner.worker.processes import Tool
from bench.suites.load import suite_file
from bench.workflows.run import space_on

# How much slower than usual a kernel may be under the sanitizer before it counts as hung.
SLOWDOWN = 10


@dataclass(frozen=True)
class Sanitized:
    """`status` and `reason` are the point's own; it is `untimed` if it ran to its end."""

    tool: str
    point: Point
    where: str
    status: Status
    reason: str | None
    faults: list[Fault]


def sanitize_suite(
    name: str, tools: Sequence[str], target: Target, options: Options, observe: Observer = quietly
) -> Iterator[Sanitized]:
    suite = suite_file(name, options.settings)
    for tool in tools:
        with tempfile.TemporaryDirectory() as scratch:
            log = Path(scratch, "log")
            with Supervisor(target, Tool(sanitizer.wrapper(tool, log))) as supervisor:
                space = space_on(supervisor, suite)
                with Runner(supervisor) as runner:
                    if refusal := sanitizer.parse(_read(log)):
                        raise BenchError(
                            f"compute-sanitizer cannot run here: {refusal[0].what}. Is it as new as the driver?"
                        )
                    points = _for_sanitizing(chosen_points(space, options.points))
                    for done, (point, outcome) in enumerate(runner.outcomes(space, points, "sanitize"), 1):
                        observe(Progress(tool, done, len(options.points) or space.most_points()))
                        faults = []
                        if sanitizer.parse(_read(log)) or outcome.status in ("crashed", "timeout"):
                            # Its exit completes the log, and the next point starts with an empty one.
                            supervisor.stop(gently=True)
                            faults = sanitizer.parse(_read(log))
                            log.unlink(missing_ok=True)
                        yield Sanitized(
                            tool, point, space.info.label(point.params), outcome.status, outcome.reason, faults
                        )


def _for_sanitizing(points: Iterable[Point]) -> Iterator[Point]:
    """With a longer timeout, and in one cache state only: that means nothing to a sanitizer."""
    seen = set()
    for point in points:
        if (name := (point.kernel, *point.params.items())) not in seen:
            seen.add(name)
            yield replace(point, timing=replace(point.timing, timeout=SLOWDOWN * point.timing.timeout))


def _read(log: Path) -> str:
    return log.read_text(errors="replace") if log.exists() else ""
