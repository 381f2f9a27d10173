from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def init(
    source: Annotated[Path, Argument(metavar="FILE.cu", help="A file with one or more kernels.")],
    out: Annotated[Path | None, Option(metavar="FILE", help="The suite to write. Default: beside the source.")] = None,
    include: Annotated[list[Path] | None, Option("--include", "-I", metavar="DIR", help="A folder of headers.")] = None,
) -> None:
    """Write a starting suite for a file's kernels, and print its path."""
    from bench.workflows.init import write_suite

    print(write_suite(source, out, include or ()))
