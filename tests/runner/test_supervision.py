"""Interrupts, kills, full disks and resuming, with real processes."""

import json
import os
import resource
import signal
import time
from pathlib import Path

import pytest

import bench
from bench.devices.choice import Target
from bench.runner.supervisor import Supervisor

SUITE = """
arrays: {y: {shape: n, dtype: float}}
expect: {y: 1}
kernels:
  quick: {source: k.cu, args: [y], block: n, grid: 1}
  waits: {call: "k.py:waits"}
timing: {repeats: 4}
sweep: {n: [1, 2, 3]}
"""
WAITS = """
import os, pathlib, time
def waits(n, y):
    pathlib.Path("worker").write_text(str(os.getpid()))
    for _ in range(600):
        if n == 2 and os.path.exists("hold"): time.sleep(0.1)
    y[:] = 1
"""


@pytest.fixture(params=["check", pytest.param("run", marks=pytest.mark.gpu)])
def verb(request, write):
    write("s.yaml", SUITE)
    write("k.py", WAITS)
    write("value.cuh", "constexpr float value = 1;")
    write("k.cu", '#include "value.cuh"\n__global__ void quick(float* y) { y[threadIdx.x] = value; }')
    return request.param


def points(path):
    lines = path.read_text().splitlines(keepends=True) if path.exists() else []
    records = [json.loads(line) for line in lines if line.endswith("\n")]
    return [(record["kernel"], record["params"]["n"]) for record in records if "kernel" in record]


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def alive(pid):
    status = Path(f"/proc/{pid}/stat")
    return status.exists() and status.read_text().rpartition(")")[2].split()[0] != "Z"


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_loads_and_resumes(command, verb, tmp_path, stop):
    run = tmp_path / "run.jsonl"
    (tmp_path / "hold").touch()
    restore = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    process = command(verb, "s.yaml", "--out", run, "--no-report", wait=False, **restore)
    until(lambda: len(points(run)) == 3)
    second = command(verb, "s.yaml", "--resume", run, "--no-report")
    assert (second.returncode, "another bench is writing" in second.stderr) == (2, True)
    worker = int((tmp_path / "worker").read_text())
    os.kill(process.pid, stop)
    _, messages = process.communicate(timeout=30)
    until(lambda: not alive(worker))
    if stop == signal.SIGINT:
        assert (process.returncode, f"--resume {run}" in messages, "Traceback" in messages) == (130, True, False)
    assert len(bench.load(run)) == 3

    (tmp_path / "hold").unlink()
    assert command(verb, "s.yaml", "--resume", run, "--no-report").returncode == 0
    assert points(run) == [(kernel, n) for n in (1, 2, 3) for kernel in ("quick", "waits")]


def test_a_full_disk_loses_nothing_and_an_edited_header_is_measured_again(command, verb, tmp_path):
    whole, run = tmp_path / "whole.jsonl", tmp_path / "run.jsonl"
    assert command(verb, "s.yaml", "--out", whole, "--no-report").returncode == 0
    room = whole.stat().st_size - 150
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))}
    full = command(verb, "s.yaml", "--out", run, "--no-report", **limit)
    assert (full.returncode, "are saved" in full.stderr, "Traceback" in full.stderr) == (2, True, False)
    assert not run.read_text().endswith("\n")
    assert len(bench.load(run)) == 5

    (tmp_path / "value.cuh").write_text("constexpr float value = 2;")
    assert command(verb, "s.yaml", "--resume", run, "--no-report").returncode == 1
    assert points(run)[5:] == [("quick", 1), ("quick", 2), ("quick", 3), ("waits", 3)]
    table = bench.load(run)
    assert (len(table), set(table[table.kernel == "quick"].status)) == (6, {"wrong_result"})


def test_resume_keeps_its_settings_and_refuses_what_does_not_belong(command, write, tmp_path):
    write("s.yaml", "kernels: {k: {source: k.cu, block: n, grid: 1}}\nsweep: {n: [1, 2, 3]}")
    write("k.cu", "__global__ void k() {}")
    assert command("check", "s.yaml", "--set", "n=7", "--out", "run.jsonl", "--no-report").returncode == 0
    assert command("check", "s.yaml", "--resume", "run.jsonl", "--no-report").returncode == 0
    assert points(tmp_path / "run.jsonl") == [("k", 7)]
    before = (tmp_path / "run.jsonl").read_bytes()
    for arguments, phrase in [
        (["s.yaml", "--resume", "run.jsonl", "--gpu", "L4"], "was run on H100 SXM"),
        (["gemm", "--resume", "run.jsonl", "--set", "size=8"], "is a run of 's'"),
        (["s.yaml", "--out", "run.jsonl"], "no run overwrites another"),
    ]:
        refused = command("check", *arguments)
        assert (refused.returncode, phrase in refused.stderr) == (2, True), refused.stderr
    assert (tmp_path / "run.jsonl").read_bytes() == before


def test_a_device_that_cannot_be_opened_gives_its_cause_each_time():
    with Supervisor(Target(index=999)) as supervisor:
        for _ in range(2):
            with pytest.raises(bench.BenchError, match=r"no GPU 999|No usable GPU"):
                supervisor.conditions  # noqa: B018
