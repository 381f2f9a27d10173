"""Profiles of three models and of a C++ program, and beside ncu. The last two parts take minutes.

python benchmarks/programs.py [placed | cpp | counts | ncu]...
"""

import contextlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import models
from tables import table

import bench
from bench.compiler import toolkit
from bench.nsight import tools
from bench.store.reader import load_run

SCRIPT = [sys.executable, str(Path(models.__file__).resolve())]
HEAT = Path(__file__).resolve().with_name("heat.cu")
PLACED = ["Step", "Untraced, ms", "Kernels and gaps, ms", "Under a roof, %", "Highest share, %", "Seconds"]
# A kernel's data is several times L2 from this many.
LARGE_L2S = 4


def placing(name: str, path: Path, started: float, untraced_us: float | None = None) -> list[str]:
    seconds, whole, found = time.perf_counter() - started, load_run(path).program, bench.load(path)
    untraced_us = untraced_us or (whole.untraced_us if whole else None)
    assert whole and whole.traced_us and untraced_us
    share = found["total_us"][found["recoverable_us"].notna()].sum() / found["total_us"].sum()
    figures = untraced_us / 1e3, whole.traced_us / 1e3, 100 * share, found["roof_pct"].max(), seconds
    return [name, *(f"{each:.1f}" for each in figures)]


def profile_command(out: Path, *command: str) -> None:
    subprocess.run(
        [sys.executable, "-m", "bench", "profile", "--range=step", f"--out={out}", "--", *command], check=True
    )


def placed() -> None:
    rows = []
    for name, model in models.MODELS.items():
        step, started = model(), time.perf_counter()
        rows.append(placing(name, Path(bench.profile(step).attrs["path"]), started))
    table(PLACED, rows)


def cpp() -> None:
    """It needs nvcc and NVTX's headers."""
    subprocess.run([toolkit.program("nvcc") or "nvcc", "-O2", "-arch=native", HEAT, "-o", "heat", "-ldl"], check=True)
    untraced_us, started = float(subprocess.check_output(["./heat"])), time.perf_counter()
    profile_command(out := Path("heat.jsonl"), "./heat")
    table(PLACED, [placing("heat.cu", out, started, untraced_us)])


def counts() -> None:
    """By kernel name, since ncu knows no operators."""

    def totals(rows: Any) -> Any:
        return rows[["flops", "bytes"]].mul(rows["calls"], axis=0).groupby(rows["name"]).sum(min_count=1)

    for name, model in models.MODELS.items():
        profile_command(Path(f"{name}.jsonl"), *SCRIPT, name)
        ours, theirs = bench.profile(model()), bench.load(f"{name}.jsonl")
        ratios, large = totals(ours) / totals(theirs), LARGE_L2S * load_run(Path(f"{name}.jsonl")).gpu.l2_bytes
        chosen = {"flops": ours["unit"].fillna("fp32") != "fp32", "bytes": ours["bytes"].fillna(0) > large}
        rows = [
            [count, kernel[:70], f"{ratios[count][kernel]:.3f}"]
            for count, among in chosen.items()
            for kernel in ours["name"][among].unique()
        ]
        table([name, "Kernel", "Ours over ncu's"], rows)


def ncu() -> None:
    rows = []
    for name in models.MODELS:
        options = ["--set=roofline", "--clock-control=none", "--nvtx", "--nvtx-include=step/", "-f", "-o", name]
        started = time.perf_counter()
        subprocess.run([tools.find("ncu"), *options, *SCRIPT, name], check=True, capture_output=True)
        rows.append([name, f"{time.perf_counter() - started:.0f}"])
    table(["Step", "ncu --set roofline, seconds"], rows)


PARTS = {"placed": placed, "cpp": cpp, "counts": counts, "ncu": ncu}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for part in sys.argv[1:] or PARTS:
            PARTS[part]()
