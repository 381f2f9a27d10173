from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from bench.cli.options import Form, JUnit, NoReport, Out, Points, Settings, Summary
from bench.errors import BenchError

FLOOR_HELP = "The least change that counts. Default: 1 between runs, and 0.25 between revisions."


def compare(
    names: Annotated[
        list[str],
        Argument(
            metavar="BASE OTHER... | SUITE --against REV | RUN",
            help="Runs on the same or other GPUs; or a suite; or a run that --against wrote.",
        ),
    ],
    against: Annotated[
        str | None, Option(metavar="REV", help="Time the suite in turns with this git revision of it.")
    ] = None,
    settings: Settings = None,
    points: Points = None,
    out: Out = None,
    device: Annotated[int | None, Option(metavar="N", help="With --against: the GPU.")] = None,
    form: Form = None,
    floor: Annotated[float | None, Option(metavar="PERCENT", min=0.01, help=FLOOR_HELP)] = None,
    junit: JUnit = None,
    summary: Summary = None,
    no_report: NoReport = False,
) -> None:
    """Give a verdict on each point, between runs or against a git revision; or across GPUs, a ratio."""
    from bench.model import turns

    least = floor and floor / 100
    paths = [Path(name) for name in names]
    if against is not None:
        if len(names) > 1 or paths[0].suffix == ".jsonl":
            raise BenchError("--against takes one suite, and no run: bench compare SUITE --against REV.")
        paths = [_time_both(names[0], against, settings or [], points or [], out, device or 0, least or turns.FLOOR)]
    elif settings or points or out or device is not None:
        raise BenchError("--set, --point, --out and --device go with --against.")
    elif paths[0].suffix in (".yaml", ".yml") or (len(paths) == 1 and not paths[0].exists()):
        raise BenchError(f"{paths[0]} is not a run. To compare a suite with a git revision, add --against REV.")

    from bench.cli.verdicts import Outputs, present_comparison

    raise typer.Exit(0 if present_comparison(paths, least, Outputs(form, junit, summary, not no_report)) else 1)


def _time_both(
    suite: str, revision: str, settings: list[str], points: list[str], out: Path | None, device: int, floor: float
) -> Path:
    from bench.devices.choice import Target
    from bench.runner.supervisor import supervising

    # The worker starts first, so that it loads while this process does.
    with supervising([Target(device)], young=True) as (supervisor,):
        from bench.cli.console import progress_bar, say
        from bench.runner.options import Options
        from bench.workflows.against import compare_against

        with progress_bar() as observe:
            path = compare_against(suite, revision, supervisor, Options(settings, out, points=points), floor, observe)
    say(f"Run: {path}")
    return path
