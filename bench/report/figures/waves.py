"""Every point against the number of waves that its grid makes."""

import numpy as np
from matplotlib.artist import Artist

from bench.analysis.table import Analysis
from bench.report.figures import series, style
from bench.report.figures.style import Plot

# From this many points.
SMALL_MARKS = 1000


def draw(analysis: Analysis) -> Plot | None:
    table, timed = analysis.table, analysis.run.timed
    share = table["roof_pct"].fillna(table["sol_pct"]) if timed else 100 * table["waves"] / np.ceil(table["waves"])
    rows = table.assign(share=share)[table["status"].isin(("ok", "untimed"))].dropna(subset=["share", "waves"])
    if rows.empty:
        return None
    figure, (axes,) = style.panels(analysis, "waves", height=4.4)
    left, right = style.padded([*rows["waves"], 0.5, 2], 1.5)
    axes.set(xscale="log", xlim=(left, right), ylim=(-0.02 * (top := 1.1 * rows["share"].max() if timed else 105), top))
    axes.set(xlabel="waves: the grid over the blocks that the card holds at once")
    axes.set(ylabel="% of the roof that applies" if timed else "% of block slots filled, over all waves")
    keys: list[tuple[Artist, str]] = [(axes.axvspan(left, 1, color=style.PALE, alpha=0.5, lw=0), "less than one wave")]
    if not timed:
        waves = np.union1d(np.geomspace(left, right, 600), np.arange(1, 33)[:, None] + [0, 1e-6])
        keys.append((axes.plot(waves, 100 * waves / np.ceil(waves), color=style.GREY, lw=0.8)[0], "any grid"))
    entries = list[tuple[Artist, str]]()
    look = {"linestyle": "", "markersize": 2 if len(rows) > SMALL_MARKS else 5.5, "alpha": 0.8}
    for line in series.lines(analysis, rows, None):
        entries.append((line.plot(axes, line.rows["waves"], line.rows["share"], None, **look), line.label))
    style.legend(figure, entries, keys)
    style.plain_log_ticks(axes.xaxis)
    caption = (
        "Below one wave part of the card is idle. Above about ten, the last wave no longer matters."
        if timed
        else "Nothing was timed. Empty slots in the last wave are the most that a tail can cost."
    )
    return Plot("waves", caption + style.left_out(analysis, rows, "no grid or no roof is known"), figure)
