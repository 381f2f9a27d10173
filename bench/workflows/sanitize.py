"""A suite's points under compute-sanitizer."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bench.devices.choice import Target
from bench.errors import BenchError
from bench.nsight import sanitizer
from bench.nsight.sanitizer import Fault
from bench.runner.points import Runner
from bench.runner.supervisor import Supervisor
from bench.suite.load import load_suite
from bench.suite.plan import Point
from bench.workflows.progress import Observer, Progress, quietly
from bench.workflows.run import Options, chosen_points, evaluate

# How much slower than usual a kernel may be under the sanitizer before it counts as hung.
SLOWDOWN = 10


@dataclass(frozen=True)
class Sanitized:
    """`status` and `reason` are the point's own; it is `untimed` if it ran to its end."""

    tool: str
    point: Point
    where: str
    status: str
    reason: str | None
    faults: list[Fault]


def sanitize_suite(
    name: str, tools: Sequence[str], target: Target, options: Options, observe: Observer = quietly
) -> Iterator[Sanitized]:
    suite = load_suite(name, options.settings)
    for tool in tools:
        with tempfile.TemporaryDirectory() as scratch:
            log = Path(scratch, "log")
            with Supervisor(target, sanitizer.wrapper(tool, log)) as supervisor:
                sweep = evaluate(suite, supervisor)
                # A sanitizer has no use for the cache state.
                points = {(p.kernel, *p.params.items()): p for p in chosen_points(sweep, options)}.values()
                with Runner(supervisor) as runner:
                    if refusal := sanitizer.parse(_read(log)):
                        raise BenchError(
                            f"compute-sanitizer cannot run here: {refusal[0].what}. Is it as new as the driver?"
                        )
                    runner.builds.start(points, "sanitize")
                    for done, point in enumerate(points):
                        observe(Progress(tool, done, len(points)))
                        patient = replace(point, timing=replace(point.timing, timeout=SLOWDOWN * point.timing.timeout))
                        outcome = runner.attempt(sweep, patient, "sanitize")
                        if sanitizer.parse(_read(log)) or outcome.status in ("crashed", "timeout"):
                            # Its exit completes the log, and the next point starts with an empty one.
                            supervisor.stop(gently=True)
                            faults = sanitizer.parse(_read(log))
                            log.unlink(missing_ok=True)
                        else:
                            faults = []
                        where = sweep.info.label(point.params)
                        yield Sanitized(tool, point, where, outcome.status, outcome.reason, faults)


def _read(log: Path) -> str:
    return log.read_text(errors="replace") if log.exists() else ""
