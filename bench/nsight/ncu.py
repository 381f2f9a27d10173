"""Nsight Compute: hardware counters for one launch of each point."""

import csv
import math
import os
import re
import subprocess
from collections.abc import Iterator, Mapping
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
    """What goes before a worker."""
    return _command(report, "all" if cold else "none", "--nvtx", "--nvtx-include", "bench@measure/")


def program_command(report: Path, within: str | None) -> list[str]:
    """What goes before any program, to count one launch of each kernel and grid: all, or those in an NVTX range."""
    ranges = ["--nvtx", "--nvtx-include", re.sub(r"([@,\[\]/*+])", r"\\\1", within) + "/"] if within else []
    # Invocations are numbered for each name, grid, block and shared memory. --launch-count knows no names.
    return _command(report, "all", "--kernel-id", ":::1", *ranges)


def _command(report: Path, caches: str, *filters: str) -> list[str]:
    # By default ncu would lock the card's clocks.
    options = [*filters, "--target-processes", "all", "--clock-control", "none", "--cache-control", caches]
    options += ["--section", "SpeedOfLight", "--metrics", ",".join(counters.METRICS)]
    # ncu expands %h, %p and the like in the name.
    options += ["--force-overwrite", "--export", str(report).replace("%", "%%")]
    return [tools.find("ncu"), *options]


def require_report(report: Path, log: str) -> None:
    """`log` is what the capture printed."""
    if "ERR_NVGPUCTRPERM" in log:
        raise BenchError(NO_PERMISSION)
    if not report.exists():
        raise tools.no_report("ncu", log, "It needs a kernel to launch, and a version that supports this GPU.")


def result(report: Path, log: str) -> dict[str, list[SeenKernel]]:
    """What a capture of a worker saw."""
    require_report(report, log)
    return parse(imported(report))


def imported(report: Path, *options: str) -> str:
    line = [tools.find("ncu"), "--import", str(report), "--csv", "--page", "raw", "--print-units", "base", *options]
    done = subprocess.run(line, env=os.environ | {"LC_ALL": "C"}, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise BenchError(f"ncu cannot read {report}: {(done.stdout + done.stderr).strip()}")
    return done.stdout


def rows(table: str) -> Iterator[dict[str, str]]:
    """The first holds the units."""
    return csv.DictReader(line for line in table.splitlines() if line.startswith('"'))


def range_stack(row: Mapping[str, str]) -> str:
    """The NVTX ranges that a kernel was launched in, as ncu writes them."""
    return " ".join(value for name, value in row.items() if "Push/Pop_Range" in name)


def parse(table: str) -> dict[str, list[SeenKernel]]:
    """Each point's kernels, by the point's id. The row of units has no range, and so is passed over."""
    seen: dict[str, list[SeenKernel]] = {}
    for row in rows(table):
        if point := tools.point_in(range_stack(row)):
            metrics = {name: value for name in counters.METRICS if (value := number(row.get(name, ""))) is not None}
            seen.setdefault(point, []).append(SeenKernel(name=row["Kernel Name"], metrics=metrics))
    return seen


def number(cell: str) -> float | None:
    """None for a metric that this chip does not have."""
    try:
        value = float(cell.replace(",", ""))
    except ValueError:
        return None
    return value if math.isfinite(value) else None
