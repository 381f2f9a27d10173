"""From run files to tables and reports. Nothing here needs CUDA."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from bench.analysis.comparison import best_choices
from bench.analysis.table import LEADING, Analysis
from bench.errors import BenchError
from bench.store.names import file_stem, run_name
from bench.store.reader import load_run


def analyse(path: str | Path) -> Analysis:
    return Analysis(load_run(Path(path)))


def joined_table(paths: Sequence[str | Path]) -> pd.DataFrame:
    analyses = [analyse(path) for path in paths]
    table = pd.concat([analysis.table for analysis in analyses], ignore_index=True)
    axes = dict.fromkeys(column for analysis in analyses for column in analysis.axes.values())
    return table[list(LEADING | axes | dict.fromkeys(table.columns))]


def report(analyses: Sequence[Analysis], folder: Path | None = None) -> Path:
    from bench.report.page import write_report  # matplotlib takes a second to load.

    name = run_name(analyses[0].run.header) + (f"-and-{len(analyses) - 1}-more" if len(analyses) > 1 else "")
    try:
        return write_report(analyses, folder or Path("reports", name))
    except OSError as error:
        raise BenchError(f"{error.filename}: cannot be written: {error.strerror}. Try `bench report --out`.") from None


def comparison_report(
    base: Analysis, others: Sequence[Analysis], table: pd.DataFrame, sentences: Sequence[str]
) -> Path:
    from bench.report.figures import cards
    from bench.report.verdicts import write_page

    elsewhere = [other for other in others if other.run.gpu.name != base.run.gpu.name]

    def drawing() -> Iterator[object]:
        yield cards.rooflines([base, *elsewhere]) if elsewhere else None
        yield from (cards.speedups(base, other, table) for other in others)

    tunings = {
        f"Best choices: {base.run.gpu.name} (base) and {o.run.gpu.name}": best_choices(base, o) for o in elsewhere
    }
    folder = Path("reports", f"{run_name(others[0].run.header)}-against-{file_stem(base.run.header.id)[:6]}")
    return write_page(f"{base.run.suite.name}: comparison", table, sentences, drawing(), tunings, folder)
