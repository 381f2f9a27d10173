"""bench.time and bench.do_bench, in this process. A suite's worker cannot share it, so each test is a script."""

import subprocess
import sys
from pathlib import Path

import pytest

import bench
from bench.devices.choice import driver_installed


@pytest.mark.gpu
def test_the_example(root):
    done = subprocess.run([sys.executable, root / "examples/time_a_function.py"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    cold, warm, closure = done.stdout.splitlines()
    assert all(part in cold for part in ("µs (", "GB/s", "cold L2", "'graph'"))
    assert ("warm L2" in warm, closure.endswith(" ms")) == (True, True)


@pytest.mark.gpu
@pytest.mark.torch
def test_in_a_process_that_runs_pytorch():
    cases = Path(__file__).with_name("timed_calls.py")
    done = subprocess.run([sys.executable, "-m", "pytest", "-q", "--tb=short", cases], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.skipif(driver_installed(), reason="needs a machine with no NVIDIA driver")
@pytest.mark.parametrize("timer", [bench.time, bench.do_bench])
def test_without_a_gpu(timer):
    with pytest.raises(bench.BenchError, match="No usable GPU"):
        timer(print)


@pytest.mark.parametrize(
    ("timer", "options", "message"),
    [
        (bench.do_bench, {"return_mode": "average"}, "min, max, mean"),
        (bench.do_bench, {"quantiles": [50]}, "from 0 to 1"),
        (bench.time, {"cache": "hot"}, "'cold' or 'warm'"),
    ],
)
def test_a_wrong_option(timer, options, message):
    with pytest.raises(bench.BenchError, match=message):
        timer(print, **options)
