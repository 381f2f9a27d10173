from typing import Annotated

from typer import Option

from bench.cli.options import Format, Runs


def export(
    runs: Runs, form: Annotated[Format, Option("--format", help="json is a list of rows.")] = Format.csv
) -> None:
    """Print the runs' table, a row for each point."""
    from bench.cli.console import write_table
    from bench.workflows.results import joined_table

    write_table(joined_table(runs), form)
