"""A table of verdicts, as sentences, Markdown, JUnit XML, a terminal view and a page."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import junitparser
import pandas as pd
from rich.table import Table

from bench.report.export import as_markdown, plain_rows
from bench.report.text import printable, text_table

# The most urgent first.
ORDER = ("broken", "slower", "incomparable", "missing", "unsure", "faster", "new", "same")
MOST_ROWS = 40
SHOWN = (
    *("verdict", "base_us", "time_us", "change_pct", "change_low_pct", "change_high_pct", "base_sol_pct", "sol_pct"),
    *("speedup", "predicted_speedup", "commits", "also_changed", "reason", "point"),
)


def tally(table: pd.DataFrame) -> str:
    counts = table["verdict"].value_counts()
    parts = [f"{counts[verdict]:,} {verdict}" for verdict in ORDER if verdict in counts]
    if across := int(table["verdict"].isna().sum()):
        parts.append(f"{across:,} set against another GPU model")
    return f"{len(table):,} points: {', '.join(parts)}."


def _names(table: pd.DataFrame) -> list[str]:
    columns = list(table.columns)
    return columns[columns.index("kernel") : columns.index("cache") + 1]


def by_urgency(table: pd.DataFrame) -> pd.DataFrame:
    rank = table["verdict"].map({verdict: place for place, verdict in enumerate(ORDER)})
    order = pd.DataFrame({"rank": rank, "size": -table["change_pct"].astype(float).abs()})
    return table.loc[order.sort_values(["rank", "size"], kind="stable").index]


def notable(table: pd.DataFrame) -> pd.DataFrame:
    rows = by_urgency(table[~table["verdict"].isin(("same", "new"))]).head(MOST_ROWS)
    several = [name for name in ("suite", "gpu") if table[name].nunique() > 1]
    # Across GPUs the ratio says it all; on one, the change and its interval do.
    spare = "change_" if table["verdict"].isna().any() else "speedup"
    figures = [name for name in SHOWN if name in table and not name.startswith(spare)]
    return rows[[*several, *_names(table), *figures]].dropna(axis="columns", how="all").round(dict.fromkeys(figures, 2))


def view(table: pd.DataFrame) -> list[Table]:
    rows = notable(table)
    cells = [["" if value is None else str(value) for value in row] for row in plain_rows(rows)]
    return [text_table(list(rows.columns), cells)] if cells else []


def summary(table: pd.DataFrame, red: Collection[str]) -> str:
    rows, failed = notable(table), table["verdict"].isin(list(red)).any()
    return (
        f"### bench: {'failed' if failed else 'passed'}\n\n{tally(table)}\n\n{as_markdown(rows) if len(rows) else ''}\n"
    )


def write_junit(table: pd.DataFrame, red: Collection[str], path: Path) -> None:
    xml, names = junitparser.JUnitXml(), _names(table)
    for (suite, gpu), rows in table.groupby(["suite", "gpu"], sort=False):
        cases = junitparser.TestSuite(printable(f"{suite} on {gpu}"))
        for values in plain_rows(rows):
            row = {name: value for name, value in zip(table.columns, values, strict=True) if value is not None}
            point = " ".join([row["kernel"], *(f"{name}={row[name]}" for name in names[1:] if name in row)])
            case = junitparser.TestCase(printable(point), classname=printable(str(suite)))
            details = (
                f"{name} {row[name]:.4g}" if isinstance(row[name], float) else str(row[name])
                for name in SHOWN
                if name in row
            )
            if row.get("verdict") in (*red, "unsure"):
                kind = junitparser.Failure if row["verdict"] in red else junitparser.Skipped
                case.result = [kind(printable(", ".join(details)))]
            cases.append(case)
        cases.update_statistics()
        xml.add_testsuite(cases)
    path.parent.mkdir(parents=True, exist_ok=True)
    xml.write(str(path))


def write_page(
    title: str,
    table: pd.DataFrame,
    sentences: Sequence[str],
    drawing: Iterable[Any],
    tunings: Mapping[str, list[dict[str, Any]]],
    folder: Path,
) -> Path:
    from bench.report import page  # matplotlib takes a second to load.

    figures = page.save_plots(page.styled(drawing), folder, "")
    alike = [name for name in ("run", "suite", "gpu") if name in table and table[name].nunique() == 1]
    section = {"figures": figures, "table": page.table_data(by_urgency(table).drop(columns=alike), _names(table))}
    return page.render("verdicts.html", folder, title=title, sentences=sentences, section=section, tunings=tunings)
