"""`bench tune` on a GPU: the tables of docs/tuning.md. It takes six minutes, most of them Kernel Tuner's.

python benchmarks/tuning.py [large | small | energy]...
"""

import json
import statistics
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from processes import python
from tables import table

import bench
from bench.analysis.numbers import amount

HERE = Path(__file__).parent
OUR_S, THEIR_S = 30, 300
SEEDS = range(3)
# NVML's power is a mean over the last second.
SETTLING_S, READING_S = 1.5, 1.0


def tune(suite: Path, folder: Path, *options: str) -> tuple[Any, float]:
    """From empty caches: the table, and the whole process's time."""
    run = folder / "run.jsonl"
    _, seconds = python("-m", "bench", "tune", suite, "--no-report", "--out", run, *options, caches=folder)
    return bench.load(run), seconds


def measured(suite: Path | str, folder: Path, values: Mapping[str, object], energy: bool = False) -> Any:
    settings = [f"{axis}={value}" for axis, value in values.items()]
    found = bench.run(suite, settings=settings, out=Path(tempfile.mkdtemp(dir=folder), "run.jsonl"), energy=energy)
    assert found["verified"].all()
    return found


def large(folder: Path) -> None:
    """Our time limit is for the whole process. Kernel Tuner's is for its search."""
    suite, picks = HERE / "searched_gemm.yaml", folder / "picks.json"
    tries, our_s = tune(suite, folder / "ours", f"--budget={OUR_S - 1.5}s")
    _, their_s = python(HERE / "with_kernel_tuner.py", suite, picks, str(THEIR_S), caches=folder / "theirs")
    ours = tries[tries["best"].fillna(False)].iloc[0][list(yaml.safe_load(suite.read_text())["sweep"])].to_dict()
    rows = []
    for name, seconds, count, pick in (
        ("bench", our_s, str(len(tries)), ours),
        ("Kernel Tuner", their_s, picks.with_suffix(".tries").read_text(), json.loads(picks.read_text())[0]),
    ):
        print(name, pick, file=sys.stderr)
        times = measured(suite, folder, pick | {"cache": "cold,warm"})["time_us"]
        rows.append([name, f"{seconds:.1f}", count, *(f"{time_us:.1f}" for time_us in times)])
    table(["Tuner", "Seconds", "Tries", "Its pick, µs cold", "warm"], rows)


def small(folder: Path) -> None:
    """The picks are judged by a whole sweep of their own."""
    suite, rows = HERE / "tunable_gemm.yaml", []
    tuned = [tune(suite, folder / str(seed), f"--seed={seed}") for seed in SEEDS]
    axes = list(yaml.safe_load(suite.read_text())["sweep"])
    times = measured(suite, folder, {}).set_index(axes)["time_us"]
    excess = 100 * (times / times.groupby("n").transform("min") - 1)
    for seed, (tries, seconds) in zip(SEEDS, tuned, strict=True):
        picks = tries[tries["best"].fillna(False)].set_index(axes).index
        brief = int((tries["status"] == "brief").sum())
        rows.append([str(seed), f"{seconds:.2f}", str(brief), ", ".join(f"{excess[pick]:.1f}" for pick in picks)])
    table(["Seed", "Seconds", "Brief looks", "Picks, % over the best"], rows)


def energy(folder: Path) -> None:
    """cuBLAS in fp32. The other side is a plain loop of CuPy, while NVML's power is read."""
    import cupy
    import pynvml

    pynvml.nvmlInit()
    card, rows = pynvml.nvmlDeviceGetHandleByPciBusId(cupy.cuda.Device().pci_bus_id), []
    for size in (4096, 8192):
        a, b, c = cupy.random.uniform(-1, 1, (3, size, size), dtype="float32")
        started, readings = time.perf_counter(), list[tuple[float, float]]()
        while (now := time.perf_counter()) < started + SETTLING_S + READING_S:
            for _ in range(4):
                cupy.matmul(a, b, out=c)
            watts = pynvml.nvmlDeviceGetPowerUsage(card) / 1e3
            cupy.cuda.Device().synchronize()
            readings += [(watts, (time.perf_counter() - now) / 4)] if now > started + SETTLING_S else []
        watts, seconds = map(statistics.fmean, zip(*readings, strict=True))
        ours = measured("gemm", folder, {"kernel": "cublas", "size": size}, energy=True).iloc[0]
        figures = ours["joules"], ours["watts"], watts * seconds, watts
        rows.append([f"{size}³", *map(amount, figures), f"{100 * (ours['joules'] / (watts * seconds) - 1):+.1f}"])
    table(["GEMM", "bench, J", "W", "NVML's power × time, J", "W", "Difference, %"], rows)


PARTS = {"large": large, "small": small, "energy": energy}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[part](Path(scratch))
