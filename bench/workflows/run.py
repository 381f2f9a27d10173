"""Running suites into run files, on a GPU or as a dry run."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bench.devices.choice import Target, driver_installed
from bench.errors import BenchError
from bench.hardware.cards import DEFAULT_CARD, named_gpu
from bench.records import Conditions, Run
from bench.runner.points import Runner
from bench.runner.supervisor import Supervisor
from bench.store.names import run_name
from bench.store.reader import load_run
from bench.store.writer import RunWriter, new_header, open_run
from bench.suite.load import Suite, load_suite
from bench.suite.plan import Point
from bench.suite.scope import NeedsCardError
from bench.suite.sweep import Sweep
from bench.workflows.ceilings import ceilings_for, needed_by
from bench.workflows.emit import emit_code
from bench.workflows.progress import Observer, Progress, quietly
from bench.workflows.provenance import new_segment


@dataclass(frozen=True)
class Options:
    """`emit` names the kinds of code to write beside the run file: ptx, sass. `points` are ids; none means all."""

    settings: Sequence[str] = ()
    out: Path | None = None
    resume: Path | None = None
    trace: bool = False
    emit: Sequence[str] = ()
    points: Sequence[str] = ()

    def selection(self) -> list[str]:
        """The command-line options that choose the same points."""
        words = [word for setting in self.settings for word in ("--set", setting)]
        return words + [word for point in self.points for word in ("--point", point)]


def choose_target(device: int | str) -> Target:
    if device == "auto":
        return Target() if driver_installed() else Target(emulated=named_gpu(DEFAULT_CARD))
    if not str(device).isdecimal():
        raise BenchError(f"--device takes a GPU's number or auto, not '{device}'.")
    return Target(int(device))


def run_suites(
    names: Sequence[str | Path], target: Target, options: Options, observe: Observer = quietly
) -> Generator[Path, None, None]:
    """Yields each suite's run file when it is complete. No suite starts until all have been found good."""
    suites = _load(names, options)
    with Supervisor(target) as supervisor:
        sweeps = [evaluate(suite, supervisor) for suite in suites]
        with Runner(supervisor) as runner:
            for sweep in sweeps:
                yield _run_sweep(runner, sweep, options, observe)


def _load(names: Sequence[str | Path], options: Options) -> list[Suite]:
    out, resume = options.out, options.resume
    if out and resume:
        raise BenchError("--resume adds to its own file. Leave out --out.")
    if len(names) > 1 and (out or resume):
        raise BenchError("A run file holds one suite. With --out or --resume, name one.")
    if out and out.exists():
        raise BenchError(f"{out} exists, and no run overwrites another. Choose a new name, or add to it with --resume.")
    settings = load_run(resume).suite.settings if resume and not options.settings else options.settings
    return [load_suite(name, settings) for name in names]


def evaluate(suite: Suite, supervisor: Supervisor) -> Sweep:
    """Most suites never ask about the card. Those are evaluated, or refused, while the device is still opening."""
    try:
        return Sweep(suite, None)
    except NeedsCardError:
        return Sweep(suite, supervisor.conditions.gpu)


def chosen_points(sweep: Sweep, options: Options) -> list[Point]:
    if not options.points:
        return sweep.points
    wanted = set(options.points)
    points = [point for point in sweep.points if point.id in wanted]
    if unknown := wanted - {point.id for point in points}:
        raise BenchError(
            f"'{sweep.info.name}' has no point {min(unknown)}. Use the --set options that it was run with."
        )
    return points


class Segments:
    """Starts a new segment whenever the conditions have changed."""

    def __init__(self, writer: RunWriter, sweep: Sweep, earlier: Run | None) -> None:
        self._writer = writer
        self._folder = sweep.suite.file.folder
        self._changed = sweep.info if earlier and earlier.suite != sweep.info else None
        self._index = max(segment.index for segment in earlier.segments) if earlier else -1
        self._conditions: Conditions | None = None

    def index(self, conditions: Conditions) -> int:
        if conditions != self._conditions:
            self._index, self._conditions = self._index + 1, conditions
            self._writer.append(new_segment(self._index, conditions, self._folder, self._changed))
            self._changed = None
        return self._index


def _run_sweep(runner: Runner, sweep: Sweep, options: Options, observe: Observer) -> Path:
    header, supervisor = new_header(sweep.info), runner.supervisor
    path = options.resume or options.out or Path("results", f"{run_name(header)}.jsonl")
    earlier = load_run(path) if options.resume else None
    points = chosen_points(sweep, options)
    if earlier:
        points = _still_to_do(runner, sweep.info.name, points, earlier, path)
    with open_run(path, resume=bool(earlier)) as writer:
        if earlier:
            writer.mend_last_line()
        else:
            writer.append(header)
        segments = Segments(writer, sweep, earlier)
        segments.index(supervisor.conditions)
        runner.builds.start(points, "plan")
        if not runner.emulating:
            held = earlier.ceilings.keys() if earlier else set()
            for ceiling in ceilings_for(runner, needed_by(sweep.points) - held, observe):
                if ceiling.name not in held:
                    writer.append(ceiling)
        observe(Progress(sweep.info.name, 0, len(points), path))
        for done, result in enumerate(runner.run_points(sweep, points), 1):
            writer.append(replace(result, segment=segments.index(supervisor.conditions)))
            observe(Progress(sweep.info.name, done, len(points), path))
        if options.trace and not runner.emulating:
            _trace(runner, sweep, writer, observe)
    emit_code(runner, sweep, options.emit, path)
    return path


def _trace(runner: Runner, sweep: Sweep, writer: RunWriter, observe: Observer) -> None:
    run, keys = load_run(writer.path), {point.key for point in sweep.points}
    results = [r for r in run.results if r.status == "ok" and r.key in keys and r.key not in run.traces]
    for done, trace in enumerate(runner.trace_points(sweep, results), 1):
        writer.append(trace)
        observe(Progress("traces", done, len(results), writer.path))


def _still_to_do(runner: Runner, name: str, points: list[Point], earlier: Run, path: Path) -> list[Point]:
    if earlier.suite.name != name:
        raise BenchError(f"{path} is a run of '{earlier.suite.name}', not of '{name}'. Start a new run.")
    if earlier.timed == runner.emulating:
        kind = "timed run" if earlier.timed else "dry run"
        raise BenchError(f"{path} is a {kind}, and a file cannot hold both kinds. Start a new run.")
    if earlier.gpu.name != runner.gpu.name:
        raise BenchError(f"{path} was run on {earlier.gpu.name}, and this is {runner.gpu.name}. Start a new run.")
    # A skipped point is tried again: it costs nothing, and memory may have come free.
    done = {r.key: (r.problem_hash, r.code_hash) for r in earlier.results if r.status != "skipped"}
    return [point for point in points if done.get(point.key) != runner.hashes(point)]
