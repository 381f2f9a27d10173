"""Which axes matter to each kernel that was searched."""

from matplotlib.ticker import FuncFormatter

from bench.analysis.importance import effects
from bench.analysis.numbers import amount
from bench.analysis.table import Analysis
from bench.report.figures import style
from bench.report.figures.marks import NO_ROW, tag
from bench.report.figures.style import Plot
from bench.report.text import short

MOST_BARS = 24


def draw(analysis: Analysis) -> Plot | None:
    run, looks = analysis.run, style.kernel_styles(analysis)
    found = [(kernel, effect) for kernel in (looks if run.tuning else ()) for effect in effects(run, kernel)]
    largest = sorted(found, key=lambda pair: -pair[1].ratio)[:MOST_BARS]
    if not (shown := [pair for pair in found if pair in largest]):
        return None
    several = len({kernel for kernel, _ in shown}) > 1
    figure, (axes,) = style.panels(analysis, "which axes matter", height=1.5 + 0.32 * len(shown))
    colours = [looks[kernel]["color"] for kernel, _ in shown]
    bars = axes.barh(range(len(shown)), [effect.ratio - 1 for _, effect in shown], 0.6, 1, color=colours)
    labels = [f"{amount(e.ratio)}×: best {short(e.best, 16)}, worst {short(e.worst, 16)}" for _, e in shown]
    axes.bar_label(bars, labels, padding=4, fontsize=9)
    for bar, (_, effect), label in zip(bars, shown, labels, strict=True):
        tag(bar, None, [NO_ROW], [f"{effect.axis}, {label}"], [bar.get_bbox().extents])
    names = [short(f"{kernel}: {effect.axis}" if several else effect.axis) for kernel, effect in shown]
    axes.set_yticks(range(len(shown)), names)
    axes.set(xlim=(1, 1 + 1.6 * max(largest[0][1].ratio - 1, 0.05)), ylim=(len(shown) - 0.4, -0.6))
    axes.set(xlabel=f"{run.objective} at the axis's worst value, over that at its best")
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}×"))
    axes.yaxis.grid(False)
    caption = (
        "Fitted to all the tries, with the other axes held equal. These are mean effects: "
        "where axes act together, the winner may have another value than the best one here."
    )
    return Plot("axes", caption, figure)
