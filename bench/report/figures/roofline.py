"""The roofline: each kernel as a path through its sizes, under the roofs that apply."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from bench.analysis.numbers import amount
from bench.analysis.table import Analysis
from bench.report.figures import series, style
from bench.report.figures.series import Series
from bench.report.figures.style import Plot

MEASURED: dict[str, Any] = {"color": style.INK, "linewidth": 1.5, "linestyle": "-"}
DATASHEET: dict[str, Any] = {"color": style.GREY, "linewidth": 1.0, "linestyle": ":"}
# Roofs closer than this share of the axes' height share one label.
LABEL_HEIGHT = 0.05
# Intensities within this factor stand in one stack.
STACK = 1.2
FAINT: dict[str, Any] = {"marker": ".", "linestyle": "", "alpha": 0.3, "markersize": 4, "fillstyle": "full"}


@dataclass(frozen=True)
class Roof:
    """In TFLOP/s, or for a slope in TB/s."""

    name: str
    measured: float | None
    datasheet: float | None

    @property
    def value(self) -> float:
        return self.measured or self.datasheet or 0

    @property
    def top(self) -> float:
        return max(self.measured or 0, self.datasheet or 0)

    def label(self, scale: float, measure: str) -> str:
        rated = f" of {amount(self.datasheet * scale)}" if self.measured and self.datasheet else ""
        return f"{self.name} {amount(self.value * scale)}{rated} {measure}"


def _roofs(analysis: Analysis, rows: pd.DataFrame, with_l1: bool) -> tuple[list[Roof], list[Roof]]:
    measured, datasheet = analysis.measured, analysis.datasheet

    def terabytes(gb_per_s: float | None) -> float | None:
        return gb_per_s and gb_per_s / 1e3

    slopes = [
        Roof("DRAM", terabytes(measured.dram_gb_per_s), terabytes(datasheet.dram_gb_per_s)),
        Roof("L2", terabytes(measured.l2_gb_per_s), None),
    ]
    # L1 and shared memory are one unit, with one path to the SM.
    if with_l1 and (shared := analysis.run.ceilings.get("shared")):
        slopes.append(Roof("L1", shared.value / 1e3, None))
    units = rows["unit"].dropna().unique()
    flats = [Roof(unit, measured.tflop_per_s.get(unit), datasheet.tflop_per_s.get(unit)) for unit in units]
    return [roof for roof in slopes if roof.value], sorted(
        (roof for roof in flats if roof.value), key=lambda r: r.value
    )


def frame(
    analysis: Analysis, title: str, rows: pd.DataFrame, intensities: list[float], rates: list[float], with_l1: bool
) -> tuple[Figure, Axes, list[tuple[Artist, str]]] | None:
    """Axes with room for the points, the roofs that apply to `rows`, and the legend's keys for those."""
    slopes, flats = _roofs(analysis, rows, with_l1)
    if rows.empty or not (slopes or flats):
        return None
    figure, (axes,) = style.panels(analysis, title)
    ridges = [flat.value / slope.value for flat in flats for slope in slopes]
    left, right = style.padded([*intensities, *ridges], 2)
    # Room for a label on each slope, and on each flat.
    room = max((right / left) ** 0.5, 10)
    left, right = min([left, *(x / room**0.8 for x in ridges)]), max([right, *(x * room for x in ridges)])
    highest = max((flat.top for flat in flats), default=0) or right * max(slope.top for slope in slopes)
    bottom, top = style.padded([*rates, highest, *(left * slope.value * 1.5 for slope in slopes)], 1.8)
    axes.set(xscale="log", yscale="log", xlim=(left, right), ylim=(bottom, top))
    axes.set(xlabel="FLOP per byte", ylabel="TFLOP/s" if analysis.run.timed else "TFLOP/s at best")
    style.plain_log_ticks(axes.xaxis)
    style.plain_log_ticks(axes.yaxis)
    _draw_slopes(axes, slopes, flats, intensities)
    _draw_flats(axes, slopes, flats)
    keys: list[tuple[Artist, str]] = [(Line2D([], [], **MEASURED), "measured roof")] if analysis.run.ceilings else []
    keys += [(Line2D([], [], **DATASHEET), "datasheet")] if any(roof.datasheet for roof in slopes + flats) else []
    return figure, axes, keys


def draw(analysis: Analysis) -> Plot | None:
    timed, table = analysis.run.timed, analysis.table
    rate = table["tflop_per_s"] if timed else table["flops"].astype(float) / table["floor_us"] / 1e6
    rows = table.assign(rate=rate)[table["status"].isin(("ok", "untimed"))].dropna(subset=["rate", "intensity"])
    lines = list(series.lines(analysis, rows, series.size_column(analysis, rows)))
    if stacked := all(is_stack(line.rows) for line in lines):
        lines = list(map(_largest, lines))
    shown = pd.concat([rows[:0], *(line.rows for line in lines)])
    if not (drawn := frame(analysis, "roofline", shown, list(shown["intensity"]), list(shown["rate"]), with_l1=False)):
        return None
    figure, axes, keys = drawn
    entries, joined = list[tuple[Artist, str]](), len(series.numeric_sizes(analysis, rows)) < 2
    for line in lines if timed else _merged(lines):
        best = line.rows["best"].fillna(True)
        others, path = line.rows[~best], line.rows[best]
        if len(others):
            line.plot(axes, others["intensity"], others["rate"], others, **FAINT)
        look: dict[str, Any] = {"linewidth": 1} if joined and len(path) > 1 else {"linestyle": "", "markersize": 7}
        entries.append((line.plot(axes, path["intensity"], path["rate"], path, **look), line.label))
    style.legend(figure, entries, keys)
    if not timed:
        caption = "Nothing was timed. Each mark is the best that the datasheet allows at that point's intensity."
    elif stacked:
        caption = (
            "The intensity is the same at every size, so this is each kernel's largest, with its share of the roof."
        )
    else:
        caption = "Each kernel's best on each problem. Faint dots are its other block sizes or configurations."
    missing = style.left_out(analysis, shown, "no FLOP or no bytes")
    return Plot("roofline", f"{caption} Left of a ridge, memory is the limit.{missing}", figure)


def is_stack(rows: pd.DataFrame) -> bool:
    """Where the intensity does not follow the size, the sizes would only stand on top of each other."""
    return bool(rows["intensity"].max() < STACK * rows["intensity"].min())


def _largest(line: Series) -> Series:
    """Such marks lie close together, so the legend has their shares of the roof."""
    rows = line.rows.sort_values(["best", "flops", "bytes", "time_us"], kind="stable").tail(1)
    shares = "".join(f": {share:.0f}%" for share in rows["roof_pct"].dropna())
    return replace(line, rows=rows, label=line.label + shares)


def _merged(lines: list[Series]) -> Iterator[Series]:
    """Kernels that declare the same work have the same floors, and would hide each other."""
    alike = defaultdict[frozenset[object], list[Series]](list)
    for line in lines:
        alike[frozenset(zip(line.rows["intensity"], line.rows["rate"], strict=True))].append(line)
    for first, *others in alike.values():
        rows = pd.concat([each.rows for each in (first, *others)]).sort_values(["flops", "bytes"], kind="stable")
        yield replace(first, rows=rows, label=f"{first.label} and {len(others)} more") if others else first


def _draw_slopes(axes: Axes, slopes: list[Roof], flats: list[Roof], intensities: list[float]) -> None:
    (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
    for slope in slopes:
        for value, look in ((slope.measured, MEASURED), (slope.datasheet, DATASHEET)):
            if value:
                end = (flats[-1].value if look is MEASURED else flats[-1].top) / value if flats else right
                axes.plot([left, end], [left * value, end * value], **look)
        # The label ends short of the ridge, away from the low intensities where memory-bound kernels gather.
        x = (flats[0].value / slope.top if flats else right) / (right / left) ** 0.03
        # The lowest slope is labelled from below, where no other slope can run through the text.
        below = slope is slopes[0] and len(slopes) > 1
        # Points that follow the slope would run through it there.
        gap = 0.06 if any(x / (right / left) ** 0.2 < intensity < x for intensity in intensities) else 0.012
        y = x * (slope.value if below else slope.top) * (top / bottom) ** (-gap if below else 0.012)
        axes.text(
            x,
            y,
            slope.label(1e3, "GB/s"),
            rotation=math.degrees(math.atan(y / x)),
            rotation_mode="anchor",
            transform_rotates_text=True,
            ha="right",
            va="top" if below else "bottom",
            fontsize=8.5,
        )


def _draw_flats(axes: Axes, slopes: list[Roof], flats: list[Roof]) -> None:
    (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
    groups: list[list[Roof]] = []
    for flat in flats:
        for value, look in ((flat.measured, MEASURED), (flat.datasheet, DATASHEET)):
            if value:
                start = value / max(slope.top for slope in slopes) if slopes else left
                axes.plot([start, right], [value, value], **look)
        if slopes:
            axes.plot(flat.value / slopes[0].value, flat.value, "|", color=style.INK, markersize=9)
        if groups and math.log(flat.top / groups[-1][-1].top, top / bottom) < LABEL_HEIGHT:
            groups[-1].append(flat)
        else:
            groups.append([flat])
    for group in groups:
        highest = group[-1]
        name = ", ".join(flat.name for flat in group) + ": up to" * (len(group) > 1)
        ridge = f", ridge at {amount(highest.value / slopes[0].value)}" if slopes else ""
        label = Roof(name, highest.measured, highest.datasheet).label(1, "TFLOP/s") + ridge
        axes.annotate(label, (right, highest.top), (0, 6), textcoords="offset points", ha="right", fontsize=8.5)
