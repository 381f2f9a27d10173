"""One suite on several cards: their rooflines overlaid, and each speedup beside the one that the roofs predict."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from bench.analysis.numbers import amount
from bench.analysis.table import Analysis
from bench.report.figures import series, style
from bench.report.figures.marks import NO_ROW, tag
from bench.report.figures.roofline import is_stack
from bench.report.figures.style import Entries, Plot
from bench.report.text import short
from bench.store.names import file_stem

CHANGED = ("slower", "faster")
RING: dict[str, Any] = {"marker": "o", "ms": 13, "mfc": "none", "mew": 0.7, "color": style.INK, "linestyle": ""}


def rooflines(analyses: Sequence[Analysis], rows: Mapping[str, int]) -> Plot | None:
    """`rows` has each key's row in the comparison."""
    tables = [a.table[a.table["best"].fillna(False)].dropna(subset=["intensity", "tflop_per_s"]) for a in analyses]
    if any(table.empty for table in tables):
        return None
    if stacked := all(is_stack(own) for table in tables for _, own in table.groupby("kernel")):
        tables = [table.sort_values("flops", kind="stable").groupby(["kernel", "cache"]).tail(1) for table in tables]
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
            look.update({} if len(series.numeric_sizes(analysis, table)) < 2 else {"linestyle": ""})
            (drawn,) = axes.plot(line.rows["intensity"], line.rows["tflop_per_s"], **look, lw=0.7, ms=5, alpha=0.75)
            results = [analysis.run.results[row] for row in line.rows.index]
            notes = [f"{amount(rate)} TFLOP/s on {analysis.run.gpu.name}" for rate in line.rows["tflop_per_s"]]
            tag(drawn, line.kernel, [rows.get(result.key, NO_ROW) for result in results], notes)
        cards.append((Line2D([], [], color=colour), analysis.run.gpu.name))
    axes.set(xscale="log", yscale="log", xlim=(left, right), xlabel="FLOP per byte", ylabel="TFLOP/s")
    style.plain_log_ticks(axes.xaxis)
    style.plain_log_ticks(axes.yaxis)
    style.legend(
        figure, [(tag(Line2D([], [], c=style.GREY, marker=m, ls=""), k), k) for k, m in markers.items()], cards
    )
    which = "best points on their largest problems" if stacked else "best points"
    caption = f"Each card's DRAM and compute roofs, over its kernels' {which}. Hollow is warm."
    return Plot("rooflines", caption + style.left_out(analyses[0], tables[0], "no FLOP or no bytes"), figure)


def mark_points(axes: Axes, analysis: Analysis, compared: pd.DataFrame, column: str) -> tuple[Entries, Entries]:
    """A column of a comparison against the base's times. Gives the legend's entries and keys."""
    looks, entries = style.kernel_styles(analysis), Entries()
    for (kernel, cache), group in compared.groupby(["kernel", "cache"], sort=False):
        look = looks[str(kernel)] | style.by_cache(str(cache))
        look.update(linestyle="", alpha=0.8)
        (line,) = axes.plot(group["base_us"], group[column], **look)
        entries.append((tag(line, str(kernel), group.index), f"{kernel}, {cache}"))
        if len(changed := group[group["verdict"].isin(CHANGED)]):
            tag(axes.plot(changed["base_us"], changed[column], **RING)[0], str(kernel), changed.index)
    axes.set(xscale="log", xlim=style.padded(compared["base_us"], 1.5))
    style.plain_log_ticks(axes.xaxis)
    return entries, [(Line2D([], [], **RING), "slower or faster")] if compared["verdict"].isin(CHANGED).any() else []


def speedups(base: Analysis, other: Analysis, compared: pd.DataFrame) -> Plot | None:
    rows = compared[compared["run"] == other.run.header.id].dropna(subset=["speedup"])
    if rows.empty:
        return None
    same_gpu = base.run.gpu.name == other.run.gpu.name
    new, old = (short(f"run {each.run.header.id}" if same_gpu else each.run.gpu.name, 24) for each in (other, base))
    title = f"{short(base.run.suite.name, 20)}: {new} over {old}"
    figure, (axes,) = style.titled(title, height=4.4)
    entries, keys = mark_points(axes, other, rows, "speedup")
    if "predicted_speedup" in rows and len(predicted := rows.dropna(subset=["predicted_speedup"])):
        for kernel, own in predicted.groupby("kernel"):
            tag(axes.plot(own["base_us"], own["predicted_speedup"], "_", c=style.INK)[0], str(kernel), own.index)
        keys.append((Line2D([], [], color=style.INK, marker="_", linestyle=""), "predicted by the roofs"))
    axes.axhline(1, color=style.GREY, linewidth=1)
    axes.set(xlabel="µs in the base run", ylabel="speedup")
    style.legend(figure, entries, keys)
    return Plot(
        f"speedup-{file_stem(other.run.header.id)}",
        "Every point that the two runs share. Up is faster than the base.",
        figure,
    )
