"""`bench.run` and `bench.tune`: a suite's file, run by workers that are kept for the next call."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from bench.devices.choice import choose_targets
from bench.runner.kept_workers import kept_supervisor
from bench.runner.options import Options
from bench.runner.progress import NewsLines, Observer

if TYPE_CHECKING:
    import pandas as pd


def run_in_workers(suite: str | Path, device: int | str, options: Options) -> "pd.DataFrame":
    with ExitStack() as stack:
        supervisors = [stack.enter_context(kept_supervisor(target)) for target in choose_targets(device)]
        # These load while the workers do.
        from bench.workflows.exporting import joined_table
        from bench.workflows.run import run_on

        paths = [saved.path for saved in run_on(supervisors, [suite], options, news_lines())]
    table = joined_table(paths)
    table.attrs["path"] = str(paths[0])
    return table


def news_lines() -> Observer:
    from bench.report.text import printable

    return NewsLines(lambda line: print(printable(line), file=sys.stderr, flush=True))
