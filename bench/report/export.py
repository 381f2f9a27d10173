"""A table as CSV, JSON or Markdown."""

import json
import re
from typing import Any

import pandas as pd

from bench.report.text import printable

FORMULA = ("=", "+", "-", "@", "\t", "\r")


def plain_rows(table: pd.DataFrame) -> list[list[Any]]:
    """Python values, with None for what is unknown."""
    rows: list[list[Any]] = table.astype(object).where(table.notna(), None).to_numpy().tolist()
    return rows


def known_values(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Each row by its columns, without what is unknown."""
    rows = (zip(table.columns, row, strict=True) for row in plain_rows(table))
    return [{name: value for name, value in row if value is not None} for row in rows]


def as_csv(table: pd.DataFrame) -> str:
    """A spreadsheet would run text that starts like a formula, so that gets a leading apostrophe."""
    texts = table.select_dtypes(["string", "object"]).astype("string")
    formulas = {name: {text for text in texts[name].dropna().unique() if text.startswith(FORMULA)} for name in texts}
    guarded = {
        name: texts[name].mask(texts[name].isin(own), "'" + texts[name]) for name, own in formulas.items() if own
    }
    return table.assign(**guarded).to_csv(index=False, lineterminator="\n")  # type: ignore[arg-type]


def as_json(table: pd.DataFrame) -> str:
    rows = (json.dumps(dict(zip(table.columns, row, strict=True)), allow_nan=False) for row in plain_rows(table))
    return "[\n" + ",\n".join(rows) + "\n]\n"


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|$&~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))


def as_markdown(table: pd.DataFrame) -> str:
    def cell(value: object) -> str:
        if isinstance(value, str):
            return markdown_text(value)
        return "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)

    lines = [map(cell, table.columns), ["---"] * len(table.columns), *(map(cell, row) for row in plain_rows(table))]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


FORMATS = {"csv": as_csv, "json": as_json, "markdown": as_markdown}
