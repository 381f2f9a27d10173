"""One suite on several cards: their rooflines overlaid, and each speedup beside the one that the roofs predict."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from bench.analysis.table import Analysis
from bench.report.figures import series, style
from bench.report.figures.style import Plot
from bench.report.text import short
from bench.store.names import file_stem


def rooflines(analyses: Sequence[Analysis]) -> Plot | None:
    tables = [a.table[a.table["best"].fillna(False)].dropna(subset=["intensity", "tflop_per_s"]) for a in analyses]
    if any(table.empty for table in tables):
        return None
    figure, (axes,) = style.titled(f"{short(analyses[0].run.suite.name)}: rooflines")
    markers = {kernel: look["marker"] for a in analyses[::-1] for kernel, look in style.kernel_styles(a).items()}
    left, right = style.padded([1, 100, *pd.concat(tables)["intensity"]], 2)
    cards: list[tuple[Artist, str]] = []
    for analysis, table, colour in zip(analyses, tables, style.COLOURS, strict=False):
        roofs = analysis.roofs
        for unit in table["unit"].dropna().unique():
            if roofs.dram_gb_per_s and (peak := roofs.tflop_per_s.get(unit)):
                ridge = 1e3 * peak / roofs.dram_gb_per_s
                axes.plot([left, ridge, max(right, ridge)], [peak * left / ridge, peak, peak], color=colour, lw=1.3)
        for line in series.lines(analysis, table, series.size_column(analysis, table)):
            look = style.by_cache(line.cache)
            look.update(color=colour, marker=markers[line.kernel])
            axes.plot(line.rows["intensity"], line.rows["tflop_per_s"], **look, lw=0.7, ms=5, alpha=0.75)
        cards.append((Line2D([], [], color=colour), analysis.run.gpu.name))
    axes.set(xscale="log", yscale="log", xlim=(left, right), xlabel="FLOP per byte", ylabel="TFLOP/s")
    style.plain_log_ticks(axes.xaxis)
    style.plain_log_ticks(axes.yaxis)
    style.legend(figure, [(Line2D([], [], c=style.GREY, marker=m, ls=""), k) for k, m in markers.items()], cards)
    return Plot(
        "rooflines", "Each card's DRAM and compute roofs, over its kernels' best points. Hollow is warm.", figure
    )


def mark_points(axes: Axes, analysis: Analysis, compared: pd.DataFrame, column: str) -> list[tuple[Artist, str]]:
    """A column of a comparison against the base's times. Gives the legend's entries."""
    looks, entries = style.kernel_styles(analysis), list[tuple[Artist, str]]()
    for (kernel, cache), group in compared.groupby(["kernel", "cache"], sort=False):
        look = looks[str(kernel)] | style.by_cache(str(cache))
        look.update(linestyle="", alpha=0.8, rasterized=len(compared) > style.MOST_VECTOR_MARKS)
        entries.append((axes.plot(group["base_us"], group[column], **look)[0], f"{kernel}, {cache}"))
    axes.set(xscale="log", xlim=style.padded(compared["base_us"], 1.5))
    style.plain_log_ticks(axes.xaxis)
    return entries


def speedups(base: Analysis, other: Analysis, compared: pd.DataFrame) -> Plot | None:
    rows = compared[compared["run"] == other.run.header.id].dropna(subset=["speedup"])
    if rows.empty:
        return None
    title = f"{short(base.run.suite.name, 20)}: {short(other.run.gpu.name, 24)} over {short(base.run.gpu.name, 24)}"
    figure, (axes,) = style.titled(title, height=4.4)
    entries, crowded = mark_points(axes, other, rows, "speedup"), len(rows) > style.MOST_VECTOR_MARKS
    keys: list[tuple[Artist, str]] = []
    if "predicted_speedup" in rows and rows["predicted_speedup"].notna().any():
        marks = axes.plot(rows["base_us"], rows["predicted_speedup"], "_", c=style.INK, rasterized=crowded)
        keys.append((marks[0], "predicted by the roofs"))
    axes.axhline(1, color=style.GREY, linewidth=1)
    axes.set(xlabel="µs in the base run", ylabel="speedup")
    style.legend(figure, entries, keys)
    return Plot(f"speedup-{file_stem(other.run.header.id)}", "Every point that the two runs share.", figure)
