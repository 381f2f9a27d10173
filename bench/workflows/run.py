"""Running suites into run files, on a GPU or as a dry run."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from bench.compiler.sources import Sources
from bench.devices.choice import Target, driver_installed
from bench.errors import BenchError
from bench.hardware.cards import DEFAULT_CARD, named_gpu
from bench.records import Conditions, Result, Run
from bench.runner.identity import code_hash, problem_hash
from bench.runner.points import run_points
from bench.runner.supervisor import Supervisor
from bench.store.reader import load_run
from bench.store.writer import default_path, new_header, open_run
from bench.suite.load import Suite, load_suite
from bench.suite.plan import Point
from bench.suite.scope import NeedsCardError
from bench.suite.sweep import Sweep
from bench.workflows.provenance import new_segment


@dataclass(frozen=True)
class Progress:
    """`result` is None before the first point."""

    suite: str
    path: Path
    done: int
    total: int
    result: Result | None


Observer = Callable[[Progress], None]


def choose_target(device: int | str) -> Target:
    if device == "auto":
        return Target() if driver_installed() else Target(emulated=named_gpu(DEFAULT_CARD))
    if not str(device).isdecimal():
        raise BenchError(f"--device takes a GPU's number or auto, not '{device}'.")
    return Target(int(device))


def load_suites(
    names: Sequence[str | Path], settings: Sequence[str], out: Path | None, resume: Path | None
) -> list[Suite]:
    """Everything that can be refused before a device is opened."""
    if out and resume:
        raise BenchError("--resume adds to its own file. Leave out --out.")
    if len(names) > 1 and (out or resume):
        raise BenchError("A run file holds one suite. With --out or --resume, name one.")
    if out and out.exists():
        raise BenchError(f"{out} exists, and no run overwrites another. Choose a new name, or add to it with --resume.")
    if resume and not settings:
        settings = load_run(resume).suite.settings
    return [load_suite(name, settings) for name in names]


def run_suites(
    suites: Sequence[Suite],
    target: Target,
    out: Path | None = None,
    resume: Path | None = None,
    observe: Observer = lambda _: None,
) -> Iterator[Path]:
    """Yields each suite's run file when it is complete."""
    with Supervisor(target) as supervisor:
        sweeps = [_evaluate(suite, supervisor) for suite in suites]
        for sweep in sweeps:
            yield _run_sweep(supervisor, sweep, out, resume, observe)


def _evaluate(suite: Suite, supervisor: Supervisor) -> Sweep:
    """Most suites never ask about the card. Those are evaluated, or refused, while the device is still opening."""
    try:
        return Sweep(suite, None)
    except NeedsCardError:
        return Sweep(suite, supervisor.conditions.gpu)


def _run_sweep(supervisor: Supervisor, sweep: Sweep, out: Path | None, resume: Path | None, observe: Observer) -> Path:
    sources, conditions, header = Sources(), supervisor.conditions, new_header(sweep.info)
    earlier = load_run(resume) if resume else None
    path = resume or out or default_path(header)
    points = _still_to_do(earlier, sweep, conditions, sources, path) if earlier else sweep.points
    changed = sweep.info if earlier and earlier.suite != sweep.info else None
    index = max(segment.index for segment in earlier.segments) if earlier else -1
    recorded: Conditions | None = None

    with open_run(path, resume=bool(earlier)) as writer:

        def current_segment() -> int:
            nonlocal index, recorded, changed
            if supervisor.conditions != recorded:
                index, recorded = index + 1, supervisor.conditions
                writer.append(new_segment(index, recorded, sweep.suite.file.folder, changed))
                changed = None
            return index

        if earlier:
            writer.mend_last_line()
        else:
            writer.append(header)
        if points or changed:
            current_segment()
        observe(Progress(sweep.info.name, path, 0, len(points), None))
        with closing(run_points(supervisor, sweep, points, sources)) as results:
            for done, result in enumerate(results, 1):
                writer.append(replace(result, segment=current_segment()))
                observe(Progress(sweep.info.name, path, done, len(points), result))
    return path


def _still_to_do(earlier: Run, sweep: Sweep, conditions: Conditions, sources: Sources, path: Path) -> list[Point]:
    last = earlier.segments[-1]
    if earlier.suite.name != sweep.info.name:
        raise BenchError(f"{path} is a run of '{earlier.suite.name}', not of '{sweep.info.name}'. Start a new run.")
    if last.device != conditions.device:
        kind = "timed run" if earlier.timed else "dry run"
        raise BenchError(f"{path} is a {kind}, and a file cannot hold both kinds. Start a new run.")
    if last.gpu.name != conditions.gpu.name:
        raise BenchError(f"{path} was run on {last.gpu.name}, and this is {conditions.gpu.name}. Start a new run.")
    # A skipped point is tried again: it costs nothing, and memory may have come free.
    done = {r.key: (r.problem_hash, r.code_hash) for r in earlier.results if r.status != "skipped"}
    return [p for p in sweep.points if done.get(p.key) != (problem_hash(p, sources), code_hash(p, sources))]
