from enum import StrEnum
from typing import Annotated

from typer import Option

from bench.cli.options import (
    Energy,
    GpuType,
    Jobs,
    Minutes,
    NoReport,
    Out,
    Partition,
    Resume,
    Sbatch,
    Settings,
    Slurm,
    Suites,
    Watching,
)
from bench.cli.run import cluster_of, run_where_asked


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
    watch: Watching = False,
    slurm: Slurm = False,
    jobs: Jobs = 4,
    minutes: Minutes = 60,
    partition: Partition = None,
    gpu_type: GpuType = None,
    sbatch: Sbatch = None,
) -> None:
    """Search the sweep for each kernel's best configuration on each problem, and write a report."""
    from bench.runner.options import Options
    from bench.runner.searching import Searching

    searching = Searching.of(budget, seed, objective and objective.value)
    options = Options(settings or (), out, resume, trace, energy=energy, searching=searching)
    cluster = cluster_of(slurm, jobs, minutes, partition, gpu_type, sbatch)
    run_where_asked(suites, device, options, not no_report, watch, cluster)
