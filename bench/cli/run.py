from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from typer import Option

from bench.cli.options import (
    Energy,
    GpuType,
    Jobs,
    Minutes,
    NoReport,
    Out,
    Partition,
    Points,
    Resume,
    Sbatch,
    Settings,
    Slurm,
    Suites,
    Watching,
)
from bench.errors import BenchError

if TYPE_CHECKING:
    from bench.devices.choice import Target
    from bench.runner.options import Options
    from bench.workflows.slurm import Cluster


def run(
    suites: Suites,
    settings: Settings = None,
    points: Points = None,
    out: Out = None,
    no_report: NoReport = False,
    device: Annotated[
        str, Option(metavar="N|all|auto", help="The GPU, or all of them. auto does a dry run if there is no driver.")
    ] = "0",
    resume: Resume = None,
    trace: Annotated[bool, Option("--trace", help="Also record when and on which SM each block runs.")] = False,
    energy: Energy = False,
    debug: Annotated[bool, Option("--debug", help="Run each point once in this process, built with -G.")] = False,
    watch: Watching = False,
    slurm: Slurm = False,
    jobs: Jobs = 4,
    minutes: Minutes = 60,
    partition: Partition = None,
    gpu_type: GpuType = None,
    sbatch: Sbatch = None,
) -> None:
    """Verify and time every point on a GPU, and write a report."""
    from bench.devices.choice import choose_targets
    from bench.runner.options import Options

    options = Options(settings or (), out, resume, trace, points=points or (), energy=energy)
    cluster = cluster_of(slurm, jobs, minutes, partition, gpu_type, sbatch)
    if not debug:
        run_where_asked(suites, device, options, not no_report, watch, cluster)
    elif out or resume or trace or energy or slurm or watch:
        raise BenchError(
            "--debug runs here and saves nothing: it takes no --out, --resume, --trace, --energy, --slurm or --watch."
        )
    else:
        from bench.cli.debug import debug_and_present

        debug_and_present(suites, choose_targets(device)[0], options)


def cluster_of(
    slurm: bool, jobs: int, minutes: int, partition: str | None, gpu_type: str | None, sbatch: list[str] | None
) -> "Cluster | None":
    if not slurm:
        if partition or gpu_type or sbatch:
            raise BenchError("--partition, --gpu-type and --sbatch go with --slurm.")
        return None
    from bench.workflows.slurm import Cluster

    return Cluster(jobs, minutes, partition, gpu_type, sbatch or ())


def run_where_asked(
    suites: Sequence[str], device: str, options: "Options", with_report: bool, watch: bool, cluster: "Cluster | None"
) -> None:
    from bench.devices.choice import choose_targets

    if watch and (cluster or device == "all" or len(suites) > 1):
        raise BenchError("--watch keeps one suite on one GPU, so it takes no --slurm or --device all.")
    if cluster:
        from bench.cli.slurm import submit_and_present

        submit_and_present(suites, device, cluster, options, with_report)
    else:
        start_and_run(suites, choose_targets(device), options, with_report, watch)


def start_and_run(
    suites: Sequence[str], targets: Sequence["Target"], options: "Options", with_report: bool, watch: bool = False
) -> None:
    """The workers start first, so that they load while this process does."""
    from bench.runner.supervisor import supervising

    with supervising(targets, young=True) as supervisors:
        if watch:
            from bench.cli.watch import watch_and_present

            watch_and_present(suites[0], supervisors[0], options, with_report)
        else:
            from bench.cli.suites import run_and_present

            run_and_present(suites, supervisors, options, with_report)
