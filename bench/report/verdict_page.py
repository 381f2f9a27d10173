"""The page of a comparison or a history."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from bench.analysis.numbers import amount
from bench.model.records import short_commit
from bench.model.run import Run
from bench.report.exploring import explorable
from bench.report.export import known_values
from bench.report.figures.style import Plot
from bench.report.page import render
from bench.report.verdicts import point_name

MOST_CHANGES = 10
CHANGES = ("broken", "slower", "faster")


def provenance(role: str, run: Run) -> dict[str, str]:
    """Which run a side is."""
    last = run.segments[-1]
    commit = short_commit(last.git_commit) + (" with edits" if last.git_dirty else "") if last.git_commit else "unknown"
    started = run.header.started[:16].replace("T", " ")
    return {"": role, "run": run.header.id, "started, UTC": started, "commit": commit, "GPU": run.gpu.name}


def write_page(
    title: str,
    table: pd.DataFrame,
    sentences: Sequence[str],
    sides: Sequence[Mapping[str, str]],
    drawing: Iterable[Plot | None],
    tunings: Mapping[str, list[dict[str, Any]]],
    folder: Path,
) -> Path:
    """The table is in the order in which it is to be read."""
    alike = [name for name in ("run", "suite", "gpu") if name in table and table[name].nunique() == 1]
    shown, changed = table.drop(columns=alike), table["verdict"].isin(CHANGES)
    return render(
        "verdicts.html",
        folder,
        title=title,
        sentences=sentences,
        sides=sides,
        changes=list(_changes(shown[changed].head(MOST_CHANGES))),
        more_changes=max(changed.sum() - MOST_CHANGES, 0),
        section=explorable(drawing, shown, folder),
        tunings=tunings,
    )


def _changes(rows: pd.DataFrame) -> Iterator[tuple[str, str, str]]:
    """Each one's verdict, name and figures."""
    for row in known_values(rows):
        details = [row[name] for name in ("reason", "first_bad") if name in row]
        if {"change_pct", "base_us", "time_us"} <= row.keys():
            details.insert(
                0, f"{row['change_pct']:+.1f}%, from {amount(row['base_us'])} to {amount(row['time_us'])} µs"
            )
        where = " ".join(row[name] for name in ("suite", "gpu", "run") if name in row)
        yield row["verdict"], f"{where} {point_name(rows, row)}".strip(), "; ".join(details)
