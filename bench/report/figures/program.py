"""A whole program: where its time goes, and a roofline with a dot for each kernel and shape."""

from collections.abc import Iterator
from typing import Any

from matplotlib.artist import Artist
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator

from bench.analysis.program import duration, idle_us
from bench.analysis.table import Analysis
from bench.report.figures import roofline, style
from bench.report.figures.marks import NO_ROW, tag
from bench.report.figures.style import Plot
from bench.report.text import short

MOST_BARS = 16
MOST_DOTS = 300
LARGEST_DOT_PT, SMALLEST_DOT_PT = 26, 3
NEEDED, RECOVERABLE = style.COLOURS[:2]


def drawing(analysis: Analysis) -> Iterator[Plot | None]:
    yield _times(analysis)
    yield _roofline(analysis)


def _times(analysis: Analysis) -> Plot:
    table = analysis.table.dropna(subset="total_us").sort_values("total_us", ascending=False, kind="stable")
    shown, rest = table.head(MOST_BARS), table.iloc[MOST_BARS:]
    others = {f"{len(rest):,} other rows": rest["total_us"].sum(), "the GPU idle": idle_us(analysis.run)}
    extra = {name: time_us for name, time_us in others.items() if time_us}
    figure, (axes,) = style.panels(analysis, "where the time goes", height=1.7 + 0.3 * (len(shown) + len(extra)))
    totals = [*shown["total_us"], *extra.values()]
    colours = [NEEDED if known else style.GREY for known in shown["recoverable_us"].notna()] + [style.PALE] * len(extra)
    bars = axes.barh(range(len(totals)), totals, 0.65, color=colours)
    gains = shown["recoverable_us"].fillna(0)
    parts = axes.barh(range(len(shown)), gains, 0.65, shown["total_us"] - gains, color=RECOVERABLE)
    for row, bar, part in zip(shown.index, bars, parts, strict=False):
        for drawn in (bar, part):
            tag(drawn, None, [row], boxes=[drawn.get_bbox().extents])
    for name, bar in zip(extra, bars[len(shown) :], strict=True):
        tag(bar, None, [NO_ROW], [name], [bar.get_bbox().extents])
    axes.bar_label(bars, list(map(duration, totals)), padding=4, fontsize=9)
    axes.set_yticks(range(len(totals)), [*(_name(analysis, row) for row in shown.index), *extra], fontsize=9)
    axes.xaxis.set_major_locator(MaxNLocator(3))  # Long names leave the axis little room.
    axes.xaxis.set_major_formatter(FuncFormatter(lambda us, _: duration(us) if us else "0"))
    axes.set(xlim=(0, 1.18 * max(totals, default=1)), ylim=(len(totals) - 0.4, -0.6))
    axes.yaxis.grid(False)
    keys = {"needed at the roof": NEEDED, "recoverable": RECOVERABLE} if NEEDED in colours else {}
    keys |= {"under no known roof": style.GREY} if style.GREY in colours else {}
    style.legend(figure, [], [(Patch(color=colour), name) for name, colour in keys.items()])
    return Plot("time", "The rows that take longest, each over all its calls.", figure)


def _name(analysis: Analysis, row: int) -> str:
    result = analysis.run.results[row]
    what = result.params.get("operator", result.kernel)
    detail = next((result.params[name] for name in ("shapes", "range", "grid", "point") if name in result.params), "")
    return f"{short(str(what), 26)} {short(str(detail), 28)}".strip()


def _roofline(analysis: Analysis) -> Plot | None:
    table = analysis.table
    placed = table.dropna(subset=["tflop_per_s", "intensity"]).nlargest(MOST_DOTS, "total_us")
    figures = list(placed["intensity"]), list(placed["tflop_per_s"])
    if not (frame := roofline.frame(analysis, "roofline", placed, *figures, with_l1=False)):
        return None
    figure, axes, keys = frame
    groups = placed["operator"].fillna(placed["kernel"]) if "operator" in placed else placed["kernel"]
    leading = placed.groupby(groups)["total_us"].sum().nlargest(len(style.COLOURS) - 1).index
    colours = dict(zip(leading, style.COLOURS, strict=False))
    sizes = (LARGEST_DOT_PT * (placed["total_us"] / placed["total_us"].max()) ** 0.5).clip(SMALLEST_DOT_PT)
    for row, x, y in zip(placed.index, *figures, strict=True):
        look: dict[str, Any] = {
            "color": colours.get(groups[row], style.GREY),
            "alpha": 0.75,
            "markeredgecolor": "white",
        }
        tag(axes.plot(x, y, "o", markersize=sizes[row], **look)[0], groups[row], [row])
    entries: list[tuple[Artist, str]] = [
        (tag(Line2D([], [], marker="o", linestyle="", color=colour), name), name) for name, colour in colours.items()
    ]
    if not groups.isin(leading).all():
        entries.append((Line2D([], [], marker="o", linestyle="", color=style.GREY), "others"))
    style.legend(figure, entries, keys)
    missing = 1 - placed["total_us"].sum() / table["total_us"].sum()
    left_out = f" Not drawn: {missing:.1%} of the kernel time, in rows with no FLOP or no bytes, or very short ones."
    return Plot("roofline", f"A dot's area is its row's time.{left_out if len(placed) < len(table) else ''}", figure)
