"""From run files to tables and reports. Nothing here needs CUDA."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from bench.analysis import comparison, verdicts
from bench.analysis.table import Analysis
from bench.errors import BenchError
from bench.model.records import short_commit
from bench.store.names import file_stem, run_name
from bench.store.reader import load_run


def analyse(path: str | Path) -> Analysis:
    return Analysis(load_run(Path(path)))


def report(analyses: Sequence[Analysis], folder: Path | None = None) -> Path:
    """The page of a run of two revisions is that of their comparison."""
    from bench.report.page import write_report  # matplotlib takes a second to load.

    name = run_name(analyses[0].run.header) + (f"-and-{len(analyses) - 1}-more" if len(analyses) > 1 else "")
    try:
        if len(analyses) == 1 and analyses[0].run.header.against:
            return comparison_report(compared(analyses, [name], None), folder)
        return write_report(analyses, folder or Path("reports", name))
    except OSError as error:
        raise BenchError(f"{error.filename}: cannot be written: {error.strerror}. Try `bench report --out`.") from None


@dataclass(frozen=True)
class Compared:
    """With no `others`, the table is of the two revisions in `base`."""

    base: Analysis
    others: Sequence[Analysis]
    table: pd.DataFrame
    sentences: Sequence[str]


def compared(analyses: Sequence[Analysis], names: Sequence[object], floor: float | None) -> Compared:
    base, *others = analyses
    if not others:
        if not (commit := base.run.header.against):
            raise BenchError(f"{names[0]} is one run. Name another to compare it with.")
        table = comparison.compare_revisions(base, floor)
        return Compared(
            base, (), table, [f"The working tree against {short_commit(commit)}, on one {base.run.gpu.name}."]
        )
    for analysis, name in zip(analyses, names, strict=True):
        verdicts.require_timings(analysis.run, name)
    elsewhere = (other for other in others if other.run.gpu.name != base.run.gpu.name)
    sentences = [sentence for other in elsewhere for sentence in comparison.scaling_sentences(base, other)]
    return Compared(base, others, comparison.compare(base, others, floor or verdicts.FLOOR), sentences)


def comparison_report(found: Compared, folder: Path | None = None) -> Path:
    from bench.report.figures import cards, revisions
    from bench.report.verdicts import COMPARISON, write_page

    base, others, table = found.base, found.others, found.table
    elsewhere = [other for other in others if other.run.gpu.name != base.run.gpu.name]

    def drawing() -> Iterator[object]:
        yield None if others else revisions.changes(base, table)
        yield cards.rooflines([base, *elsewhere]) if elsewhere else None
        yield from (cards.speedups(base, other, table) for other in others)

    tunings = {
        f"Best choices: {base.run.gpu.name} (base) and {o.run.gpu.name}": comparison.best_choices(base, o)
        for o in elsewhere
    }
    header = base.run.header
    newer, older = (others[0].run.header, header.id) if others else (header, header.against or "")
    folder = folder or Path("reports", f"{run_name(newer)}-against-{file_stem(older)[:6]}")
    sentences = [*COMPARISON.sentences(table), *found.sentences]
    return write_page(f"{base.run.suite.name}: comparison", table, sentences, drawing(), tunings, folder)
