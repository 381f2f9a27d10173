"""Timing a suite, running it again under a profiler, and joining what that saw to the points."""

import itertools
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from bench.devices.choice import Target
from bench.errors import BenchError
from bench.model.point import Point
from bench.model.records import Profile, Result, SeenKernel
from bench.model.space import Space
from bench.nsight import ncu, nsys, tools
from bench.nsight.isolation import isolating_prefix
from bench.runner.options import Options
from bench.runner.progress import Observer, Progress, quietly
from bench.runner.recording import recording
from bench.runner.runner import Runner
from bench.runner.supervisor import Supervisor
from bench.runner.worker.processes import Tool
from bench.store.writer import open_run
from bench.workflows.run import load_suites, space_on


def profile_suite(
    suite: str, tool: str, target: Target, options: Options, observe: Observer = quietly
) -> tuple[Path, list[Path | None]]:
    """The run file, whose times come from the pass with no profiler; and the tool's reports, where they are kept."""
    tools.find(tool)
    with Supervisor(target) as supervisor:
        space = space_on(supervisor, load_suites([suite], options)[0])
        with Runner(supervisor) as runner, recording(runner, space, options.naming(suite), observe) as opened:
            timed = [(each.point, each.result) for each in opened.sweep() if each.result.status == "ok"]
    path = opened.path
    reports: list[Path | None] = []
    # ncu flushes the caches for all the kernels of a capture or for none.
    groups: dict[bool, list[tuple[Point, Result]]] = {}
    for point, result in timed:
        groups.setdefault(tool == "ncu" and result.cache == "warm", []).append((point, result))
    for warm, waiting in sorted(groups.items()):
        names = _report_names(path, warm, ncu.SUFFIX if tool == "ncu" else nsys.SUFFIX)
        while waiting:
            report = next(names)
            count, seen = capture(space, [point for point, _ in waiting], tool, target, report, observe)
            reports.append(report if report.exists() else None)
            if not seen:
                raise BenchError(
                    f"{tool} saw none of the suite's kernels. Is it as new as the driver? The times are in {path}."
                )
            with open_run(path, resume=True) as writer:
                writer.begin(None)
                for point, result in waiting[:count]:
                    kernels = tuple(seen.get(point.id, ()))
                    writer.append(Profile(tool=tool, key=result.key, code_hash=result.code_hash, kernels=kernels))
            del waiting[:count]
    return path, reports


def capture(
    space: Space, points: Sequence[Point], tool: str, target: Target, report: Path, observe: Observer = quietly
) -> tuple[int, dict[str, list[SeenKernel]]]:
    """How many points were run, and each one's kernels by its id. A crash ends the tool, and so the report.

    A report that might hold a secret is written only to a private folder, and deleted once it has been read.
    """
    report.unlink(missing_ok=True)
    count = 0
    with tempfile.TemporaryDirectory() as scratch:
        log = Path(scratch, "log")
        if tool == "ncu":
            command = ncu.command(report, cold=points[0].timing.cache == "cold")
        elif prefix := isolating_prefix():
            command = [*prefix, *nsys.command(report)]
        else:
            command = nsys.command(report := Path(scratch, report.name))
        # If the tool keeps the device from opening, its log says why.
        with suppress(BenchError), Supervisor(target, Tool(command, log)) as supervisor, Runner(supervisor) as runner:
            for count, (_, outcome) in enumerate(runner.outcomes(space, points, "run"), 1):
                observe(Progress(tool, count, len(points)))
                if outcome.status in ("crashed", "timeout"):
                    break
        said = log.read_text(errors="replace")
        return count, ncu.result(report, said) if tool == "ncu" else nsys.result(report, said)


def _report_names(run_file: Path, warm: bool, suffix: str) -> Iterator[Path]:
    stem = f"{run_file.stem}-warm" if warm else run_file.stem
    yield run_file.with_name(stem + suffix)
    yield from (run_file.with_name(f"{stem}-{number}{suffix}") for number in itertools.count(2))
