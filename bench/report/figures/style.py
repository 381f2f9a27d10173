"""What all figures share."""

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from bench.analysis.table import Analysis
from bench.report.figures.marks import kernel_of, tag
from bench.report.text import short

# Okabe and Ito's colours, which stay apart in the common kinds of colour blindness. Markers differ too.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "<", ">", "*")
INK, GREY, PALE = "#222222", "#777777", "#DDDDDD"
MOST_LEGEND_ENTRIES = 16
MOST_PANELS = 6
MOST_NAMES = 8
SVG_METADATA = ("Date", "Creator", "Format", "Type")

RC: dict[Any, Any] = {
    "text.parse_math": False,  # A kernel may be called $x^$.
    "font.size": 10,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#EBEBEB",
    "legend.frameon": False,
    "legend.fontsize": 9,
    "svg.fonttype": "none",
}

# What a legend lists: each artist with its label.
Entries = list[tuple[Artist, str]]


@dataclass(frozen=True)
class Plot:
    name: str
    caption: str
    figure: Figure


def panels(analysis: Analysis, what: str, count: int = 1, height: float = 5.2) -> tuple[Figure, list[Axes]]:
    run = analysis.run
    marked = "" if run.timed else " (calculated, not measured)"
    return titled(f"{short(run.suite.name, 24)} on {short(run.gpu.name, 28)}: {what}{marked}", count, height)


def titled(title: str, count: int = 1, height: float = 5.2) -> tuple[Figure, list[Axes]]:
    """A figure with up to three panels in a row."""
    columns = count if count <= 3 else 2 if count == 4 else 3
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(10, height if rows == 1 else 0.75 * height * rows), layout="constrained")
    figure.suptitle(title, x=0.01, ha="left", fontweight="bold", fontsize=11)
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def kernel_styles(analysis: Analysis) -> dict[str, dict[str, Any]]:
    """A kernel looks the same in every figure."""
    kernels = dict.fromkeys(result.kernel for result in analysis.run.results)
    looks = zip(kernels, itertools.cycle(COLOURS), itertools.cycle(MARKERS))
    return {kernel: {"color": colour, "marker": marker, "markersize": 5.5} for kernel, colour, marker in looks}


def by_cache(cache: str) -> dict[str, Any]:
    return {"markerfacecolor": "white", "linestyle": "--"} if cache == "warm" else {"linestyle": "-"}


def legend(figure: Figure, entries: Sequence[tuple[Artist, str]], keys: Sequence[tuple[Artist, str]] = ()) -> None:
    """Beside the axes, where it covers nothing. `keys` follow the series, however many those are."""
    if (extra := len(entries) - MOST_LEGEND_ENTRIES) > 0:
        entries = [*entries[:MOST_LEGEND_ENTRIES], (Line2D([], [], linestyle=""), f"and {extra} more")]
    if entries := [*entries, *keys]:
        box = figure.legend([artist for artist, _ in entries], ["x"] * len(entries), loc="outside right center")
        # Set afterwards, because matplotlib hides a label that starts with an underscore.
        for text, (artist, label) in zip(box.get_texts(), entries, strict=True):
            tag(text, kernel_of(artist)).set_text(short(label))


def left_out(analysis: Analysis, drawn: pd.DataFrame, why: str) -> str:
    """A sentence for a caption, if some kernel that has run is not among the rows drawn."""
    table = analysis.table
    names = list(
        table.loc[table["status"].isin(("ok", "untimed")) & ~table["kernel"].isin(drawn["kernel"]), "kernel"].unique()
    )
    more = f" and {len(names) - MOST_NAMES} more" if len(names) > MOST_NAMES else ""
    return f" Not drawn ({why}): {', '.join(names[:MOST_NAMES])}{more}." if names else ""


def compact(value: float) -> str:
    for power, suffix in ((1e15, "P"), (1e12, "T"), (1e9, "G"), (1e6, "M")):
        if abs(value) >= power:
            return f"{value / power:.3g}{suffix}"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def plain_log_ticks(axis: Axis, base: int = 10) -> None:
    """Call it once the limits are set."""
    low, high = axis.get_view_interval()
    subs = (1, 2, 5) if base == 10 and high / low < 300 else (1,)
    axis.set_major_locator(LogLocator(base, subs, numticks=10))

    def label(value: float, _: object) -> str:
        return f"2^{math.log2(value):.0f}" if base == 2 and high > 10**5 else compact(value)

    axis.set_major_formatter(FuncFormatter(label))
    axis.set_minor_locator(NullLocator())


def padded(values: Iterable[float], factor: float) -> tuple[float, float]:
    """Limits for a log axis."""
    listed = list(values)
    return min(listed) / factor, max(listed) * factor
