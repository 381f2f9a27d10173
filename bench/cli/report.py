from pathlib import Path
from typing import Annotated

from typer import Option

from bench.cli.options import Runs


def report(
    runs: Runs,
    out: Annotated[Path | None, Option(metavar="DIR", help="The report's folder. Default: under reports/.")] = None,
) -> None:
    """Write one HTML page for the runs, and print its path."""
    from bench.workflows import results

    print(results.report([results.analyse(path) for path in runs], out))
