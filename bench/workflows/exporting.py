"""Run files as one table: every point, or only those that go back into code."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from bench.analysis import winners
from bench.analysis.table import LEADING, Analysis
from bench.report.triton_configs import as_triton
from bench.workflows.results import analyse

Paths = Sequence[str | Path]


def joined_table(paths: Paths) -> pd.DataFrame:
    return _joined([(analysis, analysis.table) for analysis in map(analyse, paths)])


def best_table(paths: Paths) -> pd.DataFrame:
    analyses = map(analyse, paths)
    return _joined([(each, each.table.iloc[[pick.row for pick in winners.best(each.run)]]) for each in analyses])


def fewest_table(paths: Paths) -> pd.DataFrame:
    """What a dispatcher needs: a row for each problem, with the number of its configuration."""
    parts, numbers = [], dict[object, int]()
    for analysis in map(analyse, paths):
        run, picks = analysis.run, winners.fewest(analysis.run)
        names = [(run.suite.name, winners.configuration(run, run.results[pick.row])) for pick in picks]
        cost = ["joules"] if run.objective == "energy" else []
        rows = analysis.table.iloc[[pick.row for pick in picks]]
        rows = rows[[*LEADING, *analysis.axes.values(), "cache", "time_us", *cost]].assign(
            configuration_index=[numbers.setdefault(name, len(numbers)) for name in names],
            over_best_pct=[round(100 * pick.excess, 2) for pick in picks],
        )
        parts.append((analysis, rows))
    return _joined(parts)


def triton_source(paths: Paths, fewest: bool) -> str:
    return as_triton([analyse(path).run for path in paths], winners.fewest if fewest else winners.best)


def _joined(parts: Sequence[tuple[Analysis, pd.DataFrame]]) -> pd.DataFrame:
    table = pd.concat([rows for _, rows in parts], ignore_index=True)
    axes = dict.fromkeys(column for analysis, _ in parts for column in analysis.axes.values())
    return table[list(LEADING | axes | dict.fromkeys(table.columns))]
