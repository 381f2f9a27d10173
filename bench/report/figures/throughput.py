"""Throughput against size."""

from matplotlib.artist import Artist
from matplotlib.ticker import FuncFormatter

from bench.analysis.numbers import amount
from bench.analysis.table import Analysis
from bench.report.figures import series, style
from bench.report.figures.style import Plot
from bench.report.text import short

MOST_MARKERS = 40
MOST_BARS = 24


def draw(analysis: Analysis) -> Plot | None:
    table = analysis.table
    rows = table[table["best"].fillna(False)]
    if rows.empty:
        return None
    by_flops = any(analysis.by_flops(row) for row in rows.index)
    rate, measure = ("tflop_per_s", "TFLOP/s") if by_flops else ("gb_per_s", "GB/s")
    if rows[rate].isna().all():
        rate, measure = "time_us", "µs"
    rows = rows.dropna(subset=[rate])
    along = series.size_column(analysis, rows)
    figure, (axes,) = style.panels(
        analysis, ("time" if measure == "µs" else "throughput") + " against size" * bool(along)
    )
    looks, entries = style.kernel_styles(analysis), list[tuple[Artist, str]]()
    lines = list(series.lines(analysis, rows, along))
    if along:
        for line in lines:
            known = line.rows.dropna(subset=[along])
            look = looks[line.kernel] | style.by_cache(line.cache)
            every = max(len(known) // MOST_MARKERS, 1)
            (artist,) = axes.plot(known[along].astype(float), known[rate], **look, markevery=every)
            entries.append((artist, line.label))
        low, high = float(rows[along].min()), float(rows[along].max())
        if low > 0 and high / low >= 8:
            axes.set(xscale="log", xlim=style.padded((low, high), 1.3))
            style.plain_log_ticks(axes.xaxis, 2)
        axes.set(xlabel=short(along), ylabel=measure)
    else:
        lines = sorted(lines, key=lambda line: line.rows[rate].iloc[0])[-MOST_BARS:]
        values, colours = [line.rows[rate].iloc[0] for line in lines], [looks[line.kernel]["color"] for line in lines]
        axes.bar_label(axes.barh(range(len(lines)), values, 0.6, color=colours), fmt=amount, padding=3)
        axes.set_yticks(range(len(lines)), [short(line.label) for line in lines])
        axes.set(xlabel=measure, ylim=(-1, len(lines)))
        figure.set_figheight(min(2 + 0.3 * len(lines), 7))

    roofs = analysis.measured if analysis.run.ceilings else analysis.datasheet
    limits = {unit: roofs.tflop_per_s.get(unit) for unit in rows["unit"].dropna().unique()} if by_flops else {}
    if measure == "GB/s":
        limits = {"DRAM": roofs.dram_gb_per_s} | ({"L2": roofs.l2_gb_per_s} if (rows["cache"] == "warm").any() else {})
        if all(result.host_bytes for result in analysis.run.results):
            limits = {"host link": roofs.link_gb_per_s}
    rule = axes.axhline if along else axes.axvline
    keys = [
        (rule(limit, color=style.INK, linewidth=1, dashes=(6, 2, *[1, 2] * index)), f"{name} roof, {amount(limit)}")
        for index, (name, limit) in enumerate(limits.items())
        if limit
    ]
    (axes.set_ylim if along else axes.set_xlim)(0)
    (axes.yaxis if along else axes.xaxis).set_major_formatter(FuncFormatter(lambda value, _: style.compact(value)))
    style.legend(figure, entries, keys)
    return Plot("throughput", "Each kernel at its best block size for each problem.", figure)
