"""Verify, time and explain CUDA kernels. Importing this loads nothing heavy."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from bench.errors import BenchError

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    import pandas as pd

    from bench.workflows.time_call import Timed

__all__ = ["BenchError", "load", "run", "time"]


def run(
    suite: str | Path,
    *,
    settings: str | Sequence[str] = (),
    device: int | str = 0,
    out: str | Path | None = None,
    resume: str | Path | None = None,
    trace: bool = False,
) -> pd.DataFrame:
    """Run a suite, save it, and return its table. `attrs["path"]` is the run file.

    The options are those of `bench run`; each setting is written as for --set. A point that fails is a row with its
    status and reason. Bad input or an unusable machine raises BenchError. The worker is kept for the next call.
    """
    from contextlib import ExitStack

    from bench.devices.choice import choose_targets
    from bench.runner.kept_workers import kept_supervisor
    from bench.runner.options import Options

    listed = [settings] if isinstance(settings, str) else settings
    options = Options(listed, Path(out) if out else None, Path(resume) if resume else None, trace)
    with ExitStack() as stack:
        supervisors = [stack.enter_context(kept_supervisor(target)) for target in choose_targets(device)]
        # These load while the workers do.
        from bench.workflows.results import joined_table
        from bench.workflows.run import run_on

        paths = [saved.path for saved in run_on(supervisors, [suite], options)]
    table = joined_table(paths)
    table.attrs["path"] = str(paths[0])
    return table


def load(path: str | Path) -> pd.DataFrame:
    """A run file's table, a row for each point."""
    from bench.workflows.results import analyse

    table = analyse(path).table
    table.attrs["path"] = str(path)
    return table


def time(
    function: Callable[..., object],
    /,
    *args: Any,
    cache: str | None = None,
    flops: int | None = None,
    bytes: int | None = None,
) -> Timed:
    """Time the GPU work of `function(*args)` in this process, on the current GPU.

    CuPy, PyTorch and Numba arrays among `args` are copied, so they stay as they are, and each call gets its own, so
    that L2 is cold. With none the cache is warm. `flops` and `bytes` declare one call's work, and give rates.
    """
    from bench.workflows.time_call import time_function

    return time_function(function, args, cache, flops, bytes)
