"""A history's most eventful points, night by night, with their change points."""

import statistics
from itertools import pairwise

from matplotlib.ticker import MaxNLocator

from bench.analysis.history import History
from bench.report.figures import style
from bench.report.figures.style import Plot
from bench.report.text import short
from bench.store.names import file_stem


def draw(history: History) -> Plot | None:
    run, red = history.latest, set(history.red)
    assert run

    def interest(key: str) -> tuple[bool, bool, float]:
        return key in red, bool(history.steps(key)), abs(history.judged[key].row.get("change_pct") or 0)

    keys = sorted((key for key in history.judged if key in history.series), key=interest, reverse=True)
    if not (keys := keys[: style.MOST_PANELS]):
        return None
    dates = f"{history.started[0][:10]} to {history.started[-1][:10]}"
    title = f"{short(run.suite.name, 24)} on {short(run.gpu.name, 28)}: {dates}"
    figure, all_axes = style.titled(title, len(keys), height=4)
    for axes, key in zip(all_axes, keys, strict=True):
        result, row = history.judged[key].result, history.judged[key].row
        nights, times = zip(*history.series[key], strict=True)
        axes.plot([night + 1 for night in nights], times, ".-", color=style.COLOURS[0], linewidth=0.6)
        for start, end in pairwise([0, *history.steps(key), len(times)]):
            axes.hlines(
                statistics.median(times[start:end]), nights[start] + 0.5, nights[end - 1] + 1.5, style.COLOURS[1]
            )
        axes.set_title(
            f"{short(result.kernel, 22)}: {row['verdict']}\n{short(run.suite.label(result.params, result.cache), 32)}"
        )
        # At least 2% either way, so that a steady point looks steady.
        axes.set(xlabel="run", ylabel="µs", ylim=(min(times) * 0.98, max(times) * 1.02))
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.ticklabel_format(axis="y", useOffset=False, style="plain")
    caption = "Red points first, then those with change points. The level lines break at each change point."
    return Plot(f"trends-{file_stem(run.suite.name)}-{file_stem(run.gpu.name)}", caption, figure)
