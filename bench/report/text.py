"""Text that is safe and fit to show."""

import re
from collections.abc import Sequence

from rich import box
from rich.table import Table
from rich.text import Text


def printable(text: str) -> str:
    """On one line, and without the control characters that a terminal or an SVG file would act on."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def short(text: str, width: int = 34) -> str:
    text = printable(text)
    return text if len(text) <= width else f"{text[: width // 2 - 1]}…{text[-width // 2 :]}"


def text_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> Table:
    """Columns that are empty throughout are left out."""
    kept = [index for index in range(len(headings)) if any(row[index] for row in rows)]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    for index in kept:
        table.add_column(Text(printable(headings[index])), justify="right" if index else "left", no_wrap=True)
    for row in rows:
        table.add_row(*(Text(printable(row[index])) for index in kept))
    return table
