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
    bisect_minutes: Annotated[
        float, Option(min=0, help="For each suite: how long to look for first bad commits.")
    ] = 10,
    junit: JUnit = None,
    summary: Summary = None,
    no_report: NoReport = False,
) -> None:
    """Run, judge against a history, and add to it."""
    from bench.cli.console import progress_bar
    from bench.cli.verdicts import Outputs, present_histories, say_passed_over
    from bench.devices.choice import Target
    from bench.runner.options import Options
    from bench.runner.supervisor import Supervisor
    from bench.workflows.nightly import Nightly, run_night
    from bench.workflows.run import load_suites

    load_suites(suites, options := Options(settings or ()))
    plan, histories = Nightly(history, floor / 100, 60 * bisect_minutes, say_passed_over), []
    with progress_bar() as observe:
        for suite in suites:
            with Supervisor(Target(device)) as supervisor:
                histories.append(run_night(suite, supervisor, plan, options, observe))
    present_histories(histories, history, Outputs(form, junit, summary, not no_report))
