"""What `run` and `check` both do: run suites, and present each run."""

from collections.abc import Sequence
from contextlib import closing

import typer

from bench.cli.console import progress_bar, say, show
from bench.devices.choice import Target
from bench.workflows.emit import code_folder
from bench.workflows.run import Options, run_suites


def run_and_present(suites: Sequence[str], target: Target, options: Options, with_report: bool) -> None:
    if target.emulated:
        say(f"Dry run for {target.emulated.name}: nothing is timed.")
    with progress_bar() as observe, closing(run_suites(suites, target, options, observe)) as running:
        paths = list(running)

    # pandas loads only now, so that a bad suite is refused without it.
    from bench.report.terminal import run_view
    from bench.workflows.results import analyse, report

    passed = True
    for path in paths:
        analysis = analyse(path)
        passed &= analysis.run.passed
        show(run_view(analysis))
        say(f"Run: {path}")
        if options.emit:
            say(f"Code: {code_folder(path)}")
        if with_report:
            say(f"Report: {report([analysis])}")
    if target.emulated:
        say("Nothing was timed: that takes `bench run` on a GPU.")
    raise typer.Exit(0 if passed else 1)
