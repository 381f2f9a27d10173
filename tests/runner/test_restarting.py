"""Workers that are kept, replaced and forked."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import bench
from bench.engine.task import Task
from bench.runner.kept_workers import close_kept
from bench.suites.yaml.load import load_suite
from bench.suites.yaml.space import YamlSpace

SUITE = """
arrays: {y: {shape: 4, dtype: float}}
expect: {y: 1}
kernels: {k: {call: "k.py:k"}}
"""
KERNEL = """
import os, pathlib, ops
def k(y):
    pathlib.Path(__file__).with_name("pid").write_text(str(os.getpid()))
    y[:] = ops.VALUE * float(os.environ.get("SCALE", 1))
"""


@pytest.fixture
def run(write, tmp_path, monkeypatch):
    """Gives whether the point passed, and the worker's id."""
    monkeypatch.chdir(tmp_path)
    write("s.yaml", SUITE)
    write("k.py", KERNEL)
    write("ops.py", "VALUE = 1")
    yield lambda: (bench.run("s.yaml", device="auto").verified[0], int((tmp_path / "pid").read_text()))
    close_kept()


def test_bench_run_keeps_its_worker_until_a_file_or_the_environment_changes(run, write, monkeypatch):
    first = run()
    with pytest.raises(bench.BenchError):
        bench.run("absent.yaml", device="auto")
    assert (first[0], run()) == (True, first)
    write("ops.py", "VALUE = 2")
    second = run()
    monkeypatch.setenv("SCALE", "0.5")
    third = run()
    assert (second[0], third[0], len({first[1], second[1], third[1]})) == (False, True, 3)
    assert not Path(f"/proc/{first[1]}").exists()


def test_a_kept_worker_that_has_died_is_replaced(run):
    _, pid = run()
    os.kill(pid, 9)
    assert run()[0]


def test_a_kept_worker_sees_an_edited_reference_kernel(device):
    suite = """
        arrays: {y: {shape: 1, dtype: float}}
        expect: {y: {kernel: first}}
        kernels:
          first: {source: k.cu, args: [y], block: 1, grid: 1}
          second: {call: "k.py:second"}
        sweep: {kernel: second}
        """
    source = "__global__ void first(float* y) { *y = %d; }"
    device.assert_right(*device.results(suite, cu=source % 1, py="def second(y): y[:] = 1"))
    device.assert_fails(*device.results(suite, cu=source % 2), "wrong_result")


@pytest.mark.gpu
def test_a_kept_worker_holds_no_arrays(tmp_path, monkeypatch):
    import pynvml

    monkeypatch.chdir(tmp_path)
    settings = ["kernel=per_element", "block=256", "cache=cold"]
    pynvml.nvmlInit()
    used = []
    for size in ("2^10", "2^28"):
        assert bench.run("saxpy", settings=[*settings, f"size={size}"]).verified.all()
        used.append(pynvml.nvmlDeviceGetMemoryInfo(pynvml.nvmlDeviceGetHandleByIndex(0)).used)
    close_kept()
    assert used[1] - used[0] < 2**28


@pytest.mark.torch
def test_pytorch_is_not_imported_again_after_each_crash(device, tmp_path):
    results = device.results(
        """
        arrays: {y: {shape: 4, dtype: float}}
        expect: {y: 1}
        kernels: {k: {call: "k.py:k"}}
        sweep: {n: [1, 2, 3, 4]}
        """,
        py="""
        import os, pathlib, signal, sys
        LOADED = "torch" in sys.modules
        import torch
        def k(n, y):
            pathlib.Path(__file__).with_name(f"{n}.seen").write_text(str(LOADED))
            if n % 2: os.kill(os.getpid(), signal.SIGSEGV)
            y.fill_(1)
        """,
    )
    device.assert_right(*results[1::2])
    for result in results[::2]:
        device.assert_fails(result, "crashed", "SIGSEGV")
    assert [(tmp_path / f"{n}.seen").read_text() for n in (2, 4)] == ["True", "True"]


def test_a_task_that_was_sent_ahead_survives_a_crash_and_may_be_abandoned(emulator, write):
    write("k.py", "import os\ndef k(n, y): y[:] = os.abort() if n == 2 else n")
    suite = write("s.yaml", SUITE.replace("y: 1", "y: n") + "sweep: {n: [1, 2, 3, 4, 5]}")
    tasks = [Task("s", point, {}, "run") for point in YamlSpace(load_suite(suite), None).points()]
    asked = [(0, 1), (1, 2), (2, 1), (3, 4), (4, 1)]
    outcomes = [emulator.supervisor.run(tasks[now], tasks[then]) for now, then in asked]
    assert [outcome.verified for outcome in outcomes] == [True, False, True, True, True]
    emulator.assert_right(*emulator.results(suite, ["n=1"]))


def test_a_worker_that_is_a_fork_of_its_command_is_like_any_other(command, write):
    write("s.yaml", SUITE + "sweep: {n: [1, 2]}")
    write(
        "k.py",
        """
        import os, sys
        def k(n, y):
            alone = os.getpgid(0) == os.getpid()
            print("said", os.environ.get("CUDA_LAUNCH_BLOCKING"), alone, os.read(0, 9), flush=True)
            os.abort()
        """,
    )
    done = command("check", "s.yaml", "--no-report", env={"CUDA_LAUNCH_BLOCKING": "1"}, input="typed")
    assert (done.stderr.count("said None True b''"), "said" in done.stdout, "SIGABRT" in done.stdout) == (
        2,
        False,
        True,
    )


def test_a_variable_that_a_tool_was_not_shown_is_found_by_name_and_not_passed_on():
    script = """if True:
        import os, subprocess
        from bench.runner.worker.environment import restore_for_python
        restore_for_python({"HIDDEN": "1", "OTHER": "2"})
        assert (os.environ["HIDDEN"], os.getenv("HIDDEN"), os.environ.get("ABSENT")) == ("1", "1", None)
        assert b"HIDDEN" not in subprocess.check_output(["env"]) + subprocess.check_output(["env"], env=os.environ)
        assert (os.environ.pop("OTHER"), "OTHER" in os.environ) == ("2", False)
        os.environ["HIDDEN"] = os.environ["HIDDEN"]
        assert b"HIDDEN=1" in subprocess.check_output(["env"])
        del os.environ["HIDDEN"]
        assert "HIDDEN" not in os.environ
        """
    done = subprocess.run([sys.executable, "-c", script], cwd=Path(bench.__file__).parents[1], capture_output=True)
    assert done.returncode == 0, done.stderr
