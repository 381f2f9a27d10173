from enum import StrEnum
from typing import Annotated

from typer import Option

from bench.cli.options import NoReport, Out, Points, Resume, Settings, Suites
from bench.cli.run import start_and_run
from bench.hardware.cards import DEFAULT_CARD, named_gpu


class Code(StrEnum):
    ptx = "ptx"
    sass = "sass"


def check(
    suites: Suites,
    gpu: Annotated[str, Option(metavar="NAME", help="The card to compile and calculate for.")] = DEFAULT_CARD,
    settings: Settings = None,
    points: Points = None,
    out: Out = None,
    no_report: NoReport = False,
    resume: Resume = None,
    emit: Annotated[list[Code] | None, Option(help="Write each variant's code beside the run file.")] = None,
) -> None:
    """Compile, calculate and verify with no GPU. Times nothing."""
    from bench.devices.choice import Target
    from bench.runner.options import Options

    options = Options(settings or (), out, resume, emit=emit or (), points=points or ())
    start_and_run(suites, [Target(emulated=named_gpu(gpu))], options, not no_report)
