"""How soon the first answer comes: from a new process, a save, a crash, and a second call of `bench.run`.

    python benchmarks/startup.py

It needs a GPU and PyTorch. Bytecode must be installed, or every start reads seconds high. Caches are warm, but each
save is a text that has never been compiled.
"""

import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path

import bench
from bench.devices.choice import Target
from bench.runner.options import Options
from bench.runner.progress import Progress
from bench.workflows.run import run_suites

ROUNDS = 9
CONTEXT = "import cupy; cupy.cuda.Device().synchronize()"
KERNEL = """// {}
__global__ void scale(int n, const float* x, float* y) {{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = 3 * x[i];
}}
"""
ARRAYS = "params: {n: 2^20}\narrays: {x: {shape: n, dtype: float}, y: {shape: n, dtype: float}}\nexpect: {y: 3 * x}\n"
LAUNCHED = ARRAYS + "kernels: {scale: {source: scale.cu, args: [n, x, y], block: 256, threads: n}}"
CALLED = ARRAYS + f'kernels: {{scale: {{call: "scale.py:scale"}}}}\nsweep: {{turn: {{from: 1, to: {2 * ROUNDS + 2}}}}}'
# Every other point fails an assertion on the GPU, which ends its context.
CRASHING = """import torch
def scale(turn, x, y):
    if turn % 2:
        torch._assert_async(x[0] > 9)
    torch.mul(x, 3, out=y)
"""


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def row(title: str, times_s: Sequence[float]) -> None:
    print(f"| {title} | {statistics.median(times_s):.2f} | {max(times_s):.2f} |", flush=True)


def python(*arguments: str) -> float:
    return seconds(lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True))


def whole_process() -> None:
    """In turns. The first round fills the caches."""
    command = ("-m", "bench", "run", "launched.yaml", "--no-report")
    rounds = [(python("-c", CONTEXT), python(*command), python(*command[:-1])) for _ in range(ROUNDS + 1)][1:]
    titles = (
        "Python importing CuPy and making a context",
        "`bench run` of one point, `--no-report`",
        "With its report",
    )
    for title, times_s in zip(titles, zip(*rounds, strict=True), strict=True):
        row(title, times_s)


def watching() -> None:
    command = [sys.executable, "-m", "bench", "run", "launched.yaml", "--watch", "--no-report"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        assert process.stdout
        lines = iter(process.stdout.readline, "")
        assert any("Watching" in line for line in lines)

        def save() -> None:
            Path("scale.cu").write_text(KERNEL.format(uuid.uuid4()))
            assert any(line.split()[:2] == ["scale", "verified"] for line in lines)

        times_s = []
        for _ in range(ROUNDS):
            time.sleep(0.5)
            times_s.append(seconds(save))
        process.send_signal(signal.SIGTERM)
    row("From a save to its verified time, under `--watch`", times_s)


def after_a_crash() -> None:
    marks: list[float] = []

    def observe(progress: Progress) -> None:
        if progress.stage == "called" and progress.done:
            marks.append(time.perf_counter())

    (path,) = run_suites(["called.yaml"], [Target()], Options(), observe)
    assert list(bench.load(path).status) == ["crashed", "ok"] * (ROUNDS + 1)
    row("From a crash to the next PyTorch point's time", [b - a for a, b in zip(marks[::2], marks[1::2], strict=True)])


def main() -> None:
    print("| What | Median, s | Longest |\n| --- | --- | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        files = {"scale.cu": KERNEL.format(""), "scale.py": CRASHING, "launched.yaml": LAUNCHED, "called.yaml": CALLED}
        for name, text in files.items():
            Path(name).write_text(text)
        whole_process()
        watching()
        after_a_crash()
        calls_s = [seconds(lambda: bench.run("launched.yaml")) for _ in range(ROUNDS + 1)]
        row("`bench.run` of one point, after its first call", calls_s[1:])


if __name__ == "__main__":
    main()
