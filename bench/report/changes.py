"""What a save has changed, for a terminal: each new time beside the one before."""

from collections.abc import Iterator, Sequence

import pandas as pd
from rich.console import RenderableType
from rich.text import Text

from bench.analysis.numbers import amount
from bench.analysis.table import Analysis
from bench.model.records import Result
from bench.report.terminal import MOST_ROWS, TIMED, status_line
from bench.report.text import text_table

RATES = {heading: TIMED[heading] for heading in ("GB/s", "TFLOP/s", "SoL%")}
MOST_REASONS = 3


def changes_view(
    analysis: Analysis, changes: Sequence[tuple[Result, Result | None]], when: str
) -> Iterator[RenderableType]:
    """`changes` holds each point that was run, with its result before that."""
    run = analysis.run
    emulated = "" if run.timed else " on the CPU emulator"
    what = "searched again" if run.tuning else f"{len(changes):,} of {len(run.results):,} points run again{emulated}"
    yield Text(f"\n{when}: {what}", "bold")
    rows = {result.key: row for row, result in enumerate(run.results)}
    cells = [_cells(analysis, rows[result.key], before) for result, before in changes[-MOST_ROWS:]]
    if cells:
        yield text_table(["kernel", "point", "status", "µs", "before", "change", *RATES], cells)
    reasons = {result.reason: result.status for result, _ in changes if result.reason}
    for reason, status in list(reasons.items())[:MOST_REASONS]:
        yield status_line(status, reason)


def _cells(analysis: Analysis, row: int, before: Result | None) -> list[str]:
    result, figures = analysis.run.results[row], analysis.table.iloc[row]
    status = "verified" if result.ran_verified else "checked at other sizes" if result.checked_at else "unverified"
    now, then = result.time_us, before.time_us if before else None
    change = ""
    if now and then and before:
        change = f"{now / then - 1:+.1%}" if before.same_problem(result) else "other inputs"
    return [
        result.kernel,
        analysis.label(result),
        status if result.status in ("ok", "untimed") else result.status,
        amount(now) if now else "",
        amount(then) if then else "",
        change,
        *("" if pd.isna(figures[column]) else show(figures[column]) for column, show in RATES.values()),
    ]
