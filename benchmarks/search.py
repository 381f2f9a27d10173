"""How many tries the search needs on tuning spaces that have been measured in full. Needs no GPU.

    python benchmarks/search.py FILE.csv.gz...

A file has a column for each param, then `time_ms` and `valid`. A combination with no row is ruled out by a constraint,
and one that is not valid costs a try. The last line holds the geometric means of the median tries to come within 5% and
within 1% of the best.
"""

import importlib
import math
import statistics
import sys
import time
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from tables import table

from bench.model.grid import Choice, Condition, Grid
from bench.search.search import Search

SEEDS = range(20)
MARGINS = (0.05, 0.01)

Times = dict[Choice, float | None]


@dataclass
class Replay:
    """The tries to come within each margin, where the search would have stopped, and the time of each batch."""

    tries: dict[float, int] = field(default_factory=dict)
    stop_tries: int = 0
    stop_excess: float = math.inf
    batches_ms: list[float] = field(default_factory=list)


def read_space(path: Path) -> tuple[Grid, Times]:
    frame = pd.read_csv(path)
    params = [
        frame[name].factorize(sort=True, use_na_sentinel=False) for name in frame.columns.drop(["time_ms", "valid"])
    ]
    choices = zip(*(indices.tolist() for indices, _ in params), strict=True)
    measured = pd.to_numeric(frame["time_ms"], errors="coerce").where(frame["valid"] == 1)
    times = {choice: time_ms if time_ms > 0 else None for choice, time_ms in zip(choices, measured, strict=True)}
    axes = [[(value,) for value in np.asarray(values).tolist()] for _, values in params]
    return Grid(axes, [Condition(tuple(range(len(axes))), times.__contains__)]), times


def replay(search: Search, times: Times) -> Replay:
    """Drive a search as `bench tune` does, until it has both come within every margin and stopped gaining."""
    best_ms = min(filter(None, times.values()))
    result, excess = Replay(), math.inf
    queue: deque[Choice] = deque()
    while len(result.tries) < len(MARGINS) or not result.stop_tries:
        start = time.perf_counter()
        if batch := search.propose():
            result.batches_ms.append((time.perf_counter() - start) * 1000)
        queue += batch
        choice = queue.popleft()
        search.tell(choice, times[choice])
        excess = min(excess, (times[choice] or math.inf) / best_ms - 1)
        result.tries = {margin: len(search.costs) for margin in MARGINS if excess <= margin} | result.tries
        if not result.stop_tries and (not search.gaining or len(search.costs) == len(times)):
            result.stop_tries, result.stop_excess = len(search.costs), excess
    return result


def main(paths: list[Path]) -> None:
    # A process loads scipy once, which is no part of choosing a batch.
    importlib.import_module("bench.search.guide")
    rows, medians = [], []
    for path in paths:
        grid, times = read_space(path)
        replays = [replay(Search(grid, seed), times) for seed in SEEDS]
        medians.append([statistics.median(each.tries[margin] for each in replays) for margin in MARGINS])
        batches_ms = [ms for each in replays for ms in each.batches_ms]
        excesses = [each.stop_excess for each in replays]
        rows.append(
            [
                path.name.split(".")[0],
                f"{len(times):,}",
                *(f"{tries:g}" for tries in medians[-1]),
                f"{statistics.median(batches_ms):.0f}; {max(batches_ms):.0f}",
                f"{statistics.median(each.stop_tries for each in replays):g}",
                f"{statistics.median(excesses):.1%}; {max(excesses):.1%}",
            ]
        )
    within = [f"Tries to {margin:.0%}" for margin in MARGINS]
    stop = ["Stops at", "Over the best then: median; worst"]
    table(["Space", "Configurations", *within, "A batch, ms: median; longest", *stop], rows)
    print(*(f"{statistics.geometric_mean(column):.1f}" for column in zip(*medians, strict=True)))


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main([Path(argument) for argument in sys.argv[1:]])
