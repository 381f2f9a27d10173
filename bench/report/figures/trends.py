"""A history's most eventful points, night by night, with their change points."""

import statistics
from collections.abc import Mapping
from datetime import datetime
from itertools import pairwise

import numpy as np
from matplotlib import dates

from bench.analysis.history import History
from bench.analysis.numbers import amount
from bench.report.figures import style
from bench.report.figures.marks import tag
from bench.report.figures.style import Plot
from bench.report.text import short
from bench.store.names import file_stem


def draw(history: History, rows: Mapping[str, int]) -> Plot | None:
    """`rows` has each key's row in the page's table."""
    run, eventful = history.latest, [key for key in history.newest_first() if key in history.series]
    assert run
    if not (keys := eventful[: style.MOST_PANELS]):
        return None
    span = f"{history.started[0][:10]} to {history.started[-1][:10]}"
    title = f"{short(run.suite.name, 24)} on {short(run.gpu.name, 28)}: {span}"
    figure, all_axes = style.titled(title, len(keys), height=4.4)
    days = np.array([dates.date2num(datetime.fromisoformat(each)) for each in history.started])  # type: ignore[no-untyped-call]
    gap = np.median(np.diff(days)) if len(days) > 1 else 1
    for axes, key in zip(all_axes, keys, strict=True):
        result, row = history.judged[key].result, history.judged[key].row
        nights, times = map(list, zip(*history.series[key], strict=True))
        notes = [
            f"{history.started[night][:10]}: {amount(us)} µs. On the newest night:" for night, us in history.series[key]
        ]
        (line,) = axes.plot(days[nights], times, ".-", color=style.COLOURS[0], linewidth=0.6)
        tag(line, None, [rows[key]] * len(times), notes)
        for start, end in pairwise([0, *history.steps(key), len(times)]):
            ends = days[nights[start]] - gap / 2, days[nights[end - 1]] + gap / 2
            axes.hlines(statistics.median(times[start:end]), *ends, style.COLOURS[1])
        change = (
            f" by {abs(row['change_pct']):.1f}%"
            if row["verdict"] in ("slower", "faster") and row.get("change_pct")
            else ""
        )
        label = short(run.suite.label(result.params, result.cache), 32)
        axes.set_title(f"{short(result.kernel, 16)}: {row['verdict']}{change}\n{label}")
        # At least 2% either way, so that a steady point looks steady.
        axes.set(ylabel="µs", ylim=(min(times) * 0.98, max(times) * 1.02))
        locator = dates.AutoDateLocator(minticks=2, maxticks=5)  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
        axes.ticklabel_format(axis="y", useOffset=False, style="plain")
    more = f" {len(eventful) - len(keys):,} more points are in the table." if len(eventful) > len(keys) else ""
    caption = (
        f"Red points first; then the newest change, and the largest. Level lines break at each change point.{more}"
    )
    return Plot(f"trends-{file_stem(run.suite.name)}-{file_stem(run.gpu.name)}", caption, figure)
