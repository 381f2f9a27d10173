"""`--watch`."""

import time
from contextlib import suppress

import typer

from bench.cli.console import progress_bar, say, show
from bench.cli.suites import present
from bench.report.changes import changes_view
from bench.runner.options import Options
from bench.runner.supervisor import Supervisor
from bench.workflows.results import analyse
from bench.workflows.watch import Watch


def watch_and_present(suite: str, supervisor: Supervisor, options: Options, with_report: bool) -> None:
    """Ctrl-C is the way out once the first round is done. The whole run is then shown, and gives the exit code."""
    kind = Watch
    if options.searching:
        from bench.workflows.tuning.watching import TuningWatch

        kind = TuningWatch
    watch = kind(supervisor, suite, options.naming(suite))
    with progress_bar() as observe:
        watch.first_round(observe)
    assert watch.path
    present(suite, watch.path, supervisor.target, options, with_report=False)
    say("Watching for changes. Ctrl-C ends it.")
    with suppress(KeyboardInterrupt):
        for this in watch.later_rounds():
            if this.error:
                say(f"error: {this.error}")
            else:
                show(changes_view(analyse(watch.path), this.changes, time.strftime("%H:%M:%S")))
    supervisor.close(gently=True)
    raise typer.Exit(0 if present(suite, watch.path, supervisor.target, options, with_report) else 1)
