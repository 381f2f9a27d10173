"""How each point changed between two revisions."""

from typing import Any

import pandas as pd
from matplotlib.lines import Line2D

from bench.analysis.table import Analysis
from bench.model.records import short_commit
from bench.report.figures import style
from bench.report.figures.cards import mark_points
from bench.report.figures.style import Plot
from bench.report.text import short

# Within this many percent the axis is linear, so that both half a percent and a doubling can be read.
LINEAR_PCT = 1
TICKS_PCT = (-90, -50, -20, -10, -5, -2, -1, -0.5, 0, 0.5, 1, 2, 5, 10, 20, 50, 100, 300, 1000, 10_000)
LEAST_REACH_PCT = 0.6


def changes(analysis: Analysis, compared: pd.DataFrame) -> Plot | None:
    rows, run = compared.dropna(subset=["change_pct"]), analysis.run
    if rows.empty:
        return None
    title = f"{short(run.suite.name, 30)}: the working tree against {short(short_commit(run.header.against or ''))}"
    figure, (axes,) = style.titled(title, height=4.4)
    known, crowded = rows.dropna(subset=["change_low_pct"]), len(rows) > style.MOST_VECTOR_MARKS
    ends = known["change_low_pct"], known["change_high_pct"]
    axes.vlines(known["base_us"], *ends, color=style.GREY, linewidth=0.8, rasterized=crowded)
    entries = mark_points(axes, analysis, rows, "change_pct")
    slower = rows[rows["verdict"] == "slower"]
    ring: dict[str, Any] = {
        "marker": "o",
        "markersize": 13,
        "markerfacecolor": "none",
        "color": style.INK,
        "linestyle": "",
    }
    axes.plot(slower["base_us"], slower["change_pct"], **ring, markeredgewidth=0.7, rasterized=crowded)
    axes.axhline(0, color=style.GREY, linewidth=1)
    axes.set_yscale("symlog", linthresh=LINEAR_PCT)
    axes.set_yticks(TICKS_PCT, [f"{tick:+g}" if tick else "0" for tick in TICKS_PCT])
    low, high = rows["change_pct"].min(), rows["change_pct"].max()
    reach = min(1.5 * low, -LEAST_REACH_PCT), max(1.5 * high, LEAST_REACH_PCT)
    axes.set(ylim=reach, xlabel="µs at the revision", ylabel="change in time, %")
    style.legend(figure, entries, [(Line2D([], [], **ring), "slower")] if len(slower) else [])
    return Plot("changes", "Each point that was timed, with the 95% interval of its change. Up is slower.", figure)
