from enum import StrEnum
from typing import Annotated

import typer

from bench.cli.options import Index, NoReport, Out, Points, Settings, Suite

NOT_KEPT = (
    "The capture was not kept: nsys copies the environments of your other processes into it, and neither setpriv nor "
    "unshare could prevent that here. For a timeline, run `nsys profile --cuda-graph-trace=node bench run SUITE`."
)


class Tool(StrEnum):
    ncu = "ncu"
    nsys = "nsys"


def profile(
    suite: Suite,
    tool: Annotated[Tool, typer.Option(help="ncu gives counters; nsys, the kernels that each point launches.")],
    settings: Settings = None,
    points: Points = None,
    out: Out = None,
    no_report: NoReport = False,
    device: Index = 0,
) -> None:
    """Time a suite, and join a profiler's view to its points."""
    from bench.cli.console import progress_bar, say
    from bench.cli.suites import present
    from bench.devices.choice import Target
    from bench.runner.options import Options
    from bench.workflows.profile import profile_suite

    options, target = Options(settings or (), out, points=points or ()), Target(device)
    with progress_bar() as observe:
        path, reports = profile_suite(suite, tool.value, target, options, observe)
    passed = present(suite, path, target, options, not no_report)
    for report in reports:
        say(f"Capture: {report}" if report else NOT_KEPT)
    raise typer.Exit(0 if passed else 1)
