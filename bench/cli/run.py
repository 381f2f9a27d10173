from typing import Annotated

from typer import Option

from bench.cli.options import NoReport, Out, Resume, Settings, Suites


def run(
    suites: Suites,
    settings: Settings = None,
    out: Out = None,
    no_report: NoReport = False,
    device: Annotated[str, Option(metavar="N|auto", help="The GPU. auto does a dry run if there is no driver.")] = "0",
    resume: Resume = None,
    trace: Annotated[bool, Option("--trace", help="Also record when and on which SM each block runs.")] = False,
) -> None:
    """Verify and time every point on a GPU, and write a report."""
    from bench.cli.suites import run_and_present
    from bench.workflows.run import Options, choose_target

    run_and_present(suites, choose_target(device), Options(settings or (), out, resume, trace), not no_report)
