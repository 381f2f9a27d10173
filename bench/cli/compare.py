from pathlib import Path
from typing import Annotated

import typer

from bench.cli.options import Floor, Form, JUnit, NoReport, Summary


def compare(
    base: Annotated[Path, typer.Argument(metavar="BASE", help="The run to compare with.")],
    others: Annotated[list[Path], typer.Argument(metavar="OTHER...", help="Runs on the same or other GPUs.")],
    form: Form = None,
    floor: Floor = 1.0,
    junit: JUnit = None,
    summary: Summary = None,
    no_report: NoReport = False,
) -> None:
    """Give a verdict on each point, or across GPUs a ratio."""
    from bench.analysis import comparison
    from bench.analysis.verdicts import RED, require_timings
    from bench.cli.console import say
    from bench.cli.verdicts import Outputs, present
    from bench.report.verdicts import tally
    from bench.workflows.results import analyse, comparison_report

    first, *rest = analyses = [analyse(path) for path in (base, *others)]
    for analysis, path in zip(analyses, (base, *others), strict=True):
        require_timings(analysis.run, path)
    table = comparison.compare(first, rest, floor / 100)
    passed = present(table, RED, Outputs(form, junit, summary, not no_report))
    elsewhere = [other for other in rest if other.run.gpu.name != first.run.gpu.name]
    sentences = [sentence for other in elsewhere for sentence in comparison.scaling_sentences(first, other)]
    for sentence in sentences:
        say(sentence)
    if not no_report:
        say(f"Report: {comparison_report(first, rest, table, [tally(table), *sentences])}")
    raise typer.Exit(0 if passed else 1)
