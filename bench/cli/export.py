import sys
from enum import StrEnum
from typing import Annotated

from typer import Option

from bench.cli.options import Runs


class Format(StrEnum):
    csv = "csv"
    json = "json"
    markdown = "markdown"


def export(
    runs: Runs, form: Annotated[Format, Option("--format", help="json is a list of rows.")] = Format.csv
) -> None:
    """Print the runs' table, a row for each point."""
    from bench.report.export import FORMATS
    from bench.workflows.results import joined_table

    sys.stdout.buffer.write(FORMATS[form](joined_table(runs)).encode(errors="replace"))
    sys.stdout.flush()
