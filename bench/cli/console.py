"""Data goes to standard output; progress and messages go to standard error."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING

from rich.console import Console, RenderableType
from rich.markup import escape
from rich.table import Table

from bench.errors import BenchError
from bench.report.text import printable
from bench.runner.progress import NewsLines, Observer, Progress

if TYPE_CHECKING:
    import pandas as pd

# Wider than any table: a terminal may wrap a row, but no number is ever cut short.
UNBOUNDED = 10_000


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def show(view: Iterable[RenderableType]) -> None:
    console = Console(width=UNBOUNDED, highlight=False)
    for part in view:
        console.print(part, soft_wrap=not isinstance(part, Table))


def write_table(table: "pd.DataFrame", form: str) -> None:
    from bench.report.export import FORMATS

    write_data(FORMATS[form](table))


def write_data(text: str) -> None:
    if not sys.stdout:
        raise BenchError("Standard output is closed, so the table has nowhere to go.")
    sys.stdout.flush()
    # Python's own stream may be unbuffered, and then a write that is cut short passes for a whole one.
    with open(sys.stdout.fileno(), "wb", closefd=False) as out:
        out.write(text.encode(errors="replace"))


@contextmanager
def progress_bar() -> Iterator[Observer]:
    """Also says, on Ctrl-C, where the finished points are."""
    console, latest = Console(stderr=True), Progress("starting", 0, 0)
    try:
        with _bar(console) if console.is_terminal else nullcontext(NewsLines(say)) as draw:

            def observe(progress: Progress) -> None:
                nonlocal latest
                draw(latest := progress)

            yield observe
    except KeyboardInterrupt:
        say(
            "Interrupted."
            + (f" The finished points are saved; to go on, add --resume {latest.path}" if latest.path else "")
        )
        raise


@contextmanager
def _bar(console: Console) -> Iterator[Observer]:
    from rich import progress

    columns = ("{task.description}", progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeElapsedColumn())
    with progress.Progress(
        *columns, "{task.fields[news]}", console=console, transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task("starting", total=None, news="")
        yield lambda now: bar.update(
            task,
            description=escape(printable(now.stage)),
            completed=now.done,
            total=now.total or None,
            news=escape(printable(now.news)),
        )
