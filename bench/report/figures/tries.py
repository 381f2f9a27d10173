"""How a search went: each try, and the best so far."""

from collections import defaultdict

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from bench.analysis.numbers import cost_text
from bench.analysis.table import Analysis
from bench.model.run import Run
from bench.report.figures import style
from bench.report.figures.marks import tag
from bench.report.figures.style import Plot
from bench.report.text import short

# Slower tries are drawn at the top edge, so that those near the best stay apart.
MOST_RATIO = 12


def draw(analysis: Analysis) -> Plot | None:
    run, contests = analysis.run, defaultdict[object, list[int]](list)
    for row, result in enumerate(run.results if run.tuning else ()):
        contests[run.contest(result)].append(row)
    searched = [
        each
        for each in contests.values()
        if len(each) > 1 and any(run.results[row].cost(run.objective) for row in each)
    ]
    longest = sorted(searched, key=len, reverse=True)[: style.MOST_PANELS]
    if not (shown := [each for each in searched if each in longest]):
        return None
    figure, all_axes = style.panels(analysis, f"best {run.objective} against tries", len(shown), height=4.4)
    entries: dict[str, Artist] = {}
    for axes, rows in zip(all_axes, shown, strict=True):
        entries |= _panel(axes, run, rows)
    style.legend(figure, [(artist, label) for label, artist in entries.items()])
    more = f" {len(searched) - len(shown)} shorter searches are in the table." if len(searched) > len(shown) else ""
    caption = f"A mark for each try. The line is the best so far among the points that were timed in full.{more}"
    return Plot("tries", caption, figure)


def _panel(axes: Axes, run: Run, rows: list[int]) -> dict[str, Artist]:
    results = [run.results[row] for row in rows]
    tries = np.arange(1, len(results) + 1)
    costs = np.array([result.cost(run.objective) or np.nan for result in results])
    full, brief = (np.array([result.status == status for result in results]) for status in ("ok", "brief"))
    least = np.nanmin(costs)
    top = min(np.nanmax(costs), MOST_RATIO * least) * 1.02
    step = (top / least) ** 0.06
    within = costs <= top
    marks = {
        "brief look": (brief & within, costs, ".", style.GREY),
        "timed in full": (full & within, costs, ".", style.COLOURS[0]),
        "off the scale": ((full | brief) & ~within, np.full(len(costs), top * step), "^", style.GREY),
        "failed or skipped": (~full & ~brief, np.full(len(costs), top * step**2), "x", style.COLOURS[1]),
    }
    drawn: dict[str, Artist] = {
        label: tag(axes.plot(tries[chosen], heights[chosen], marker, c=colour, ms=4)[0], None, np.array(rows)[chosen])
        for label, (chosen, heights, marker, colour) in marks.items()
        if chosen.any()
    }
    so_far = np.fmin.accumulate(np.where(full, costs, np.nan))
    (drawn["best so far"],) = axes.step(tries, so_far, where="post", c=style.INK, lw=1.2)
    first, ending = results[0], "no winner"
    for number, result in enumerate(results, 1):
        if winner := run.winners.get(result.key):
            (drawn["winner"],) = axes.plot(number, costs[number - 1], "*", c=style.COLOURS[2], ms=12)
            ending = f"{cost_text(result, run.objective)}; ended: {winner.stopped}"
    name = ", ".join(filter(None, [first.kernel, run.suite.label(run.suite.sizes(first.params), first.cache)]))
    axes.set(title=f"{short(name)}\n{ending}", xlabel="tries", ylabel="J" if run.objective == "energy" else "µs")
    axes.set(ylim=(least / step**1.5, top * step**3), xlim=0)
    if top > 3 * least:
        axes.set(yscale="log")
        style.plain_log_ticks(axes.yaxis)
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    return drawn
