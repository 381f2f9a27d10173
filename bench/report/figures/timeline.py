"""When each block ran on each SM, with the idle tail shaded."""

import heapq

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch

from bench.analysis.table import Analysis
from bench.model.records import Timeline
from bench.report.figures import style
from bench.report.figures.style import Plot
from bench.report.text import short

FIRST_WAVE, LATER, IDLE = style.COLOURS[5], style.COLOURS[0], "#F6D8A8"
# A timeline with about a wave and a third shows a tail best.
CLEAREST_WAVES = 1.3


def _slots(timeline: Timeline, blocks_per_sm: int) -> list[int]:
    """Which of its SM's places each block took: the one that had been free the longest."""
    places: dict[int, list[tuple[int, int]]] = {}
    slots = [0] * len(timeline.sm)
    for block in sorted(range(len(slots)), key=timeline.start_ns.__getitem__):
        free = places.setdefault(timeline.sm[block], [(0, slot) for slot in range(blocks_per_sm)])
        slots[block] = free[0][1]
        heapq.heapreplace(free, (timeline.start_ns[block] + timeline.duration_ns[block], slots[block]))
    return slots


def draw(analysis: Analysis) -> Plot | None:
    run, table = analysis.run, analysis.table
    traced = table.dropna(subset=["trace_disturbance_pct"])
    by_clarity = traced.iloc[np.argsort(np.abs(np.log(traced["waves"].to_numpy() / CLEAREST_WAVES)), kind="stable")]
    if not (rows := sorted(by_clarity.drop_duplicates("kernel").index)[: style.MOST_PANELS]):
        return None
    figure, all_axes = style.panels(analysis, "blocks on SMs", len(rows), height=5)
    for axes, row in zip(all_axes, rows, strict=True):
        result = run.results[row]
        trace, places = run.traces[result.key], result.launches[0].blocks_per_sm
        # SM ids may have gaps.
        sm = np.unique(trace.sm, return_inverse=True)[1]
        start = np.array(trace.start_ns) / 1e3
        end = start + np.array(trace.duration_ns) / 1e3
        low = sm + np.array(_slots(trace, places)) / places
        corners = np.stack([[start, low], [end, low], [end, low + 1 / places], [start, low + 1 / places]])
        colours = np.where(start < end.min(), FIRST_WAVE, LATER)
        blocks = PolyCollection(list(corners.transpose(2, 0, 1)), facecolors=colours, linewidths=0, rasterized=True)
        axes.add_collection(blocks)
        # From the moment that the last block has started, every place that comes free stays empty.
        axes.axvspan(start.max(), end.max(), color=IDLE, lw=0, zorder=0)
        disturbance = table["trace_disturbance_pct"].iloc[row]
        axes.set_title(
            f"{short(result.kernel, 18)}, {len(sm):,} blocks\ntracing changed its time by {disturbance:+.1f}%"
        )
        axes.set(xlabel="µs", ylabel="SM", xlim=(0, end.max()), ylim=(0, run.gpu.sms))
        axes.grid(False)
    keys = {"first wave": FIRST_WAVE, "later blocks": LATER, "idle, with no block left to start": IDLE}
    figure.legend([Patch(color=colour) for colour in keys.values()], keys, loc="outside lower center", ncols=len(keys))
    caption = "One launch of each kernel. A bar runs from a block's first instruction to its last."
    return Plot("timeline", caption, figure)
