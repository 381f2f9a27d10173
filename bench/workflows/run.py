"""Running suites into run files, on GPUs or as a dry run."""

import pickle
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from bench.devices.choice import Target
from bench.engine.task import Checkout, Question
from bench.errors import BenchError
from bench.model.space import Space
from bench.runner.executor import Executor
from bench.runner.options import Options
from bench.runner.progress import Observer, Progress, quietly
from bench.runner.recording import record
from bench.runner.runner import Runner
from bench.runner.supervisor import supervising
from bench.store.names import file_stem
from bench.store.reader import load_run
from bench.suites.load import SuiteFile, suite_file
from bench.suites.python.load import PythonFile, described_suite
from bench.suites.yaml.space import YamlSpace


@dataclass(frozen=True)
class Saved:
    """A finished run. `suite` is the name or path that was given."""

    suite: str
    target: Target
    path: Path


def run_suites(
    names: Sequence[str | Path], targets: Sequence[Target], options: Options, observe: Observer = quietly
) -> list[Path]:
    """In workers of their own."""
    with supervising(targets) as supervisors:
        return [saved.path for saved in run_on(supervisors, names, options, observe)]


def run_on(
    executors: Sequence[Executor], names: Sequence[str | Path], options: Options, observe: Observer = quietly
) -> list[Saved]:
    """A run for each suite and GPU model. No suite starts until all have been found good."""
    suites = load_suites(names, options)
    space_of = partial(space_on, searched=bool(options.searching))
    first = [space_of(executors[0], suite) for suite in suites]
    observe(Progress("starting", 0, 0))
    models = _by_model(executors, options.resume)
    plans = [
        (model, cards, first if cards[0] is executors[0] else [space_of(cards[0], suite) for suite in suites])
        for model, cards in models.items()
    ]
    saved = []
    for model, cards, spaces in plans:
        own = options
        if options.out and len(models) > 1:
            own = replace(options, out=options.out.with_stem(f"{options.out.stem}-{file_stem(model)}"))
        with Runner(*cards) as runner:
            for name, space in zip(names, spaces, strict=True):
                saved.append(Saved(str(name), cards[0].target, run_space(runner, space, own.naming(name), observe)))
    return saved


def run_space(runner: Runner, space: Space, options: Options, observe: Observer) -> Path:
    if not options.searching:
        return record(runner, space, options, observe)
    from bench.workflows.tuning.tuner import tune

    return tune(runner, space, options, observe)


def load_suites(names: Sequence[str | Path], options: Options) -> list[SuiteFile]:
    check_files(len(names), options)
    settings = load_run(options.resume).suite.settings if options.resume and not options.settings else options.settings
    return [suite_file(name, settings) for name in names]


def check_files(suites: int, options: Options) -> None:
    out, resume = options.out, options.resume
    if out and resume:
        raise BenchError("--resume adds to its own file. Leave out --out.")
    if suites > 1 and (out or resume):
        raise BenchError("A run file holds one suite. With --out or --resume, name one.")
    if out and out.exists():
        raise BenchError(f"{out} exists, and no run overwrites another. Choose a new name, or add to it with --resume.")


def space_on(
    executor: Executor, suite: SuiteFile, checkouts: tuple[Checkout, ...] = (), searched: bool = False
) -> Space:
    """A YAML suite waits for the device only if it asks about the card, so most mistakes are found while it opens."""
    if isinstance(suite, PythonFile):
        description = pickle.loads(executor.describe(Question(suite.path, suite.variable, checkouts)))
        suite = described_suite(description, suite.settings)
    return YamlSpace(suite, lambda: executor.target.emulated or executor.conditions.gpu, searched)


def _by_model(executors: Sequence[Executor], resume: Path | None) -> dict[str, list[Executor]]:
    """A resumed run takes only its own model. If there is none, resuming on another says so."""
    models: dict[str, list[Executor]] = {}
    for executor in executors:
        models.setdefault(executor.conditions.gpu.name, []).append(executor)
    if resume and len(models) > 1:
        model = load_run(resume).gpu.name
        return {model: models.get(model) or next(iter(models.values()))}
    return models
