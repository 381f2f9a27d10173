"""Finding NVIDIA's tools, and running them."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from bench.errors import BenchError

PACKAGES = {"ncu": "Nsight Compute", "nsys": "Nsight Systems", "compute-sanitizer": "the CUDA toolkit"}
USUAL_FOLDERS = ("usr/local/cuda/bin", "opt/nvidia/nsight-compute/*", "opt/nvidia/nsight-systems/*/bin")
KEPT_LINES = 200


def find(tool: str) -> str:
    """On PATH; or where NVIDIA's installers put it; or, for nsys, the copy that Nsight Compute bundles."""
    folders = [folder for pattern in USUAL_FOLDERS for folder in sorted(Path("/").glob(pattern), reverse=True)]
    homes = [Path(ncu).resolve().parent] if (ncu := shutil.which("ncu")) else []
    bundled = [folder for home in (*homes, *folders) for folder in home.glob("host/target-linux-*")]
    search = os.pathsep.join([os.environ.get("PATH", ""), *map(str, folders + bundled)])
    if not (found := shutil.which(tool, path=search)):
        raise BenchError(f"{tool} was not found. Install {PACKAGES[tool]}, and put its folder on PATH.")
    return found


def run(command: Sequence[str | Path]) -> str:
    """Run a tool, and give the end of what it said."""
    # Otherwise numbers follow the locale.
    environment = {**os.environ, "LC_ALL": "C"}
    done = subprocess.run(
        command, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    return "\n".join(done.stdout.decode(sys.getfilesystemencoding(), "replace").splitlines()[-KEPT_LINES:])


def no_report(tool: str, log: str, hint: str) -> BenchError:
    said = [line.strip() for line in log.splitlines() if re.search("error|fail|denied", line, re.IGNORECASE)]
    return BenchError(f"{tool} wrote no report{f': {said[0]}' if said else '.'} {hint}")


def point_in(range_names: str) -> str | None:
    """The id that ends the name of a point's NVTX range."""
    found = re.findall(r" #([0-9a-f]{10})\b", range_names)
    return found[-1] if found else None
