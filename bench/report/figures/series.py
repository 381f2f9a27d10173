"""Splitting a table into lines: each kernel's best points along the size that varies."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from pandas.api.types import is_numeric_dtype

from bench.analysis.table import Analysis
from bench.report.figures import style
from bench.report.figures.marks import tag

# For the lines of one kernel that differ in a word, such as a dtype. A warm line is dashed and hollow.
WORD_LOOKS: tuple[dict[str, Any], ...] = (
    {},
    {"linestyle": ":", "fillstyle": "left"},
    {"linestyle": "-.", "fillstyle": "bottom"},
    {"linestyle": (0, (6, 1, 1, 1, 1, 1)), "fillstyle": "right"},
)


@dataclass(frozen=True)
class Series:
    kernel: str
    cache: str
    label: str
    look: dict[str, Any]
    rows: pd.DataFrame

    def plot(self, axes: Axes, across: Any, up: Any, rows: pd.DataFrame | None = None, **look: Any) -> Line2D:
        """Its rows, or some of them. `look` overrides its own."""
        (line,) = axes.plot(across, up, **self.look | look)
        return tag(line, self.kernel, (self.rows if rows is None else rows).index)


def varying(analysis: Analysis, rows: pd.DataFrame, sizes: bool) -> list[str]:
    """The columns of the axes that change the problem, or with `sizes` false, of those that only tune a kernel."""
    size_axes = analysis.run.suite.size_axes
    return [c for axis, c in analysis.axes.items() if (axis in size_axes) == sizes and rows[c].nunique() > 1]


def numeric_sizes(analysis: Analysis, rows: pd.DataFrame) -> list[str]:
    return [column for column in varying(analysis, rows, sizes=True) if is_numeric_dtype(rows[column])]


def size_column(analysis: Analysis, rows: pd.DataFrame) -> str | None:
    """The one numeric axis that the problem grows along; where there are several, the work itself."""
    numeric = numeric_sizes(analysis, rows)
    if len(numeric) > 1:
        return next((work for work in ("flops", "bytes") if rows[work].nunique() > 1), numeric[0])
    return numeric[0] if numeric else None


def lines(analysis: Analysis, rows: pd.DataFrame, along: str | None) -> Iterator[Series]:
    words = [column for column in varying(analysis, rows, sizes=True) if not is_numeric_dtype(rows[column])]
    both_caches = rows["cache"].nunique() > 1
    looks, seen = style.kernel_styles(analysis), dict[str, int]()
    order = {kernel: index for index, kernel in enumerate(looks)}
    groups = rows.groupby(["kernel", "cache", *words], sort=False, dropna=False)
    for (kernel, cache, *values), group in sorted(groups, key=lambda pair: order[str(pair[0][0])]):
        named = [str(value) for value in values if not pd.isna(value)]
        word_look = WORD_LOOKS[seen.setdefault(repr(named), len(seen)) % len(WORD_LOOKS)]
        look = looks[str(kernel)] | style.by_cache(str(cache)) | word_look
        label = ", ".join([str(kernel), *named, *([str(cache)] if both_caches else [])])
        yield Series(str(kernel), str(cache), label, look, group.sort_values(along) if along else group)
