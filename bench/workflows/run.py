"""Running suites into run files, on a GPU or as a dry run."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

from bench.devices.choice import Target, count_gpus, driver_installed
from bench.errors import BenchError
from bench.hardware.cards import DEFAULT_CARD, named_gpu
from bench.records import Conditions, Run
from bench.runner.points import Runner
from bench.runner.supervisor import Supervisor
from bench.runner.team import share_points
from bench.store.names import file_stem, run_name
from bench.store.reader import load_run
from bench.store.writer import RunWriter, new_header, open_run
from bench.suite.load import Suite, load_suite
from bench.suite.plan import Point
from bench.suite.scope import NeedsCardError
from bench.suite.sweep import Sweep, by_problem
from bench.workflows.ceilings import ceilings_for, needed_by
from bench.workflows.emit import emit_code
from bench.workflows.progress import Observer, Progress, quietly
from bench.workflows.provenance import new_segment

UNLIKE_CARDS = ("H100", "T4")


@dataclass(frozen=True)
class Options:
    """`emit` names the kinds of code to write beside the run file: ptx, sass. `points` are ids; none means all.

    With `again`, resuming measures even what the run already holds. `shard` is (index, count) of a share of the
    problems, and `done_in` another run, whose points are left out as resuming would.
    """

    settings: Sequence[str] = ()
    out: Path | None = None
    resume: Path | None = None
    trace: bool = False
    emit: Sequence[str] = ()
    points: Sequence[str] = ()
    again: bool = False
    shard: tuple[int, int] | None = None
    done_in: Path | None = None

    def selection(self) -> list[str]:
        """The command-line options that choose the same points."""
        words = [word for setting in self.settings for word in ("--set", setting)]
        return words + [word for point in self.points for word in ("--point", point)]


def choose_targets(device: int | str) -> list[Target]:
    if device == "auto":
        return [Target() if driver_installed() else Target(emulated=named_gpu(DEFAULT_CARD))]
    if device == "all":
        # With none, opening the first says what is wrong.
        return [Target(index) for index in range(count_gpus() or 1)]
    if not str(device).isdecimal():
        raise BenchError(f"--device takes a GPU's number, all or auto, not '{device}'.")
    return [Target(int(device))]


@dataclass(frozen=True)
class Finished:
    """`suite` is the name or path that was given."""

    suite: str
    target: Target
    path: Path


def run_each(
    names: Sequence[str | Path], targets: Sequence[Target], options: Options, observe: Observer = quietly
) -> list[Finished]:
    """A run for each suite and GPU model. No suite starts until all have been found good."""
    suites = load_suites(names, options)
    with ExitStack() as stack:
        supervisors = [stack.enter_context(Supervisor(target)) for target in targets]
        first = [evaluate(suite, supervisors[0]) for suite in suites]
        teams: dict[str, list[Runner]] = {}
        for supervisor in supervisors:
            runner = stack.enter_context(Runner(supervisor))
            teams.setdefault(runner.gpu.name, []).append(runner)
        if options.resume and len(teams) > 1:
            model = load_run(options.resume).gpu.name
            teams = {model: teams.get(model) or next(iter(teams.values()))}
        plans = []
        for model, team in teams.items():
            leader, own = team[0].supervisor, options
            if options.out and len(teams) > 1:
                own = replace(options, out=options.out.with_stem(f"{options.out.stem}-{file_stem(model)}"))
            sweeps = first if leader is supervisors[0] else [evaluate(suite, leader) for suite in suites]
            plans += [(str(name), team, sweep, own) for name, sweep in zip(names, sweeps, strict=True)]
        return [
            Finished(name, team[0].supervisor.target, _run_sweep(team, sweep, own, observe))
            for name, team, sweep, own in plans
        ]


def run_suites(
    names: Sequence[str | Path], targets: Sequence[Target], options: Options, observe: Observer = quietly
) -> list[Path]:
    return [finished.path for finished in run_each(names, targets, options, observe)]


def load_suites(names: Sequence[str | Path], options: Options) -> list[Suite]:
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
        _refuse_for_any_card(suite)
        return Sweep(suite, supervisor.conditions.gpu)


def _refuse_for_any_card(suite: Suite) -> None:
    """A complaint that two unlike cards share, word for word, is not about the card."""
    complaints: set[str] = set()
    for name in UNLIKE_CARDS:
        try:
            Sweep(suite, named_gpu(name))
            return
        except BenchError as error:
            if str(error) in complaints:
                raise
            complaints.add(str(error))


def chosen_points(sweep: Sweep, options: Options) -> list[Point]:
    """In the order in which they were asked for."""
    if not options.points:
        return sweep.points
    known = {point.id: point for point in sweep.points}
    if unknown := set(options.points) - known.keys():
        raise BenchError(
            f"'{sweep.info.name}' has no point {min(unknown)}. Use the --set options that it was run with."
        )
    return [known[point] for point in dict.fromkeys(options.points)]


class Segments:
    """Starts a new segment for each card, and whenever the conditions on one have changed."""

    def __init__(self, writer: RunWriter, sweep: Sweep, earlier: Run | None) -> None:
        self._writer = writer
        self._folder = sweep.suite.file.folder
        self._changed = sweep.info if earlier and earlier.suite != sweep.info else None
        self._last = earlier.next_segment_index - 1 if earlier else -1
        self._current: dict[str | None, tuple[Conditions, int]] = {}

    def index(self, conditions: Conditions) -> int:
        if conditions != self._current.get(conditions.card_id, (None, 0))[0]:
            self._last += 1
            self._current[conditions.card_id] = conditions, self._last
            self._writer.append(new_segment(self._last, conditions, self._folder, self._changed))
            self._changed = None
        return self._current[conditions.card_id][1]


def _run_sweep(team: Sequence[Runner], sweep: Sweep, options: Options, observe: Observer) -> Path:
    header, runner = new_header(sweep.info), team[0]
    path = options.resume or options.out or Path("results", f"{run_name(header)}.jsonl")
    earlier = load_run(path) if options.resume else None
    points = chosen_points(sweep, options)
    if options.shard:
        index, count = options.shard
        points = [point for problem in by_problem(points)[index::count] for point in problem]
    if (done_in := options.resume or options.done_in) and not options.again:
        points = _still_to_do(runner, sweep.info.name, points, earlier or load_run(done_in), done_in)
    with open_run(path, resume=bool(earlier)) as writer:
        writer.begin(None if earlier else header)
        segments = Segments(writer, sweep, earlier)
        segments.index(runner.supervisor.conditions)
        if not runner.emulating:
            held = earlier.ceilings.keys() if earlier else set()
            for ceiling in ceilings_for(runner, needed_by(sweep.points) - held, observe, points):
                if ceiling.name not in held:
                    writer.append(ceiling)
        observe(Progress(sweep.info.name, 0, len(points), path))
        with closing(share_points(team, sweep, points)) as results:
            for done, (result, conditions) in enumerate(results, 1):
                writer.append(replace(result, segment=segments.index(conditions)))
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
