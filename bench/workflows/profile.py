"""Timing a suite, running it again under a profiler, and joining what that saw to the points."""

import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bench.devices.choice import Target
from bench.errors import BenchError
from bench.nsight import ncu, nsys, tools
from bench.records import Profile, Result, SeenKernel
from bench.runner.supervisor import python_path
from bench.store.reader import load_run
from bench.store.writer import open_run
from bench.suite.plan import point_id
from bench.workflows.progress import Observer, Progress, quietly
from bench.workflows.run import Options, run_suites


def profile_suite(
    suite: str, tool: str, target: Target, options: Options, observe: Observer = quietly
) -> tuple[Path, list[Path]]:
    """The run file, whose times come from the pass with no profiler; and the tool's own reports."""
    tools.find(tool)
    (path,) = run_suites([suite], [target], options, observe)
    timed = [result for result in load_run(path).results if result.status == "ok"]
    # ncu flushes the caches for all the kernels of a capture or for none.
    groups = (
        {cache: [r for r in timed if r.cache == cache] for cache in ("cold", "warm")} if tool == "ncu" else {"": timed}
    )
    groups = {cache: results for cache, results in groups.items() if results}
    reports = []
    for done, (cache, results) in enumerate(groups.items()):
        observe(Progress(tool, done, len(groups), path))
        report = path.with_name(
            f"{path.stem}{'-warm' * (cache == 'warm')}{ncu.SUFFIX if tool == 'ncu' else nsys.SUFFIX}"
        )
        seen = _capture(suite, tool, target, options, results, report)
        if not seen:
            raise BenchError(
                f"{report} holds none of the suite's kernels. Is {tool} as new as the driver? The times are in {path}."
            )
        with open_run(path, resume=True) as writer:
            writer.begin(None)
            for result in results:
                kernels = tuple(seen.get(point_id(result.key), ()))
                writer.append(Profile(tool=tool, key=result.key, code_hash=result.code_hash, kernels=kernels))
        reports.append(report)
    return path, reports


def _capture(
    suite: str, tool: str, target: Target, options: Options, results: Sequence[Result], report: Path
) -> dict[str, list[SeenKernel]]:
    with tempfile.TemporaryDirectory() as scratch:
        chosen = replace(options, points=[point_id(result.key) for result in results])
        program = [sys.executable, "-P", "-m", "bench", "run", suite, *chosen.selection()]
        program += ["--device", str(target.index), "--out", str(Path(scratch, "run.jsonl")), "--no-report"]
        if tool == "ncu":
            ncu.capture(program, python_path(), report, cold=results[0].cache == "cold")
            return ncu.read(report)
        nsys.capture(program, python_path(), report)
        return nsys.read(report)
