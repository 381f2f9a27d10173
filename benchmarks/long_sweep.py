"""Whether a point of a 5,000-point sweep costs what one of a 500-point sweep does, and memory stays flat.

python benchmarks/long_sweep.py
"""

import re
import tempfile
import time
from pathlib import Path

import pynvml

from bench.devices.choice import Target
from bench.runner.options import Options
from bench.runner.progress import Progress
from bench.workflows.run import run_suites

BLOCKS = "block={from: 64, to: 640, step: 64}"
SMALLEST, LARGEST = 2**20, 2**22


def resident_mib(pid: str) -> float:
    return int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def memory_mib() -> list[float]:
    """Of this process, its worker, and the first GPU."""
    workers = [pid for file in Path("/proc/self/task").glob("*/children") for pid in file.read_text().split()]
    on_gpu = pynvml.nvmlDeviceGetMemoryInfo(pynvml.nvmlDeviceGetHandleByIndex(0)).used / 2**20
    return [resident_mib("self"), sum(map(resident_mib, workers)), on_gpu]


def sweep(count: int, folder: Path) -> str:
    """The same range of sizes, in finer steps. Memory is the peak over each half; time leaves out the first tenth."""
    marks: list[tuple[float, list[float]]] = []

    def observe(progress: Progress) -> None:
        if progress.total == count and progress.done and progress.done % (count // 50) == 0:
            marks.append((time.perf_counter(), memory_mib()))

    step = (LARGEST - SMALLEST) // (count // 10)
    sizes = f"size={{from: {SMALLEST + step}, to: {LARGEST}, step: {step}}}"
    suite = folder / "long.yaml"
    suite.write_text("use: saxpy\nsweep: {kernel: vectorised}")
    run_suites([suite], [Target()], Options([sizes, BLOCKS], folder / f"{count}.jsonl"), observe)
    (started, _), (ended, _) = marks[4], marks[-1]
    early, late = (map(max, *(memory for _, memory in half)) for half in (marks[:25], marks[25:]))
    memory = " | ".join(f"{before:,.0f}; {after:,.0f}" for before, after in zip(early, late, strict=True))
    return f"| {count:,} | {1e3 * (ended - started) / (count - count // 10):.1f} | {memory} |"


def main() -> None:
    pynvml.nvmlInit()
    print("| Points | ms a point | Command, MiB | Worker, MiB | GPU, MiB |\n" + "| --- " * 5 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for count in (500, 5000):
            print(sweep(count, Path(scratch)), flush=True)


if __name__ == "__main__":
    main()
