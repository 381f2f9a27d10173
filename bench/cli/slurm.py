"""`--slurm`."""

from collections.abc import Sequence

import typer

from bench.cli.console import progress_bar, say
from bench.cli.suites import present
from bench.devices.choice import Target
from bench.runner.options import Options
from bench.workflows.run import load_suites
from bench.workflows.slurm import Cluster, run_on_slurm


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
