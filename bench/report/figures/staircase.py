"""Time against grid size, with the wave model and the textbook's rule drawn over the measurements."""

import numpy as np

from bench.analysis.table import Analysis
from bench.report.figures import style
from bench.report.figures.marks import tag
from bench.report.figures.style import Plot
from bench.report.text import short

# Steps show only over the first few waves, and only between enough grids.
MOST_WAVES = 8
LEAST_GRIDS = 5


def draw(analysis: Analysis) -> Plot | None:
    shown = []
    for staircase in analysis.staircases:
        grids = sorted(grid for grid in staircase.times_us if grid <= MOST_WAVES * staircase.model.wave_blocks)
        if len(grids) >= LEAST_GRIDS and sum(grid > staircase.model.wave_blocks for grid in grids) >= 3:
            shown.append((staircase, grids))
    if not (shown := shown[: style.MOST_PANELS]):
        return None
    figure, all_axes = style.panels(analysis, "time against grid size", len(shown), height=4.2)
    for axes, (staircase, grids) in zip(all_axes, shown, strict=True):
        model, result = staircase.model, analysis.run.results[staircase.rows[0]]
        wave = model.wave_blocks
        dense = np.unique(np.linspace(grids[0], grids[-1], 2000).astype(int))
        fitted = [grid for grid in staircase.fitted_to if grid in grids]
        textbook = model.start_us + model.wave_us * np.ceil(dense / wave)
        lines = [
            *axes.plot(
                np.divide(grids, wave), [staircase.times_us[g] for g in grids], ".", c=style.COLOURS[0], zorder=3
            ),
            *axes.plot(
                np.divide(fitted, wave), [staircase.times_us[g] for g in fitted], "o", c=style.INK, mfc="none", ms=9
            ),
            *axes.plot(dense / wave, [model.time_us(int(grid)) for grid in dense], c=style.COLOURS[1], lw=1.3),
            *axes.plot(dense / wave, textbook, c=style.GREY, lw=1, ls="--", zorder=1),
        ]
        rows = {analysis.run.results[row].launches[0].blocks: row for row in staircase.rows}
        tag(lines[0], None, [rows[grid] for grid in grids])
        name = short(result.kernel, 20) + (", warm" if result.cache == "warm" else "")
        axes.set_title(
            f"{name}, {result.launches[0].threads} threads\ntail at {wave + 1:,} blocks: {model.tail(wave + 1):.0%}"
        )
        axes.set(xlabel="waves", ylabel="µs", xlim=(0, None), ylim=(0, None))
    labels = ["measured", "fitted to these", "model", "textbook: ceil(waves)"]
    figure.legend(lines, labels, loc="outside lower center", ncols=len(labels))
    caption = (
        "The model sees only three grids of each kernel. The textbook's rule holds only where latency is the bound. "
        "A tail is the share of the time that the partly filled last wave costs."
    )
    drawn = analysis.table.loc[[staircase.rows[0] for staircase, _ in shown]]
    return Plot("staircase", caption + style.left_out(analysis, drawn, "too few grids, or no room"), figure)
