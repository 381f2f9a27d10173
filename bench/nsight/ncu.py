"""Nsight Compute: hardware counters for one launch of each point."""

import csv
import math
import os
import subprocess
from pathlib import Path

from bench.errors import BenchError
from bench.hardware import counters
from bench.model.records import SeenKernel
from bench.nsight import tools

SUFFIX = ".ncu-rep"
NO_PERMISSION = (
    "ncu may not read this GPU's counters (ERR_NVGPUCTRPERM). Run as root, or have an administrator load the driver "
    "with NVreg_RestrictProfilingToAdminUsers=0; a container needs --cap-add=SYS_ADMIN."
)


def command(report: Path, cold: bool) -> list[str]:
    """What goes before the program to profile."""
    options = ["--nvtx", "--nvtx-include", "bench@measure/", "--target-processes", "all"]
    # By default ncu would lock the card's clocks.
    options += ["--clock-control", "none", "--cache-control", "all" if cold else "none"]
    options += ["--section", "SpeedOfLight", "--metrics", ",".join(counters.METRICS)]
    # ncu expands %h, %p and the like in the name.
    options += ["--force-overwrite", "--export", str(report).replace("%", "%%")]
    return [tools.find("ncu"), *options]


def result(report: Path, log: str) -> dict[str, list[SeenKernel]]:
    """What a capture saw. `log` is what it printed."""
    if "ERR_NVGPUCTRPERM" in log:
        raise BenchError(NO_PERMISSION)
    if not report.exists():
        raise tools.no_report("ncu", log, "It needs a kernel to launch, and a version that supports this GPU.")
    return read(report)


def read(report: Path) -> dict[str, list[SeenKernel]]:
    importing = [tools.find("ncu"), "--import", str(report), "--csv", "--page", "raw", "--print-units", "base"]
    done = subprocess.run(importing, env=os.environ | {"LC_ALL": "C"}, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise BenchError(f"ncu cannot read {report}: {(done.stdout + done.stderr).strip()}")
    return parse(done.stdout)


def parse(table: str) -> dict[str, list[SeenKernel]]:
    """Each point's kernels, by the point's id. The row of units has no range, and so is passed over."""
    seen: dict[str, list[SeenKernel]] = {}
    for row in csv.DictReader(line for line in table.splitlines() if line.startswith('"')):
        ranges = " ".join(value for name, value in row.items() if "Push/Pop_Range" in name)
        if point := tools.point_in(ranges):
            metrics = {name: value for name in counters.METRICS if (value := _number(row.get(name, ""))) is not None}
            seen.setdefault(point, []).append(SeenKernel(name=row["Kernel Name"], metrics=metrics))
    return seen


def _number(cell: str) -> float | None:
    """None for a metric that this chip does not have."""
    try:
        value = float(cell.replace(",", ""))
    except ValueError:
        return None
    return value if math.isfinite(value) else None
