"""A run's table, which a notebook shows with its conclusions and its roofline."""

import base64
import html
import io
from pathlib import Path

import pandas as pd

from bench.analysis.numbers import amount
from bench.analysis.table import Analysis

DPI = 100
COLUMNS = (
    "cache",
    "status",
    "verified",
    "time_us",
    "gb_per_s",
    "tflop_per_s",
    "joules",
    "watts",
    "roof_pct",
    "bound",
    "speedup",
    "reason",
)


class RunTable(pd.DataFrame):
    """What is made from it is a plain DataFrame."""

    _metadata = ["_analysis"]  # noqa: RUF012
    _analysis: Analysis

    def _repr_html_(self) -> str:
        from bench.analysis import summary
        from bench.analysis.conclusions import answer
        from bench.report.exploring import styled
        from bench.report.figures import roofline

        analysis = self._analysis
        columns = [name for name in ("kernel", *analysis.axes.values(), *COLUMNS) if name in self]
        rows = self[self["best"].fillna(False)] if analysis.run.tuning and "best" in self else self
        shown = rows[columns].dropna(axis="columns", how="all").astype(object).map(_cell)
        found = answer(analysis)
        lines = [" ".join([f"{each.kernel}:", each.sentence, *each.notes]) for each in found.kernels] if found else []
        verdicts = [found.sentence, *lines] if found else []
        sentences = summary.tally(analysis.run), summary.ending(analysis.run), *verdicts, *summary.cautions(analysis)
        parts = [f"<p>{html.escape(sentence)}</p>" for sentence in sentences if sentence]
        for plot in styled(map(roofline.draw, [analysis])):
            plot.figure.savefig(picture := io.BytesIO(), format="png", dpi=DPI)
            data = base64.b64encode(picture.getvalue()).decode()
            parts += [f'<img alt="{html.escape(plot.caption)}" src="data:image/png;base64,{data}">']
        parts += [shown.to_html(max_rows=pd.get_option("display.max_rows"), border=0)]
        # The class keeps a notebook from reading a $ in a name as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _cell(value: object) -> object:
    return "" if value is pd.NA or value != value else amount(value) if isinstance(value, float) else value


def shown_inline(analysis: Analysis, path: Path) -> pd.DataFrame:
    table = RunTable(analysis.table)
    table._analysis, table.attrs["path"] = analysis, str(path)
    return table
