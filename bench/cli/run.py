from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from typer import Option

from bench.cli.options import Energy, NoReport, Out, Points, Resume, Settings, Suites
from bench.errors import BenchError

if TYPE_CHECKING:
    from bench.devices.choice import Target
    from bench.runner.options import Options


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
    watch: Annotated[bool, Option("--watch", help="Stay up, and on each save measure what has changed.")] = False,
    debug: Annotated[bool, Option("--debug", help="Run each point once in this process, built with -G.")] = False,
    slurm: Annotated[bool, Option("--slurm", help="Share the problems between Slurm jobs of one GPU each.")] = False,
    jobs: Annotated[int, Option(min=1, help="With --slurm: how many jobs.")] = 4,
    minutes: Annotated[int, Option(min=1, help="With --slurm: each job's time limit.")] = 60,
    partition: Annotated[str | None, Option(help="With --slurm: the partition.")] = None,
    gpu_type: Annotated[str | None, Option(help="With --slurm: the type in --gres=gpu:TYPE:1.")] = None,
    sbatch: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="With --slurm: any other option, such as account=lab.")
    ] = None,
) -> None:
    """Verify and time every point on a GPU, and write a report."""
    from bench.devices.choice import choose_targets
    from bench.runner.options import Options

    options = Options(settings or (), out, resume, trace, points=points or (), energy=energy)
    if debug and (out or resume or trace or energy or slurm):
        raise BenchError(
            "--debug saves nothing and runs here, so it takes no --out, --resume, --trace, --energy or --slurm."
        )
    if watch and (debug or slurm or device == "all" or len(suites) > 1):
        raise BenchError("--watch keeps one suite on one GPU, so it takes no --debug, --slurm or --device all.")
    if (partition or gpu_type or sbatch) and not slurm:
        raise BenchError("--partition, --gpu-type and --sbatch go with --slurm.")
    if debug:
        from bench.cli.debug import debug_and_present

        debug_and_present(suites, choose_targets(device)[0], options)
    elif slurm:
        from bench.cli.slurm import submit_and_present
        from bench.workflows.slurm import Cluster

        submit_and_present(
            suites, device, Cluster(jobs, minutes, partition, gpu_type, sbatch or ()), options, not no_report
        )
    else:
        start_and_run(suites, choose_targets(device), options, not no_report, watch)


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
