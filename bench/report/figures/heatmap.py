"""Size against block or any other tuning: how close each choice comes to the kernel's best."""

import math
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axis import Axis
from numpy.typing import NDArray

from bench.analysis.table import Analysis
from bench.report.figures import series, style
from bench.report.figures.marks import tag
from bench.report.figures.style import Plot
from bench.report.text import short

# Not quite black and white, which a dark theme would swap.
ON_LIGHT, ON_DARK = "#010101", "#FEFEFE"
MOST_TICKS = 12
# A larger search leaves nearly all of its map empty.
MOST_SEARCHED = 128
MOST_UPRIGHT_DIGITS = 48
MOST_NUMBERED_COLUMNS = 24
MOST_NUMBERED_ROWS = 14


def _ticks(axis: Axis, index: "pd.Index[Any]", most: int, rotation: float) -> None:
    def name(value: object) -> str:
        return f"{value:,}" if isinstance(value, int | np.integer) else str(value)

    chosen = range(0, len(index), math.ceil(len(index) / most))
    values = [index[position] if isinstance(index, pd.MultiIndex) else (index[position],) for position in chosen]
    labels = [short(" × ".join(map(name, value)), 22) for value in values]
    axis.set_ticks(chosen, labels, rotation=rotation, fontsize=8)
    axis.set_label_text(short(" × ".join(map(str, index.names))))


def _cells(rows: pd.DataFrame, down: list[str], across: list[str], by_size: bool) -> tuple[pd.DataFrame, NDArray[Any]]:
    """Each cell's share of the best speed, and its row in the table."""
    fastest = rows.sort_values("time_us").drop_duplicates([*down, *across]).dropna(subset=[*down, *across])
    times, numbers = (
        fastest.assign(time_us=values).pivot_table("time_us", down, across, "min")
        for values in (fastest["time_us"], fastest.index)
    )
    least = times.min(axis=1) if by_size else rows["time_us"].min()
    return 100 * times.rdiv(least, axis=0), numbers.to_numpy(float)


def draw(analysis: Analysis) -> Plot | None:
    grids = []
    for (kernel, cache), rows in analysis.table.dropna(subset=["time_us"]).groupby(["kernel", "cache"], sort=False):
        sizes, tuning = series.varying(analysis, rows, sizes=True), series.varying(analysis, rows, sizes=False)
        if analysis.run.tuning and len(rows.drop_duplicates(tuning or None)) > MOST_SEARCHED:
            continue
        if not sizes and len(tuning) > 1:
            down, across = tuning[:1], tuning[1:]
        elif sizes and tuning:
            down, across = sizes, tuning
        else:
            continue
        grids.append(
            (
                short(str(kernel), 22) + (", warm" if cache == "warm" else ""),
                partial(_cells, rows, down, across, bool(sizes)),
            )
        )
    if not (shown := [(name, *cells()) for name, cells in grids[: style.MOST_PANELS]]):
        return None
    figure, all_axes = style.panels(analysis, "tuning", len(shown), height=4.4)
    beside = min(len(shown), 3)
    for axes, (name, shares, numbers) in zip(all_axes, shown, strict=True):
        values = shares.to_numpy(float)
        image = axes.imshow(values, cmap="cividis", vmin=0, vmax=100, aspect="auto", interpolation="nearest")
        cells = np.argwhere(np.isfinite(values))
        notes = [f"{values[y, x]:.0f}% of its best speed" for y, x in cells]
        tag(image, None, numbers[tuple(cells.T)], notes, [(x - 0.5, y - 0.5, x + 0.5, y + 0.5) for y, x in cells])
        axes.set_title(name)
        axes.grid(False)
        wide = (
            isinstance(shares.columns, pd.MultiIndex)
            or len("".join(map(str, shares.columns))) * beside > MOST_UPRIGHT_DIGITS
        )
        _ticks(axes.xaxis, shares.columns, 2 * MOST_TICKS // beside, 90 * wide)
        _ticks(axes.yaxis, shares.index, MOST_TICKS, 0)
        if values.shape[1] * beside <= MOST_NUMBERED_COLUMNS and values.shape[0] <= MOST_NUMBERED_ROWS:
            for (y, x), value in np.ndenumerate(values):
                if not math.isnan(value):
                    axes.text(
                        x, y, f"{value:.0f}", ha="center", va="center", size=8, c=ON_LIGHT if value > 55 else ON_DARK
                    )
    figure.colorbar(image, ax=all_axes, label="% of the kernel's best speed at that size", shrink=0.9)
    more = f" {len(grids) - len(shown)} more kernels are in the table." if len(grids) > len(shown) else ""
    return Plot("blocks", f"100 marks the fastest choice for each size.{more}", figure)
