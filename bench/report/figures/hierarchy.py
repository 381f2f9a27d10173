"""The hierarchical roofline: each point once for each level of memory, by the traffic that ncu counted there."""

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.lines import Line2D

from bench.analysis.numbers import amount
from bench.analysis.table import Analysis
from bench.report.figures import roofline, style
from bench.report.figures.marks import tag
from bench.report.figures.style import Plot

LEVELS = {"l1": ("L1", "^"), "l2": ("L2", "s"), "dram": ("DRAM", "o")}


def draw(analysis: Analysis) -> Plot | None:
    table = analysis.table
    if "ncu_flops" not in table:
        return None
    counted = table[(table["ncu_flops"].fillna(0) > 0) & table["best"].fillna(False)]
    rows = (
        counted.sort_values("ncu_flops", kind="stable").drop_duplicates(["kernel", "cache"], keep="last").sort_index()
    )
    flops = rows["ncu_flops"].astype(float)
    rates = flops / rows["time_us"] / 1e6
    intensities = pd.DataFrame({level: flops / rows[f"ncu_{level}_bytes"].astype(float) for level in LEVELS})
    intensities = intensities.where(intensities < float("inf"))
    known = [value for value in intensities.to_numpy().ravel() if not pd.isna(value)]
    if not known or not (frame := roofline.frame(analysis, "counted roofline", rows, known, list(rates), with_l1=True)):
        return None
    figure, axes, keys = frame
    looks, entries = style.kernel_styles(analysis), list[tuple[Artist, str]]()
    for row in rows.index:
        result, levels = analysis.run.results[row], intensities.loc[row].dropna()
        look = {"color": looks[result.kernel]["color"]} | style.by_cache(result.cache)
        (line,) = axes.plot(levels, [rates[row]] * len(levels), linewidth=1, **look)
        for level, intensity in levels.items():
            (mark,) = axes.plot(intensity, rates[row], marker=LEVELS[str(level)][1], **look)
            tag(mark, result.kernel, [row], [f"{amount(intensity)} FLOP for each byte through {LEVELS[str(level)][0]}"])
        entries.append((tag(line, result.kernel), f"{result.kernel}, {analysis.label(result)}"))
    keys += [(Line2D([], [], color=style.GREY, marker=marker, linestyle=""), name) for name, marker in LEVELS.values()]
    style.legend(figure, entries, keys)
    caption = "Each kernel's best point on its largest problem. A mark near its own level's slope is bound there."
    return Plot("hierarchy", caption + style.left_out(analysis, rows, "ncu counted no FLOP"), figure)
