"""Arguments and options that several commands take."""

import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bench.errors import BenchError


def _not_a_run(path: Path | None) -> Path | None:
    """A run file starts with its header."""
    if path and path.is_file():
        with path.open("rb") as file:
            if re.match(rb'\s*\{\s*"type":\s*"header"', file.read(64)):
                raise BenchError(f"{path} is a run, and writing there would damage it. Choose another file.")
    return path


class Format(StrEnum):
    csv = "csv"
    json = "json"
    markdown = "markdown"


Suites = Annotated[list[str], Argument(metavar="SUITE...", help="A YAML file, or a bundled suite's name.")]
Suite = Annotated[str, Argument(metavar="SUITE", help="A YAML file, or a bundled suite's name.")]
Runs = Annotated[list[Path], Argument(metavar="RUN...", help="A run's .jsonl, or an .nsys-rep or .ncu-rep file.")]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="AXIS=V1,V2", help="Give an axis or a param other values.")
]
Out = Annotated[
    Path | None, Option(metavar="FILE", help="The run file, which must not exist. Default: under results/.")
]
NoReport = Annotated[bool, Option("--no-report", help="Write no HTML report.")]
Resume = Annotated[Path | None, Option(metavar="FILE", help="Add what is missing or changed to this run.")]
Energy = Annotated[bool, Option("--energy", help="Also measure joules and watts. It takes about a second a point.")]
Watching = Annotated[bool, Option("--watch", help="Stay up, and on each save measure what has changed.")]
Slurm = Annotated[bool, Option("--slurm", help="Share the problems between Slurm jobs of one GPU each.")]
Jobs = Annotated[int, Option(min=1, help="With --slurm: how many jobs.")]
Minutes = Annotated[int, Option(min=1, help="With --slurm: each job's time limit.")]
Partition = Annotated[str | None, Option(help="With --slurm: the partition.")]
GpuType = Annotated[str | None, Option(help="With --slurm: the type in --gres=gpu:TYPE:1.")]
Sbatch = Annotated[
    list[str] | None, Option(metavar="NAME=VALUE", help="With --slurm: any other option, such as account=lab.")
]
Points = Annotated[list[str] | None, Option("--point", metavar="ID", help="Only this point; a failure prints its id.")]
Index = Annotated[int, Option("--device", metavar="N", help="The GPU.")]
Form = Annotated[Format | None, Option("--format", help="Default: a short view in a terminal, and otherwise csv.")]
Floor = Annotated[float, Option(metavar="PERCENT", min=0.01, help="The least change that counts.")]
JUnit = Annotated[Path | None, Option(metavar="FILE", callback=_not_a_run, help="Write the verdicts as JUnit XML.")]
Summary = Annotated[
    Path | None, Option(metavar="FILE", callback=_not_a_run, help="Append a Markdown summary, as for a pull request.")
]
