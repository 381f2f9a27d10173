from typing import Annotated

from typer import Option

from bench.cli.options import NoReport, Out, Points, Resume, Settings, Suites
from bench.errors import BenchError


def run(
    suites: Suites,
    settings: Settings = None,
    points: Points = None,
    out: Out = None,
    no_report: NoReport = False,
    device: Annotated[str, Option(metavar="N|auto", help="The GPU. auto does a dry run if there is no driver.")] = "0",
    resume: Resume = None,
    trace: Annotated[bool, Option("--trace", help="Also record when and on which SM each block runs.")] = False,
    debug: Annotated[
        bool, Option("--debug", help="Run each point once in this process, built with -G. No timing.")
    ] = False,
) -> None:
    """Verify and time every point on a GPU, and write a report."""
    from bench.cli.suites import debug_and_present, run_and_present
    from bench.workflows.run import Options, choose_target

    options = Options(settings or (), out, resume, trace, points=points or ())
    if debug and (out or resume or trace):
        raise BenchError("--debug saves nothing, so it takes no --out, --resume or --trace.")
    if debug:
        debug_and_present(suites, choose_target(device), options)
    else:
        run_and_present(suites, choose_target(device), options, not no_report)
