"""When each SM had blocks to run, with the idle tail shaded."""

from typing import Any

import numpy as np
from matplotlib.colors import to_rgba
from matplotlib.patches import Patch
from numpy.typing import NDArray

from bench.analysis.numbers import amount
from bench.analysis.table import Analysis
from bench.report.figures import style
from bench.report.figures.marks import tag
from bench.report.figures.style import Plot
from bench.report.text import short

BUSY, IDLE = style.COLOURS[0], "#F6D8A8"
# An SM with one block has at least this much colour, so that it never passes for idle.
FAINTEST = 0.3
# A timeline with about a wave and a third shows a tail best.
CLEAREST_WAVES = 1.3
# Few enough that each has a pixel.
STEPS = 240


def running_blocks(sm: NDArray[Any], start: NDArray[Any], end: NDArray[Any], sms: int) -> NDArray[Any]:
    """For each SM and step of time, its mean number of blocks."""
    edges = np.linspace(0, end.max(), STEPS + 1)
    within = (np.minimum(end[:, None], edges[1:]) - np.maximum(start[:, None], edges[:-1])).clip(0)
    blocks = np.zeros((sms, STEPS))
    np.add.at(blocks, sm, within / edges[1])
    return blocks


def draw(analysis: Analysis) -> Plot | None:
    run, table = analysis.run, analysis.table
    traced = table.dropna(subset=["trace_disturbance_pct"])
    by_clarity = traced.iloc[np.argsort(np.abs(np.log(traced["waves"].to_numpy() / CLEAREST_WAVES)), kind="stable")]
    if not (rows := sorted(by_clarity.drop_duplicates("kernel").index)[: style.MOST_PANELS]):
        return None
    figure, all_axes = style.panels(analysis, "blocks on SMs", len(rows), height=5.6)
    for axes, row in zip(all_axes, rows, strict=True):
        result = run.results[row]
        trace = run.traces[result.key]
        # SM ids may have gaps.
        sm = np.unique(trace.sm, return_inverse=True)[1]
        start = np.array(trace.start_ns) / 1e3
        end = start + np.maximum(trace.duration_ns, 1) / 1e3
        blocks = running_blocks(sm, start, end, sms := max(run.gpu.sms, sm.max() + 1))
        colours = np.tile(to_rgba(BUSY), (sms, STEPS, 1))
        colours[..., 3] = (FAINTEST + (1 - FAINTEST) * blocks / result.launches[0].blocks_per_sm).clip(0, 1) * (
            blocks > 0
        )
        # From the moment that the last block has started, an SM that comes free stays so.
        colours[(blocks == 0) & (np.arange(STEPS) >= STEPS * start.max() / end.max())] = to_rgba(IDLE)
        image = axes.imshow(
            colours, extent=(0, end.max(), 0, sms), origin="lower", aspect="auto", interpolation="nearest"
        )
        ends = (end[sm == each] for each in range(sms))
        notes = [
            f"SM {n}: {len(own)} blocks" + (f", until {amount(own.max())} µs" if len(own) else "")
            for n, own in enumerate(ends)
        ]
        tag(image, None, [row] * sms, notes, [(0, each, end.max(), each + 1) for each in range(sms)])
        disturbance = table["trace_disturbance_pct"].iloc[row]
        axes.set_title(
            f"{short(result.kernel, 18)}, {len(sm):,} blocks\ntracing changed its time by {disturbance:+.1f}%"
        )
        axes.set(xlabel="µs", ylabel="SM")
        axes.grid(False)
    keys = {
        "a full SM": Patch(color=BUSY),
        "fewer blocks": Patch(color=BUSY, alpha=FAINTEST, linewidth=0),
        "idle, with no block left to start": Patch(color=IDLE),
    }
    figure.legend(keys.values(), keys, loc="outside lower center", ncols=len(keys))
    caption = (
        "One launch of each kernel, with a line for each SM. A block counts from its first instruction to its last."
    )
    return Plot("timeline", caption + style.left_out(analysis, table.loc[rows], "no trace, or no room"), figure)
