"""A suite shared between Slurm jobs. Each writes a run of its own, and those are merged as they end."""

import shutil
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bench.devices.choice import Target, choose_targets
from bench.errors import BenchError
from bench.hardware.cards import DEFAULT_CARD, named_gpu
from bench.model.records import Dropped
from bench.runner.options import Options
from bench.runner.progress import Observer, Progress, quietly
from bench.runner.supervisor import Supervisor
from bench.store.names import run_name
from bench.store.reader import load_run
from bench.store.writer import new_header, open_run
from bench.suites.python.load import PythonFile
from bench.suites.yaml.space import YamlSpace
from bench.workflows.run import load_suites, run_suites, space_on

POLL_S = 3


@dataclass(frozen=True)
class Cluster:
    jobs: int
    minutes: int
    partition: str | None = None
    gpu_type: str | None = None


def _job(suite: str, device: str, options: Options) -> None:
    run_suites([suite], choose_targets(device), options)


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
    (loaded,) = load_suites([suite], options)
    # Any card will do to find a bad suite before it has waited in a queue.
    card = named_gpu(DEFAULT_CARD)
    if isinstance(loaded, PythonFile):
        with Supervisor(Target(emulated=card)) as supervisor:
            info = space_on(supervisor, loaded).info
    else:
        info = YamlSpace(loaded, lambda: card).info
    path = options.resume or options.out or Path("results", f"{run_name(new_header(info))}.jsonl")
    folder = path.with_name(f"{path.stem}-jobs").absolute()
    lost = _merge(path, sorted(folder.glob("*.jsonl")))  # Left by a bench that was killed while it waited.

    executor = submitit.SlurmExecutor(folder)
    request = {"partition": cluster.partition, "time": cluster.minutes, "job_name": "bench", "nodes": 1}
    # A dry run needs no GPU.
    gres = None if device == "auto" else ":".join(filter(None, ["gpu", cluster.gpu_type, "1"]))
    executor.update_parameters(**{name: value for name, value in (request | {"gres": gres}).items() if value})
    shared = replace(options, settings=loaded.settings, resume=None, done_in=path.absolute() if path.exists() else None)
    shards = [replace(shared, out=folder / f"{i}.jsonl", shard=(i, cluster.jobs)) for i in range(cluster.jobs)]
    try:
        jobs = executor.map_array(_job, [suite] * len(shards), [device] * len(shards), shards)
    except submitit.core.utils.FailedJobError as error:
        raise BenchError(f"Slurm refused the jobs: {str(error).strip().splitlines()[0]}") from None
    try:
        for done, job in enumerate(jobs):
            observe(Progress("jobs", done, len(jobs), path))
            _wait(job.job_id)
            if not job.paths.result_pickle.exists():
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


def _wait(job_id: str) -> None:
    """Asks squeue, since submitit's own check needs an accounting database, which not every cluster has."""
    while True:
        asked = subprocess.run(["squeue", "--noheader", "--array", "--jobs", job_id], capture_output=True, text=True)
        # Any other failure is a busy controller, which says nothing about the job.
        if "Invalid job id" in asked.stderr or not (asked.returncode or asked.stdout.strip()):
            return
        time.sleep(POLL_S)


def _merge(path: Path, shards: Sequence[Path]) -> list[str]:
    """Move each shard's records to the end of the run. Says which could not be."""
    refused = []
    for shard in shards:
        with open_run(shard, resume=True):  # Refuses while its job is still writing.
            # A job that died at its start has left a header at most. Any other shard is kept unless it loads.
            run = load_run(shard) if shard.read_bytes().count(b"\n") > 1 else None
        earlier = load_run(path) if path.exists() else None
        if run and earlier and (run.gpu.name, run.timed) != (earlier.gpu.name, earlier.timed):
            aside = shard.rename(path.with_name(f"{run_name(run.header)}.jsonl"))
            refused.append(
                f"A job ran on {run.gpu.name}, so its points are in {aside}. Choose a model with --gpu-type."
            )
            continue
        if run:
            first = earlier.next_segment_index if earlier else 0
            changed = run.suite if earlier and earlier.suite != run.suite else None
            with open_run(path, resume=bool(earlier)) as writer:
                writer.begin(None if earlier else run.header)
                for segment in run.segments:
                    writer.append(replace(segment, index=first + segment.index, suite=changed))
                for name in run.ceilings.keys() - (earlier.ceilings if earlier else {}).keys():
                    writer.append(run.ceilings[name])
                for result in run.results:
                    writer.append(replace(result, segment=first + result.segment))
                for trace in run.traces.values():
                    writer.append(trace)
                for key in sorted(run.dropped):
                    writer.append(Dropped(key=key))
        shard.unlink()
    return refused
