"""A program's launches as a run: from a profiler's report, or from running it under the profilers."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from bench.analysis.program import ranked
from bench.devices.choice import Target
from bench.errors import BenchError
from bench.hardware import counters
from bench.model.records import Ceiling, Conditions, Gpu, Program, Result, Segment, SuiteInfo
from bench.model.run import Run
from bench.nsight import ncu, ncu_program, nsys, nsys_program, tools
from bench.program.counted import joined, with_counts
from bench.program.launches import Kind, Launched, program_of, rows_of
from bench.runner.progress import quietly
from bench.store.names import run_name
from bench.store.reader import Record
from bench.store.writer import new_header, now, open_run

Roofing = Callable[[Gpu, Sequence[Result]], tuple[Conditions, list[Ceiling]] | None]
NO_COUNTS = "Its kernels have no FLOP or bytes, which only ncu counts: `bench profile -- COMMAND` runs both tools."


def run_of(name: str, program: Program, gpu: Gpu, launches: Sequence[Launched], roofs: Roofing | None = None) -> Run:
    """With no `roofs`, the datasheet has to do."""
    rows = list(rows_of(launches, gpu))
    results = tuple(result for result, _ in rows)
    conditions, ceilings = (roofs and roofs(gpu, results)) or (Conditions(device="cuda", gpu=gpu), [])
    axes = tuple(dict.fromkeys(label for each in results for label in each.params))
    run = Run(
        header=new_header(SuiteInfo(name=name, definition={}, axes=axes, size_axes=axes)),
        segments=(Segment(**vars(conditions), index=0, started=now()),),
        results=results,
        ceilings={each.name: each for each in ceilings},
        profiles={("ncu", profile.key): profile for _, profile in rows if profile},
        program=program,
    )
    return ranked(run)


def kernels_of(run: Run) -> Run | None:
    """The kernels of a profiled suite's points that launch several, if it has any."""
    if run.program:
        return None
    launches = []
    for result in run.results:
        profile = run.profiles.get(("ncu", result.key)) or run.profiles.get(("nsys", result.key))
        labels = (("point", f"{result.kernel} {run.suite.label(result.params, result.cache)}".strip()),)
        for each in profile.kernels if profile and len(profile.kernels) > 1 else ():
            time_us = each.metrics.get("time_us") or each.metrics.get(counters.DURATION_NS, 0) / 1e3
            kind = Kind(each.name, labels)
            kind = with_counts(kind, each.metrics) if counters.DURATION_NS in each.metrics else kind
            launches += [Launched(kind, None, time_us)] * max(round(each.metrics.get("calls", 1)), 1)
    if not launches:
        return None
    program = Program(tool="ncu" if any(each.kind.counters for each in launches) else "nsys")
    found = Conditions(device="cuda", gpu=run.gpu), list(run.ceilings.values())
    kernels = run_of(f"{run.suite.name} by kernel", program, run.gpu, launches, lambda *_: found)
    return replace(kernels, header=replace(kernels.header, started=run.header.started), segments=run.segments[:1])


def measured_here(gpu: Gpu, results: Sequence[Result]) -> tuple[Conditions, list[Ceiling]] | None:
    """The ceilings of this machine's first card of that model."""
    from bench.devices.choice import choose_targets
    from bench.runner.ceilings import ceilings_for, needed_by
    from bench.runner.runner import Runner
    from bench.runner.segments import own_versions
    from bench.runner.supervisor import Supervisor

    def of(target: Target) -> tuple[Conditions, list[Ceiling]] | None:
        with suppress(BenchError), Supervisor(target) as supervisor, Runner(supervisor) as runner:
            if runner.gpu.name == gpu.name:
                ceilings, found = ceilings_for(runner, needed_by(results), quietly, []), runner.conditions
                return replace(found, versions=own_versions() | found.versions, other_processes=None), ceilings
        return None

    return next(filter(None, map(of, choose_targets("all"))), None)


def save(run: Run, out: Path | None) -> Path:
    assert run.program
    records: list[Record] = [run.header, *run.segments, run.program, *run.ceilings.values()]
    records += [*run.results, *run.profiles.values()]
    with open_run(out or Path("results", f"{run_name(run.header)}.jsonl"), resume=False) as writer:
        for record in records:
            writer.append(record)
    return writer.path


def read_report(path: Path) -> Run:
    """It is dated and named by its file."""
    if not path.is_file():
        raise BenchError(f"{path}: there is no such file.")
    if path.suffix == ncu.SUFFIX:
        gpu, launches = ncu_program.read(path)
        program = program_of("ncu", launches)
    else:
        gpu, named = nsys_program.read(path)
        launches = [launch for _, launch in named]
        program = replace(program_of("nsys", launches), note=NO_COUNTS)
    run, written = run_of(path.stem, program, gpu, launches), datetime.fromtimestamp(path.stat().st_mtime, UTC)
    return replace(run, header=replace(run.header, id=path.name, started=written.isoformat(timespec="milliseconds")))


def profile_command(command: Sequence[str], within: str | None, say: Callable[[str], None]) -> Run:
    """The tools' own reports hold the environment, so they are deleted. Of the command, only its name is kept."""
    if not shutil.which(command[0]):
        raise BenchError(f"{command[0]}: there is no such program.")
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, Path(command[0]).name + nsys.SUFFIX)
        say("Timing it under nsys.")
        status = subprocess.run([*nsys.command(report), *command], stdout=sys.stderr).returncode
        if status:
            raise BenchError(f"{command[0]} exited with {status} under nsys, so nothing was recorded.")
        nsys.require_report(report, "")
        gpu, timed = nsys_program.read(report, within)
        say("Counting one launch of each kernel and grid under ncu.")
        counted, note = _counted(command, within, report.with_suffix(ncu.SUFFIX))
    launches = list(joined(timed, counted))
    return run_of(report.stem, replace(program_of("nsys", launches), note=note), gpu, launches, measured_here)


def _counted(command: Sequence[str], within: str | None, report: Path) -> tuple[list[Launched], str | None]:
    """Without ncu or its permission, the times stand alone, with the reason."""
    try:
        ncu.require_report(report, tools.run([*ncu.program_command(report, within), *command]))
        return ncu_program.read(report, "mangled")[1], None
    except BenchError as error:
        return [], f"Its kernels have no FLOP or bytes. {error}"
