"""A table of verdicts, as sentences, Markdown, JUnit XML and a terminal view."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import junitparser
import pandas as pd
from rich.table import Table

from bench.analysis.verdicts import ANOTHER_CARD, RED, RED_IN_A_NIGHTLY
from bench.report.export import as_markdown, known_values, markdown_text, plain_rows
from bench.report.text import printable, text_table

# The most urgent first.
ORDER = ("broken", "slower", "incomparable", "missing", "unsure", "faster", "new", "skipped", "same")
NOT_JUDGED = ("incomparable", "missing", "unsure", "skipped")
MOST_ROWS = 40
SHOWN = (
    *("verdict", "base_us", "time_us", "change_pct", "change_low_pct", "change_high_pct", "base_sol_pct", "sol_pct"),
    *("speedup", "predicted_speedup", "cause", "commits", "first_bad", "also_changed", "reason", "cautions", "point"),
)
CAUSES = {
    "environment": "The driver, a library or the machine has changed the time, and not the code",
    "card": "Tonight's card has changed the time, and not the code",
}
NOTHING_JUDGED = "A run has no point that could be judged, so this is not a pass."


def tally(table: pd.DataFrame) -> str:
    counts = table["verdict"].value_counts()
    parts = [f"{counts[verdict]:,} {verdict}" for verdict in ORDER if verdict in counts]
    if across := int(table["verdict"].isna().sum()):
        parts.append(f"{across:,} set against another GPU model")
    return f"{len(table):,} point{'' if len(table) == 1 else 's'}: {', '.join(parts)}."


@dataclass(frozen=True)
class Gate:
    """Which verdicts fail a table. In a nightly, a point's first night counts as judged."""

    nightly: bool

    @property
    def red(self) -> Collection[str]:
        return RED_IN_A_NIGHTLY if self.nightly else RED

    def unjudged(self, table: pd.DataFrame) -> "pd.Series[bool]":
        """The rows of each run in which no point was judged. An `unsure` point with an interval was."""
        decided = table["verdict"].isin([*self.red, "same", "faster", *(["new"] if self.nightly else [])])
        judged = decided | table["verdict"].isna() | table["change_low_pct"].notna()
        runs = [table[name] for name in (("suite", "gpu") if self.nightly else ("run",))]
        return ~judged.groupby(runs).transform("any")

    def passes(self, table: pd.DataFrame) -> bool:
        return not self.unjudged(table).any() and not table["verdict"].isin(list(self.red)).any()

    def sentences(self, table: pd.DataFrame) -> list[str]:
        """The tally, and what a reader must know before trusting it."""
        cautions = table["cautions"].dropna().astype(str).str.split("; ").explode().value_counts(sort=False)
        counted = {f"Caution: {caution}": count for caution, count in cautions.items()}
        if self.nightly:
            culprits, causes = table["first_bad"].value_counts(), table["cause"].value_counts()
            counted = {f"First bad commit: {commit}": count for commit, count in culprits.items()} | counted
            counted |= {words: causes[cause] for cause, words in CAUSES.items() if cause in causes}
        said = [f"{words} ({count:,} of the points)." for words, count in counted.items()]
        if elsewhere := int(table["reason"].astype("string").str.contains(ANOTHER_CARD, regex=False).sum()):
            said.append(f"Unsure of {elsewhere:,} of the points: {ANOTHER_CARD}.")
        return [tally(table), *said, *([NOTHING_JUDGED] if self.unjudged(table).any() else [])]


COMPARISON = Gate(nightly=False)
NIGHTLY = Gate(nightly=True)


def _names(table: pd.DataFrame) -> list[str]:
    columns = list(table.columns)
    return columns[columns.index("kernel") : columns.index("cache") + 1]


def point_name(table: pd.DataFrame, row: Mapping[str, Any]) -> str:
    return " ".join([row["kernel"], *(f"{name}={row[name]}" for name in _names(table)[1:] if name in row)])


def by_urgency(table: pd.DataFrame) -> pd.DataFrame:
    rank = table["verdict"].map({verdict: place for place, verdict in enumerate(ORDER)})
    order = pd.DataFrame({"rank": rank, "size": -table["change_pct"].astype(float).abs()})
    return table.loc[order.sort_values(["rank", "size"], kind="stable").index]


def notable(table: pd.DataFrame) -> pd.DataFrame:
    plain = table["verdict"].isin(("same", "skipped")) | (table["verdict"].eq("new") & table["reason"].isna())
    rows = by_urgency(table[~plain]).head(MOST_ROWS)
    several = [name for name in ("suite", "gpu") if table[name].nunique() > 1]
    # Across GPUs the ratio says it all; on one, the change and its interval do.
    spare = "change_" if table["verdict"].isna().any() else "speedup"
    figures = [name for name in SHOWN if name in table and not name.startswith(spare)]
    return rows[[*several, *_names(table), *figures]].dropna(axis="columns", how="all").round(dict.fromkeys(figures, 2))


def view(table: pd.DataFrame) -> list[Table]:
    rows = notable(table)
    cells = [["" if value is None else str(value) for value in row] for row in plain_rows(rows)]
    return [text_table(list(rows.columns), cells)] if cells else []


def summary(table: pd.DataFrame, gate: Gate) -> str:
    rows, heading = notable(table), f"### bench: {'passed' if gate.passes(table) else 'failed'}"
    return (
        "\n\n".join([heading, *map(markdown_text, gate.sentences(table)), as_markdown(rows) if len(rows) else ""])
        + "\n"
    )


def write_junit(table: pd.DataFrame, gate: Gate, path: Path) -> None:
    xml = junitparser.JUnitXml()
    unjudged = gate.unjudged(table)
    for (suite, gpu), rows in table.groupby(["suite", "gpu"], sort=False):
        cases = junitparser.TestSuite(printable(f"{suite} on {gpu}"))
        for index, row in zip(rows.index, known_values(rows), strict=True):
            failing = ORDER if unjudged[index] else gate.red
            case = junitparser.TestCase(printable(point_name(table, row)), classname=printable(str(suite)))
            details = (
                f"{name} {row[name]:.4g}" if isinstance(row[name], float) else str(row[name])
                for name in SHOWN
                if name in row
            )
            if row.get("verdict") in (*failing, *NOT_JUDGED):
                kind = junitparser.Failure if row["verdict"] in failing else junitparser.Skipped
                case.result = [kind(printable(", ".join(details)))]
            if "cautions" in row:
                case.system_err = row["cautions"]
            cases.append(case)
        cases.update_statistics()
        xml.add_testsuite(cases)
    path.parent.mkdir(parents=True, exist_ok=True)
    xml.write(str(path))
