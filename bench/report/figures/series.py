"""Splitting a table into lines: each kernel's best points along the size that varies."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd
from pandas.api.types import is_numeric_dtype

from bench.analysis.table import Analysis


@dataclass(frozen=True)
class Series:
    kernel: str
    cache: str
    label: str
    rows: pd.DataFrame


def varying(analysis: Analysis, rows: pd.DataFrame, sizes: bool) -> list[str]:
    """The columns of the axes that change the problem, or with `sizes` false, of those that only tune a kernel."""
    size_axes = analysis.run.suite.size_axes
    return [c for axis, c in analysis.axes.items() if (axis in size_axes) == sizes and rows[c].nunique() > 1]


def size_column(analysis: Analysis, rows: pd.DataFrame) -> str | None:
    """The one numeric axis that the problem grows along; where there are several, the work itself."""
    numeric = [column for column in varying(analysis, rows, sizes=True) if is_numeric_dtype(rows[column])]
    if len(numeric) > 1:
        return next((work for work in ("flops", "bytes") if rows[work].nunique() > 1), numeric[0])
    return numeric[0] if numeric else None


def lines(analysis: Analysis, rows: pd.DataFrame, along: str | None) -> Iterator[Series]:
    words = [column for column in varying(analysis, rows, sizes=True) if not is_numeric_dtype(rows[column])]
    both_caches = rows["cache"].nunique() > 1
    for (kernel, cache, *values), group in rows.groupby(["kernel", "cache", *words], sort=False, dropna=False):
        label = ", ".join([str(kernel), *(str(v) for v in values if not pd.isna(v)), *[str(cache)] * both_caches])
        yield Series(str(kernel), str(cache), label, group.sort_values(along) if along else group)
