"""What `run`, `check` and `profile` all do: run suites, and present each run."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from threading import Thread

import typer

from bench.analysis.commands import command_for
from bench.cli.console import progress_bar, say, show
from bench.devices.choice import Target
from bench.model.records import Result
from bench.runner.emit import code_folder
from bench.runner.options import Options
from bench.runner.progress import Progress
from bench.runner.supervisor import Supervisor
from bench.workflows.run import run_on


def run_and_present(
    suites: Sequence[str], supervisors: Sequence[Supervisor], options: Options, with_report: bool
) -> None:
    if card := supervisors[0].target.emulated:
        say(f"Dry run for {card.name}: nothing is timed.")
    loader = Thread(target=_load_presenters, args=(with_report,))
    with progress_bar() as show_progress:

        def observe(progress: Progress) -> None:
            if loader.ident is None:
                loader.start()
            show_progress(progress)

        runs = run_on(supervisors, suites, options, observe)
    with ThreadPoolExecutor() as background:
        # The driver takes a while to end a context.
        closed = [background.submit(supervisor.close, gently=True) for supervisor in supervisors]
        loader.join()
        passed = [present(run.suite, run.path, run.target, options, with_report) for run in runs]
    for each in closed:
        each.result()
    if card:
        say("Nothing was timed: that takes `bench run` on a GPU.")
    raise typer.Exit(0 if all(passed) else 1)


def _load_presenters(with_report: bool) -> None:
    """pandas and matplotlib load while the GPU works; but not before, so that a bad suite is refused without them."""
    for module in ("report.terminal", "workflows.results", *(["report.page"] if with_report else [])):
        import_module(f"bench.{module}")


def present(suite: str, path: Path, target: Target, options: Options, with_report: bool) -> bool:
    """Show a run, and say whether it passed."""
    from bench.report.terminal import run_view
    from bench.workflows.results import analyse, report

    analysis = analyse(path)

    def repeat(result: Result) -> str:
        if target.emulated:
            return command_for(analysis.run, result, "check", "--gpu", target.emulated.name, suite=suite)
        device = [f"--device={target.index}"] if target.index else []
        return command_for(analysis.run, result, "run", *device, "--debug", suite=suite)

    show(run_view(analysis, repeat))
    say(f"Run: {path}")
    if options.emit:
        say(f"Code: {code_folder(path)}")
    if with_report:
        say(f"Report: {report([analysis])}")
    return analysis.run.passed
