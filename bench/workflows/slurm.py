"""A suite shared between Slurm jobs. Each writes a run of its own, and those are merged as they end."""

import math
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bench.devices.choice import Target, choose_targets
from bench.errors import BenchError
from bench.hardware.cards import DEFAULT_CARD, named_gpu
from bench.model.run import Run
from bench.runner.options import Options
from bench.runner.progress import Observer, Progress, quietly
from bench.runner.supervisor import Supervisor
from bench.store.merging import append_run
from bench.store.names import run_name
from bench.store.reader import load_run
from bench.store.writer import new_header, open_run
from bench.suites.python.load import PythonFile
from bench.suites.yaml.space import YamlSpace
from bench.workflows.run import load_suites, run_suites, space_on

POLL_S = 3
# The states that a job does not leave. One that was preempted, or lost its node, shows as these only if not requeued.
ENDED = (
    "COMPLETED",
    "CANCELLED",
    "FAILED",
    "TIMEOUT",
    "NODE_FAIL",
    "PREEMPTED",
    "BOOT_FAIL",
    "DEADLINE",
    "OUT_OF_MEMORY",
)
# NFS may take a minute to show a file that another machine has made.
FILE_LAG_S = 90
OWN_OPTIONS = {"time": ": use --minutes", "array": ": use --jobs", "output": "", "error": ""}


@dataclass(frozen=True)
class Cluster:
    """`sbatch` has further options, each as NAME=VALUE or NAME. One with an empty value is left out of the request."""

    jobs: int
    minutes: int
    partition: str | None = None
    gpu_type: str | None = None
    sbatch: Sequence[str] = ()

    def request(self, with_gpu: bool) -> dict[str, object]:
        gres = ":".join(filter(None, ["gpu", self.gpu_type, "1"])) if with_gpu else None
        asked = {"partition": self.partition, "time": self.minutes, "job_name": "bench", "nodes": 1, "gres": gres}
        for option in self.sbatch:
            if not (match := re.fullmatch(r"(?:--)?([a-z][\w-]+)(?:[= ](.*))?", option.strip())):
                raise BenchError(
                    f"--sbatch {option}: write it as NAME=VALUE with sbatch's long name, as in account=lab."
                )
            name = match[1].replace("-", "_")
            if name in OWN_OPTIONS:
                raise BenchError(f"--sbatch {option}: bench sets that itself{OWN_OPTIONS[name]}.")
            asked[name] = True if match[2] is None else match[2]
        return {name: value for name, value in asked.items() if value}


def _job(suite: str, device: str, options: Options) -> None:
    """Slurm starts a requeued job from the top. So each start has a file of its own, and goes on from the others."""
    assert options.out
    starts = sorted(options.out.parent.glob(f"{options.out.stem}-*.jsonl"))
    with tempfile.TemporaryDirectory() as scratch:
        done = Path(scratch, "done.jsonl")
        if options.done_in:
            shutil.copy(options.done_in, done)
        for run in filter(None, map(_loaded, starts)):
            append_run(done, run)
        out = options.out.with_stem(f"{options.out.stem}-{len(starts):03}")
        run_suites([suite], choose_targets(device), replace(options, out=out, done_in=done if done.exists() else None))


def run_on_slurm(
    suite: str, device: str, cluster: Cluster, options: Options, observe: Observer = quietly
) -> tuple[Path, list[str]]:
    """The run file, and what became of each job that did not finish."""
    try:
        import submitit
    except ImportError:
        raise BenchError("--slurm needs submitit. Install bench with its slurm extra.") from None
    if not shutil.which("sbatch"):
        raise BenchError("sbatch was not found. Run this on a cluster's login node.")
    request = cluster.request(with_gpu=device != "auto")  # A dry run needs none.
    (loaded,), searching = load_suites([suite], options), options.searching
    if searching and device == "auto":
        raise BenchError("A search needs true times, so its jobs need a GPU. Leave out --device auto.")
    if searching and 60 * cluster.minutes <= searching.seconds < math.inf:
        raise BenchError(
            f"Slurm would end each job after {cluster.minutes} minutes, within its budget. Raise --minutes."
        )
    # Any card will do to find a bad suite before it has waited in a queue.
    card = named_gpu(DEFAULT_CARD)
    if isinstance(loaded, PythonFile):
        with Supervisor(Target(emulated=card)) as supervisor:
            info = space_on(supervisor, loaded, searched=bool(searching)).info
    else:
        info = YamlSpace(loaded, lambda: card, bool(searching)).info
    path = options.resume or options.out or Path("results", f"{run_name(new_header(info))}.jsonl")
    folder = path.with_name(f"{path.stem}-jobs").absolute()
    lost = _merge(path, sorted(folder.glob("*.jsonl")))  # Left by a bench that was killed while it waited.

    executor = submitit.SlurmExecutor(folder)
    executor.update_parameters(time=cluster.minutes, additional_parameters=request)
    shared = replace(options, settings=loaded.settings, resume=None, done_in=path.absolute() if path.exists() else None)
    if searching and math.isfinite(searching.points):
        shared = replace(shared, searching=replace(searching, points=math.ceil(searching.points / cluster.jobs)))
    shards = [replace(shared, out=folder / f"{i}.jsonl", shard=(i, cluster.jobs)) for i in range(cluster.jobs)]
    try:
        jobs = executor.map_array(_job, [suite] * len(shards), [device] * len(shards), shards)
    except submitit.core.utils.FailedJobError as error:
        raise BenchError(f"Slurm refused the jobs: {str(error).strip().splitlines()[0]}") from None
    try:
        for done, job in enumerate(jobs):
            observe(Progress("jobs", done, len(jobs), path))
            result = job.paths.result_pickle
            if not (_appears(result) if _wait(job.job_id) in ("COMPLETED", "") else result.exists()):
                lost.append(f"Job {job.job_id} was lost; its log is in {folder}.")
            elif failure := job.exception():
                cause = [line for line in str(failure).splitlines() if "Error" in line][-1:]
                lost.append(f"Job {job.job_id} failed: {''.join(cause)}")
    except KeyboardInterrupt:
        for job in jobs:
            job.cancel(check=False)
            _wait(job.job_id)
        raise
    finally:
        lost += _merge(path, sorted(folder.glob("*.jsonl")))
    if not path.exists():
        raise BenchError(f"No job measured anything. {lost[0]}")
    if not lost:
        shutil.rmtree(folder)
    return path, lost


def _wait(job_id: str) -> str:
    """Its last state, if Slurm still knows it. submitit's own check needs an accounting database, which some lack."""
    while True:
        command = ["squeue", "--noheader", "--array", "--states=all", "--format=%T", "--jobs", job_id]
        asked = subprocess.run(command, capture_output=True, text=True)
        state = asked.stdout.strip()
        # Any other failure is a busy controller, which says nothing about the job.
        if "Invalid job id" in asked.stderr or (not asked.returncode and state in ("", *ENDED)):
            return state
        time.sleep(POLL_S)


def _appears(path: Path) -> bool:
    """Listing the folder makes NFS look again."""
    deadline = time.monotonic() + FILE_LAG_S
    while path not in path.parent.iterdir() and time.monotonic() < deadline:
        time.sleep(1)
    return path.exists()


def _loaded(shard: Path) -> Run | None:
    """A job that died at its start has left a header at most. Any other shard must load."""
    return load_run(shard) if shard.read_bytes().count(b"\n") > 1 else None


def _merge(path: Path, shards: Sequence[Path]) -> list[str]:
    """Move each shard's records to the end of the run. Says which could not be."""
    refused = []
    for shard in shards:
        with open_run(shard, resume=True):  # Refuses while its job is still writing.
            run = _loaded(shard)
        if run and not append_run(path, run):
            aside = shard.rename(path.with_name(f"{run_name(run.header)}.jsonl"))
            refused.append(
                f"A job ran on {run.gpu.name}, so its points are in {aside}. Choose a model with --gpu-type."
            )
        else:
            shard.unlink()
    return refused
