"""Running a whole Python process, as a user would from a shell."""

import os
import subprocess
import sys
import time
from pathlib import Path

CACHES = ("BENCH_CACHE", "CUPY_CACHE_DIR", "CUDA_CACHE_PATH", "TRITON_CACHE_DIR")


def python(*arguments: str | Path, caches: str | Path | None = None) -> tuple[str, float]:
    """Its output and its wall time. With `caches`, all that it compiles is kept in that folder."""
    environment = os.environ | {name: f"{caches}/{name}" for name in CACHES if caches}
    started = time.perf_counter()
    done = subprocess.run([sys.executable, *arguments], env=environment, stdout=subprocess.PIPE, text=True, check=True)
    return done.stdout, time.perf_counter() - started
