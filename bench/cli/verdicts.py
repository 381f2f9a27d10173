"""What `compare`, `nightly` and `history` all do with their verdicts."""

import shlex
import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import typer

from bench.analysis import comparison
from bench.analysis.history import COLUMNS, History
from bench.analysis.verdicts import RED_IN_A_NIGHTLY
from bench.cli.console import say, show, write_table
from bench.report import verdicts
from bench.store.names import run_name


@dataclass(frozen=True)
class Outputs:
    form: str | None
    junit: Path | None
    summary: Path | None
    with_report: bool


def present(table: pd.DataFrame, red: Collection[str], outputs: Outputs) -> bool:
    """Say whether nothing is red."""
    if outputs.form or not (sys.stdout and sys.stdout.isatty()):
        write_table(table, outputs.form or "csv")
    else:
        show(verdicts.view(table))
    say(verdicts.tally(table))
    if outputs.junit:
        verdicts.write_junit(table, red, outputs.junit)
    if outputs.summary:
        with outputs.summary.open("a", encoding="utf-8") as file:
            file.write(verdicts.summary(table, red))
    return not table["verdict"].isin(list(red)).any()


def present_histories(histories: Sequence[History], folder: Path, outputs: Outputs) -> None:
    table = comparison.frame([row for history in histories for row in history.rows()], COLUMNS)
    if not (passed := present(table, RED_IN_A_NIGHTLY, outputs)):
        say(f"If these changes are meant: bench history {shlex.quote(str(folder))} --accept")
    newest = [history.latest for history in histories if history.latest]
    if outputs.with_report:
        from bench.report.figures import trends

        where, sentences = Path("reports", f"history-{run_name(newest[-1].header)}"), [verdicts.tally(table)]
        page = verdicts.write_page("History", table, sentences, map(trends.draw, histories), {}, where)
        say(f"Report: {page}")
    raise typer.Exit(0 if passed and all(run.passed for run in newest) else 1)
