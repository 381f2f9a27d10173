from enum import StrEnum
from typing import Annotated

from typer import Option

from bench.cli.options import Energy, NoReport, Out, Resume, Settings, Suites
from bench.cli.run import start_and_run


class Objective(StrEnum):
    time = "time"
    energy = "energy"


def tune(
    suites: Suites,
    budget: Annotated[
        str | None,
        Option(metavar="60s|500", help="A time, or a number of points. Default: until it no longer gains."),
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="The same seed makes the same choices from the same times.")] = 0,
    objective: Annotated[
        Objective | None, Option(help="What to make least. Default: time, or that of the resumed run.")
    ] = None,
    settings: Settings = None,
    out: Out = None,
    no_report: NoReport = False,
    device: Annotated[str, Option(metavar="N|all", help="The GPU, or all of them.")] = "0",
    resume: Resume = None,
    trace: Annotated[bool, Option("--trace", help="Also record when and where the winners' blocks run.")] = False,
    energy: Energy = False,
) -> None:
    """Search the sweep for each kernel's best configuration on each problem, and write a report."""
    from bench.devices.choice import choose_targets
    from bench.runner.options import Options
    from bench.runner.searching import Searching

    searching = Searching.of(budget, seed, objective and objective.value)
    options = Options(settings or (), out, resume, trace, energy=energy, searching=searching)
    start_and_run(suites, choose_targets(device), options, not no_report)
