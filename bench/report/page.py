"""One HTML page that needs no other file, with its figures also saved beside it."""

import base64
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
import pandas as pd
import yaml

from bench.analysis import profiles, summary
from bench.analysis.findings import findings
from bench.analysis.table import Analysis
from bench.model.status import FAILURES
from bench.report import card
from bench.report.export import plain_rows
from bench.report.figures import (
    heatmap,
    hierarchy,
    importance,
    roofline,
    staircase,
    style,
    throughput,
    timeline,
    tries,
    waves,
)
from bench.report.figures.style import Plot

FIGURES = (tries, importance, staircase, timeline, roofline, hierarchy, throughput, waves, heatmap)
DPI = 130
MOST_REMARKS = 200
TIMED_COLUMNS = (
    *("cache", "status", "verified", "time_us", "time_low_us", "time_high_us", "gb_per_s", "tflop_per_s", "sol_pct"),
    *("roof_pct", "bound", "speedup", "best", "waves", "tail_pct", "tail_free_blocks", "occupancy_pct", "registers"),
    *("joules", "watts", "sm_clock_mhz", "method", "trace_disturbance_pct"),
)
UNTIMED_COLUMNS = (
    *("cache", "status", "verified", "checked_on", "floor_us", "bound", "intensity", "registers", "shared_bytes"),
    *("spill_bytes", "occupancy_pct", "occupancy_limit", "blocks", "waves", "sms_used_pct"),
)


def styled(drawing: Iterable[Plot | None]) -> Iterator[Plot]:
    """Draw or save each plot before asking for the next: the style holds only meanwhile."""
    with matplotlib.rc_context(style.RC), warnings.catch_warnings():
        # A name in a script that the font lacks shows as boxes in a figure, and whole in the page's text.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield from filter(None, drawing)


def plots(analysis: Analysis) -> Iterator[Plot]:
    return styled(figure.draw(analysis) for figure in FIGURES)


def save_plots(drawn: Iterable[Plot], folder: Path, prefix: str) -> list[dict[str, str]]:
    folder.mkdir(parents=True, exist_ok=True)
    figures = []
    for plot in drawn:
        picture = folder / f"{prefix}{plot.name}.png"
        plot.figure.savefig(picture, dpi=DPI)
        plot.figure.set_layout_engine("none")  # The layout is done, and doing it again is half the cost.
        plot.figure.savefig(picture.with_suffix(".svg"), dpi=DPI, metadata={"Date": None})
        figures.append(
            {"name": plot.name, "caption": plot.caption, "png": base64.b64encode(picture.read_bytes()).decode()}
        )
    return figures


def table_data(table: pd.DataFrame, axes: Sequence[str]) -> dict[str, Any]:
    """For table.js. Axis values are shown as they are, and other numbers to four digits."""
    table = table.dropna(axis="columns", how="all")
    rounded = table.round({name: 4 for name in table.columns if name not in axes})
    return {"columns": list(table.columns), "axes": list(axes), "rows": plain_rows(rounded)}


def best_first(analysis: Analysis) -> pd.DataFrame:
    """The order of a search's tries says little, so its table starts with its winners."""
    table = analysis.table
    return table.sort_values(["best", "time_us"], ascending=[False, True]) if analysis.run.tuning else table


def render(template: str, folder: Path, **values: Any) -> Path:
    loader = jinja2.PackageLoader("bench.report", "templates")
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    page = folder / "report.html"
    page.write_text(environment.get_template(template).render(values), "utf-8", "replace")
    return page


def write_report(analyses: Sequence[Analysis], folder: Path) -> Path:
    runs = [
        _section(analysis, folder, f"{number}-" if len(analyses) > 1 else "")
        for number, analysis in enumerate(analyses, 1)
    ]
    return render("report.html", folder, runs=runs, headings=card.CEILING_HEADINGS, failures=FAILURES)


def _section(analysis: Analysis, folder: Path, prefix: str) -> dict[str, Any]:
    run = analysis.run
    columns = ["kernel", *analysis.axes.values(), *(TIMED_COLUMNS if run.timed else UNTIMED_COLUMNS)]
    columns += ["flops", "bytes", *profiles.COLUMNS] if run.profiles else []
    remarks, rows = summary.remarks(analysis), best_first(analysis)
    return {
        "run": run,
        "tally": f"{summary.tally(run)} {summary.ending(run)}".strip(),
        "cautions": summary.cautions(analysis),
        "verdicts": summary.verdicts(analysis),
        "findings": findings(analysis),
        "figures": save_plots(plots(analysis), folder, prefix),
        "table": table_data(rows[columns], list(analysis.axes.values())),
        "remarks": remarks[:MOST_REMARKS],
        "more_remarks": max(len(remarks) - MOST_REMARKS, 0),
        "limits": card.limits(run.gpu),
        "ceilings": card.ceiling_rows(run.gpu, run.ceilings),
        "definition": yaml.safe_dump(
            run.suite.definition, sort_keys=False, default_flow_style=None, allow_unicode=True
        ),
    }
