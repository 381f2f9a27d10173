"""What `run`, `check` and `profile` all do: run suites, and present each run."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from threading import Thread

import typer

from bench.cli.console import progress_bar, say, show
from bench.devices.choice import Target
from bench.records import FAILURES
from bench.report.text import printable
from bench.suite.plan import point_id
from bench.workflows.debug import debug_suites
from bench.workflows.emit import code_folder
from bench.workflows.progress import Progress
from bench.workflows.run import Options, load_suites, run_each
from bench.workflows.slurm import Cluster, run_on_slurm


def run_and_present(suites: Sequence[str], targets: Sequence[Target], options: Options, with_report: bool) -> None:
    if card := targets[0].emulated:
        say(f"Dry run for {card.name}: nothing is timed.")
    loader = Thread(target=_load_presenters, args=(with_report,))
    with progress_bar() as show_progress:

        def observe(progress: Progress) -> None:
            if loader.ident is None:
                loader.start()
            show_progress(progress)

        runs = run_each(suites, targets, options, observe)
    if loader.ident:
        loader.join()
    passed = [present(run.suite, run.path, run.target, options, with_report) for run in runs]
    if card:
        say("Nothing was timed: that takes `bench run` on a GPU.")
    raise typer.Exit(0 if all(passed) else 1)


def _load_presenters(with_report: bool) -> None:
    """pandas and matplotlib load while the GPU works; but not before, so that a bad suite is refused without them."""
    import_module("bench.report.page" if with_report else "bench.report.terminal")


def submit_and_present(
    suites: Sequence[str], device: str, cluster: Cluster, options: Options, with_report: bool
) -> None:
    load_suites(suites, options)
    passed = True
    for suite in suites:
        with progress_bar() as observe:
            path, lost = run_on_slurm(suite, device, cluster, options, observe)
        passed &= present(suite, path, Target(), options, with_report) and not lost
        if lost:
            say(f"{' '.join(lost)} For the missing points, add --resume {path}")
    raise typer.Exit(0 if passed else 1)


def present(suite: str, path: Path, target: Target, options: Options, with_report: bool) -> bool:
    """Show a run, and say whether it passed."""
    from bench.report.terminal import run_view
    from bench.workflows.results import analyse, report

    analysis = analyse(path)

    def repeat(key: str) -> str:
        selection = replace(options, settings=analysis.run.suite.settings, points=[point_id(key)]).selection()
        if target.emulated:
            return shlex.join(["bench", "check", suite, *selection, "--gpu", target.emulated.name])
        return shlex.join(
            ["bench", "run", suite, *selection, *[f"--device={target.index}"] * bool(target.index), "--debug"]
        )

    show(run_view(analysis, repeat))
    say(f"Run: {path}")
    if options.emit:
        say(f"Code: {code_folder(path)}")
    if with_report:
        say(f"Report: {report([analysis])}")
    return analysis.run.passed


def debug_and_present(suites: Sequence[str], target: Target, options: Options) -> None:
    statuses = set()
    for name, outcome in debug_suites(suites, target, options):
        passed = "verified" if outcome.verified else "ran, unverified"
        passed += " on the CPU emulator" if target.emulated else ""
        verdict = passed if outcome.status == "untimed" else outcome.status
        print(printable(": ".join(filter(None, [name, verdict, outcome.reason]))), flush=True)
        statuses.add(outcome.status)
    say("Nothing was timed or saved." + " A crash ends a debug run." * ("crashed" in statuses and not target.emulated))
    raise typer.Exit(0 if "untimed" in statuses and statuses.isdisjoint(FAILURES) else 1)
