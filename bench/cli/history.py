from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bench.cli.options import Floor, Form, JUnit, NoReport, Points, Summary
from bench.errors import BenchError


def history(
    folder: Annotated[Path, Argument(metavar="DIR", help="A folder of runs, at any depth.")],
    accept: Annotated[bool, Option("--accept", help="Take the red points' newest times as normal.")] = False,
    points: Points = None,
    form: Form = None,
    floor: Floor = 1.0,
    junit: JUnit = None,
    summary: Summary = None,
    no_report: NoReport = False,
) -> None:
    """Show trends and change points, and judge the newest runs."""
    from bench.cli.console import say
    from bench.cli.verdicts import Outputs, present_histories, say_passed_over
    from bench.workflows.history import accept_red, read_history

    if points and not accept:
        raise BenchError("--point chooses what to accept, and goes with --accept.")
    if accept:
        say(f"Accepted: {accept_red(folder, floor / 100, points or ())} of the points.")
    histories = [nights for nights, _ in read_history(folder, floor / 100, say_passed_over).values()]
    present_histories(histories, folder, Outputs(form, junit, summary, not no_report))
