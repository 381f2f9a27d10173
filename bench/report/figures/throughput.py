"""Each kernel's best rate on each problem: as lines along one axis, as dots over a few shapes, or as bars."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter

from bench.analysis.numbers import amount
from bench.analysis.table import Analysis
from bench.report.figures import series, style
from bench.report.figures.marks import tag
from bench.report.figures.series import Series
from bench.report.figures.style import Entries, Plot
from bench.report.text import short

MOST_MARKERS = 40
MOST_BARS = 24
MOST_SHAPES = 8
# Rates that all stay under this share of the roof would lie flat on the axis. Their times say more.
FLAT_SHARE = 0.05


def draw(analysis: Analysis) -> Plot | None:
    rows = analysis.table[analysis.table["best"].fillna(False)]
    if rows.empty:
        return None
    rate, measure, limits = _measure(analysis, rows)
    rows = rows.dropna(subset=[rate])
    along, sides = series.size_column(analysis, rows), series.numeric_sizes(analysis, rows)
    shapes = list(dict.fromkeys(rows[sides].itertuples(index=False, name=None)))
    by_shape = len(sides) > 1 and len(shapes) <= MOST_SHAPES
    against = " by shape" if by_shape else f" against {short(along, 16)}" if along else ""
    figure, (axes,) = style.panels(analysis, ("time" if rate == "time_us" else "throughput") + against)
    lines, entries = list(series.lines(analysis, rows, along)), Entries()
    if by_shape:
        entries = _dots(axes, lines, rate, sides, shapes)
    elif along:
        entries = _lines(axes, lines, rate, along)
    else:
        _bars(axes, lines, rate)
        figure.set_figheight(min(2 + 0.3 * min(len(lines), MOST_BARS), 7))

    rule, rates = (axes.axhline, axes.yaxis) if along else (axes.axvline, axes.xaxis)
    keys = [
        (rule(limit, color=style.INK, linewidth=1, dashes=(6, 2, *[1, 2] * index)), f"{name} roof, {amount(limit)}")
        for index, (name, limit) in enumerate(limits.items())
    ]
    rates.set_label_text(measure)
    if along and rate == "time_us" and rows[rate].max() > 10 * rows[rate].min():
        axes.set(yscale="log", ylim=style.padded(rows[rate], 1.5))
        style.plain_log_ticks(rates)
    else:
        (axes.set_ylim if along else axes.set_xlim)(0)
        rates.set_major_formatter(FuncFormatter(lambda value, _: style.compact(value)))
    style.legend(figure, entries, keys)
    caption = "Each kernel at its best choice of block size or other tuning, for each problem."
    if not (along or by_shape) and len(lines) > MOST_BARS:
        caption += f" {len(lines) - MOST_BARS} more are in the table."
    return Plot("throughput", caption + style.left_out(analysis, rows, "no rate"), figure)


def _measure(analysis: Analysis, rows: pd.DataFrame) -> tuple[str, str, dict[str, float]]:
    """The column to draw, its unit, and the roofs that apply to it."""
    roofs = analysis.roofs
    rate, measure = "gb_per_s", "GB/s"
    if any(analysis.by_flops(row) for row in rows.index):
        rate, measure = "tflop_per_s", "TFLOP/s"
        limits = {unit: roofs.tflop_per_s.get(unit) for unit in rows["unit"].dropna().unique()}
    elif all(result.host_bytes for result in analysis.run.results):
        limits = {"host link": roofs.link_gb_per_s}
    else:
        limits = {"DRAM": roofs.dram_gb_per_s} | ({"L2": roofs.l2_gb_per_s} if (rows["cache"] == "warm").any() else {})
    known = {name: limit for name, limit in limits.items() if limit}
    flat = rows[rate].max() < FLAT_SHARE * min(known.values(), default=0)
    # Every kernel has a time, whatever work it declares.
    if flat or rows.groupby("kernel")[rate].count().eq(0).any():
        return "time_us", "µs", {}
    return rate, measure, known


def _lines(axes: Axes, lines: list[Series], rate: str, along: str) -> Entries:
    entries, places = Entries(), list[float]()
    for line in lines:
        known = line.rows.dropna(subset=[along])
        every = max(len(known) // MOST_MARKERS, 1)
        entries.append((line.plot(axes, known[along].astype(float), known[rate], known, markevery=every), line.label))
        places += list(known[along])
    if min(places) > 0 and max(places) / min(places) >= 8:
        axes.set(xscale="log", xlim=style.padded(places, 1.3))
        style.plain_log_ticks(axes.xaxis, 2)
    axes.set(xlabel=short(along))
    return entries


def _dots(axes: Axes, lines: list[Series], rate: str, sides: list[str], shapes: list[tuple[object, ...]]) -> Entries:
    entries = Entries()
    for index, line in enumerate(lines):
        aside = 0.4 * ((index + 0.5) / len(lines) - 0.5)
        places = [shapes.index(shape) + aside for shape in line.rows[sides].itertuples(index=False, name=None)]
        entries.append((line.plot(axes, places, line.rows[rate], linestyle="", markersize=8), line.label))
    axes.set_xticks(range(len(shapes)), ["\n".join(short(str(side), 10) for side in shape) for shape in shapes])
    axes.set(xlabel=short(", ".join(sides)), xlim=(-0.5, len(shapes) - 0.5))
    return entries


def _bars(axes: Axes, lines: list[Series], rate: str) -> None:
    lines = sorted(lines, key=lambda line: line.rows[rate].iloc[0])[-MOST_BARS:]
    values, colours = [line.rows[rate].iloc[0] for line in lines], [line.look["color"] for line in lines]
    axes.bar_label(bars := axes.barh(range(len(lines)), values, 0.6, color=colours), fmt=amount, padding=3)
    for bar, line in zip(bars, lines, strict=True):
        tag(bar, None, line.rows.index[:1], boxes=[bar.get_bbox().extents])
    axes.set_yticks(range(len(lines)), [short(line.label) for line in lines])
    axes.set(ylim=(-1, len(lines)))
