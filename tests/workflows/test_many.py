"""Several devices, a real Slurm of one node, and nights on a GPU."""

import csv
import io
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pytest

import bench
from bench.devices.choice import Target, driver_installed
from bench.errors import BenchError
from bench.hardware.cards import named_gpu
from bench.runner.options import Options
from bench.store.history import run_files
from bench.store.reader import load_run
from bench.workflows.nightly import Nightly, run_night
from bench.workflows.run import run_suites
from bench.workflows.slurm import Cluster, run_on_slurm

SUITE = """
arrays: {y: {shape: n, dtype: float}}
expect: {y: 1}
kernels: {first: {call: "k.py:first"}, second: {call: "k.py:second"}}
sweep: {n: [1, 2, 3, 4]}
"""
CALLS = """
import os, pathlib, subprocess, time
def first(n, y):
    pathlib.Path(__file__).with_name(f"{n}-{os.getpid()}.seen").touch()
    if n == 3 and os.path.exists("lose"):
        subprocess.run(["scancel", "--signal=KILL", os.environ["SLURM_JOB_ID"]])
        time.sleep(30)
    if n == 3 and os.path.exists("requeue"):
        os.remove("requeue")
        subprocess.run(["scontrol", "requeue", os.environ["SLURM_JOB_ID"]])
        time.sleep(60)
    time.sleep(0.3)
    y[:] = 1
def second(n, y): first(n, y)
"""


@pytest.fixture
def suite(write):
    write("k.py", CALLS)
    return write("s.yaml", SUITE)


def test_cards_of_one_model_share_problems_and_each_model_gets_a_run(suite, tmp_path):
    h100, l4 = Target(emulated=named_gpu("H100")), Target(emulated=named_gpu("L4"))
    (shared,) = run_suites([suite], [h100, replace(h100, index=1)], Options(out=tmp_path / "shared.jsonl"))
    seen = [path.stem.split("-") for path in tmp_path.glob("*.seen")]
    assert (sorted(n for n, _ in seen), len({pid for _, pid in seen})) == (["1", "2", "3", "4"], 2)
    assert bench.load(shared).verified.tolist() == [True] * 8
    paths = run_suites([suite], [h100, l4], Options(["n=1"], tmp_path / "r.jsonl"))
    assert [(path.name, len(load_run(path).results)) for path in paths] == [("r-H100_SXM.jsonl", 2), ("r-L4.jsonl", 2)]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture
def slurm():
    """munged, slurmctld and slurmd on loopback, with all their state in one folder. Gives SLURM_CONF."""
    if driver_installed() or os.geteuid() or not all(map(shutil.which, ("munged", "slurmctld", "slurmd", "sbatch"))):
        pytest.skip("needs root, Slurm's daemons and no NVIDIA driver")
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        home.chmod(0o755)
        (home / "key").write_bytes(os.urandom(64))
        (home / "key").chmod(0o600)
        (home / "slurm.conf").write_text(f"""
            ClusterName=test
            SlurmctldHost={socket.gethostname().partition(".")[0]}(127.0.0.1)
            SlurmctldPort={free_port()}
            SlurmdPort={free_port()}
            KillWait=1
            CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
            AuthInfo=socket={home}/socket,cred_expire=5
            ProctrackType=proctrack/linuxproc
            TaskPlugin=task/none
            MpiDefault=none
            SelectType=select/cons_tres
            SelectTypeParameters=CR_CPU
            SchedulerParameters=batch_sched_delay=0,sched_interval=1
            SlurmdParameters=config_overrides
            StateSaveLocation={home}/state
            SlurmdSpoolDir={home}/spool
            SlurmctldPidFile={home}/slurmctld.pid
            SlurmdPidFile={home}/slurmd.pid
            NodeName=node NodeAddr=127.0.0.1 NodeHostname=localhost CPUs=2
            PartitionName=small Nodes=node State=UP
            """)
        variables = {"SLURM_CONF": str(home / "slurm.conf")}
        files = [f"--{name}-file={home}/{name}" for name in ("key", "pid", "seed", "log")]

        def start(command, ready):
            log = stack.enter_context((home / f"{command[0]}.out").open("w"))
            daemon = subprocess.Popen(command, env=os.environ | variables, stdout=log, stderr=log)
            stack.callback(daemon.wait, 30)
            stack.callback(daemon.terminate)
            deadline = time.monotonic() + 60
            while not ready():
                assert daemon.poll() is None and time.monotonic() < deadline, Path(log.name).read_text()
                time.sleep(0.2)

        def states():
            return subprocess.run(["sinfo", "-ho%T"], env=os.environ | variables, capture_output=True, text=True).stdout

        start(["munged", "--foreground", "--force", f"--socket={home}/socket", *files], (home / "socket").exists)
        start(["slurmctld", "-D"], states)
        start(["slurmd", "-D", "-N", "node"], lambda: states().strip() == "idle")
        yield variables


def test_slurm_merges_its_jobs_and_a_lost_job_comes_back_with_resume(command, suite, slurm, tmp_path):
    submit = ["run", "s.yaml", "--slurm", "--jobs", "2", "--device", "auto", "--no-report", "--partition"]
    refused = command(*submit, "absent", "--out", "never.jsonl", env=slurm)
    assert (refused.returncode, "Slurm refused" in refused.stderr) == (2, True), refused.stderr

    (tmp_path / "lose").touch()
    done = command(*submit, "small", "--out", "r.jsonl", env=slurm)
    assert (done.returncode, "was lost" in done.stderr, "--resume r.jsonl" in done.stderr) == (1, True, True), (
        done.stderr
    )
    assert sorted(set(bench.load(tmp_path / "r.jsonl").n)) == [1, 2, 4]

    (tmp_path / "lose").unlink()
    done = command(*submit, "small", "--resume", "r.jsonl", env=slurm)
    assert done.returncode == 0, done.stderr
    assert bench.load(tmp_path / "r.jsonl").verified.tolist() == [True] * 8
    assert ((tmp_path / "r.jsonl").read_text().count('"type":"point"'), (tmp_path / "r-jobs").exists()) == (8, False)


def test_a_requeued_job_goes_on_and_a_file_that_shows_late_is_awaited(command, suite, slurm, write, tmp_path):
    late = f"""\
        #!/bin/sh
        {shutil.which("squeue")} "$@" | tee state
        if grep -q COMPLETED state; then
            for file in r-jobs/*_result.pkl; do mv "$file" hidden; (sleep 2; mv hidden "$file") >/dev/null 2>&1 & done
        fi
        {shutil.which("squeue")} --noheader --format="%b %c %k" >> asked
        """
    write("bin/squeue", late).chmod(0o755)
    (tmp_path / "requeue").touch()
    options = ["--partition=small", "--sbatch=--cpus-per-task=2", "--sbatch", "comment=a b; c", "--sbatch", "requeue"]
    environment = slurm | {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}
    submit = ["run", "s.yaml", "--slurm", "--jobs=1", "--device=auto", "--no-report", "--out=r.jsonl"]
    done = command(*submit, *options, env=environment)
    assert done.returncode == 0, done.stderr
    assert (bench.load(tmp_path / "r.jsonl").verified.sum(), (tmp_path / "requeue").exists()) == (8, False)
    assert [len(list(tmp_path.glob(f"{n}-*.seen"))) for n in (1, 3)] == [1, 2]
    assert "2 a b; c" in (tmp_path / "asked").read_text()


@pytest.mark.parametrize(("option", "message"), [("-A lab", "long name"), ("time=5", "use --minutes")])
def test_options_that_sbatch_cannot_be_given(option, message):
    with pytest.raises(BenchError, match=message):
        Cluster(1, 1, sbatch=[option]).request(with_gpu=True)
    assert "gres" not in Cluster(1, 1, sbatch=["gres=", "gpus=1"]).request(with_gpu=True)


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint")
@pytest.mark.parametrize("name", ["gpu-nightly", "gpu-pull-request"])
def test_the_github_workflows(root, name):
    done = subprocess.run(["actionlint", root / f"examples/nightly/{name}.yml"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_a_nightly_that_lost_its_gpu_does_not_pass(command):
    done = command("nightly", "gemm", "--history", "h", env={"CUDA_VISIBLE_DEVICES": ""})
    assert (done.returncode, "No usable GPU" in done.stderr) == (2, True)


@pytest.mark.gpu
def test_device_all(command, tmp_path):
    assert command("run", "saxpy", "--device", "all", "--set", "size=4096,8192", "--no-report").returncode == 0
    assert {len(load_run(path).results) for path in tmp_path.glob("results/*")} == {58}


@pytest.mark.gpu
def test_nights(command, write, root, tmp_path):
    """The first night, two jobs at once, a new point, a confirmed regression, and accepting it."""
    shutil.copy(root / "benchmarks/slowed.cu", tmp_path)

    def night(slower, sizes, name="s", wait=True):
        write(
            f"{name}.yaml",
            f"""
            arrays: {{sums: {{shape: 256, dtype: int}}}}
            kernels:
              chain: {{source: slowed.cu, args: [n * (100 + {slower}) // 100, sums], block: 256, grid: 1}}
            sweep: {{n: {sizes}}}
            """,
        )
        return command("nightly", f"{name}.yaml", "--history", "h", "--no-report", wait=wait)

    def outcome(done):
        return done.returncode, [row["verdict"] for row in csv.DictReader(io.StringIO(done.stdout))]

    assert outcome(night(0, [8192])) == (0, ["new"])
    assert outcome(night(50, [8192, 4096])) == (1, ["slower", "new"])
    newest = max(tmp_path.glob("h/s/*/*.jsonl"), key=os.path.getmtime)
    assert newest.read_text().count('"type":"point"') == 4
    assert outcome(command("history", "h", "--accept", "--no-report"))[0] == 0
    jobs = [night(0, [64], name, wait=False) for name in ("a", "b")]
    assert [(job.communicate() and job.returncode) for job in jobs] == [0, 0]
    assert len(list(tmp_path.glob("h/*/*/*.jsonl"))) == 4


def test_a_night_with_no_timings_never_enters_the_history(suite, tmp_path, emulator_supervisor):
    with pytest.raises(BenchError, match="holds no timings"):
        run_night(suite, emulator_supervisor, Nightly(tmp_path / "h"), Options(["n=1"]))
    assert run_files(tmp_path / "h") == []


def test_a_damaged_shard_is_never_deleted(suite, write, root, tmp_path, monkeypatch):
    write("bin/sbatch", "#!/bin/sh\nexit 1\n").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
    shard = write("r-jobs/0.jsonl", (root / "results/h100/gemm.jsonl").read_text() + "damage\n")
    with pytest.raises(BenchError, match="not a line of a run file"):
        run_on_slurm(str(suite), "auto", Cluster(1, 1), Options(out=tmp_path / "r.jsonl"))
    assert shard.exists()
