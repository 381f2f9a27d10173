"""How each point changed between two revisions."""

import pandas as pd

from bench.analysis.table import Analysis
from bench.model.records import short_commit
from bench.report.figures import style
from bench.report.figures.cards import mark_points
from bench.report.figures.marks import tag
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
    for kernel, own in rows.dropna(subset=["change_low_pct"]).groupby("kernel"):
        tag(axes.vlines(own["base_us"], own["change_low_pct"], own["change_high_pct"], style.GREY, lw=0.8), str(kernel))
    entries, keys = mark_points(axes, analysis, rows, "change_pct")
    axes.axhline(0, color=style.GREY, linewidth=1)
    axes.set_yscale("symlog", linthresh=LINEAR_PCT)
    axes.set_yticks(TICKS_PCT, [f"{tick:+g}" if tick else "0" for tick in TICKS_PCT])
    low, high = rows["change_pct"].min(), rows["change_pct"].max()
    reach = min(1.5 * low, -LEAST_REACH_PCT), max(1.5 * high, LEAST_REACH_PCT)
    axes.set(ylim=reach, xlabel="µs at the revision", ylabel="change in time, %")
    style.legend(figure, entries, keys)
    return Plot("changes", "Each point that was timed, with the 95% interval of its change. Up is slower.", figure)
