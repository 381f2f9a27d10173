from enum import StrEnum
from typing import Annotated

from typer import Option

from bench.cli.options import Runs


class Format(StrEnum):
    csv = "csv"
    json = "json"
    markdown = "markdown"
    triton = "triton"


def export(
    runs: Runs,
    form: Annotated[
        Format, Option("--format", help="json is a list of rows, and triton the `configs` of triton.autotune.")
    ] = Format.csv,
    best: Annotated[bool, Option("--best", help="Only each problem's winner.")] = False,
    fewest: Annotated[
        bool, Option("--fewest", help="The fewest configurations that keep every problem within 2% of its best.")
    ] = False,
) -> None:
    """Print the runs' table, a row for each point."""
    from bench.cli.console import write_data, write_table
    from bench.workflows import exporting

    if form == Format.triton:
        write_data(exporting.triton_source(runs, fewest or not best))
    elif fewest or best:
        write_table(exporting.fewest_table(runs) if fewest else exporting.best_table(runs), form)
    else:
        write_table(exporting.joined_table(runs), form)
