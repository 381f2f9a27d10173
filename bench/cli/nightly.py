from pathlib import Path
from typing import Annotated

from typer import Option

from bench.cli.options import Floor, Form, Index, JUnit, NoReport, Settings, Suites, Summary


def nightly(
    suites: Suites,
    history: Annotated[Path, Option(metavar="DIR", help="The folder of earlier nights. It is made if need be.")],
    settings: Settings = None,
    device: Index = 0,
    form: Form = None,
    floor: Floor = 1.0,
    junit: JUnit = None,
    summary: Summary = None,
    no_report: NoReport = False,
) -> None:
    """Run, judge against a history, and add to it."""
    from bench.cli.console import progress_bar
    from bench.cli.verdicts import Outputs, present_histories
    from bench.devices.choice import Target
    from bench.runner.options import Options
    from bench.workflows.nightly import run_night
    from bench.workflows.run import load_suites

    load_suites(suites, options := Options(settings or ()))
    with progress_bar() as observe:
        histories = [run_night(suite, history, Target(device), options, floor / 100, observe) for suite in suites]
    present_histories(histories, history, Outputs(form, junit, summary, not no_report))
