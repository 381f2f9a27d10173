"""What a whole program's profile comes to: where its time goes, and which kernels are worth the work."""

from dataclasses import replace

import pandas as pd

from bench.analysis.conclusions import BOUNDS, Answer, Conclusion, share_of_roof
from bench.analysis.findings import findings_at
from bench.analysis.numbers import amount
from bench.analysis.table import Analysis
from bench.model.run import Run

MOST_ADVISED = 5
# From this share of idle time, the host is what holds a program back.
LAUNCH_BOUND = 0.3
# Two profiles have no intervals, so smaller changes are not named.
LEAST_CHANGE_PCT = 5


def ranked(run: Run) -> Run:
    """By the time that could be saved; then those that were not counted, by their time.

    A kernel that beats DRAM has found data in L2, and is marked warm.
    """
    dram = Analysis(run).roofs.dram_gb_per_s or float("inf")
    results = [
        replace(each, cache="warm") if (each.bytes or 0) / 1e3 > (each.time_us or 0) * dram else each
        for each in run.results
    ]
    table = Analysis(run := replace(run, results=tuple(results))).table
    order = table.sort_values(["recoverable_us", "total_us"], ascending=False, kind="stable").index
    return replace(run, results=tuple(results[row] for row in order))


def duration(us: float) -> str:
    return f"{amount(us / 1e3)} ms" if us >= 1e4 else f"{amount(us)} µs"


def idle_us(run: Run) -> float | None:
    program = run.program
    if not program or program.busy_us is None:
        return None
    return max((program.whole_us or 0) - program.busy_us, 0)


def tally(analysis: Analysis) -> str:
    table, program = analysis.table, analysis.run.program
    assert program
    total_us, calls = table["total_us"].sum(), int(table["calls"].sum())
    placed = table.loc[table["recoverable_us"].notna(), "total_us"].sum() / (total_us or 1)
    launches = "1 launch takes" if calls == 1 else f"{calls:,} launches take"
    parts = [f"{launches} {duration(total_us)}, of which {placed:.0%} is under a roof."]
    if program.traced_us is not None:
        untraced = f", and untraced {duration(program.untraced_us)}" if program.untraced_us else ""
        parts.append(f"Traced, the whole takes {duration(program.traced_us)}{untraced}.")
    return " ".join(parts)


def answer(analysis: Analysis) -> Answer:
    table, idle, program = analysis.table, idle_us(analysis.run), analysis.run.program
    assert program
    whole_us, sentences = (program.busy_us or table["total_us"].sum()) + (idle or 0), []
    if idle is not None and whole_us:
        sentences.append(f"The GPU is idle for {idle / whole_us:.0%} of the time, {duration(idle)}.")
        if idle >= LAUNCH_BOUND * whole_us:
            sentences.append("It is launch-bound, or waits for the host: fuse kernels, or replay them as a graph.")
    if table["recoverable_us"].notna().any():
        saved_us = table["recoverable_us"].sum()
        sentences.append(f"At their roofs, the kernels would save {duration(saved_us)}, {saved_us / whole_us:.0%}.")
    return Answer(" ".join(sentences), [_conclusion(analysis, row) for row in table.index[:MOST_ADVISED]])


def _conclusion(analysis: Analysis, index: int) -> Conclusion:
    result, row = analysis.run.results[index], analysis.table.iloc[index].dropna()
    calls = f"{row['calls']:,} call{'s' if row['calls'] > 1 else ''}"
    parts = [f"{duration(row.get('total_us', 0))} in {calls}", *share_of_roof(analysis, index)]
    parts += [BOUNDS[row["bound"]]] if "bound" in row else []
    parts.append(f"{duration(row['recoverable_us'])} to gain" if "recoverable_us" in row else "under no known roof")
    label = analysis.run.suite.label(result.params)
    sentence = f"{f'At {label}: ' if label else ''}{', '.join(parts)}."
    notes = [f'To work on it: bench.extract(table, {index}, "row_{index}.py")'] if result.call else []
    return Conclusion(result.kernel, index, sentence, notes, findings_at(analysis, index), [], None)


def difference(base: Analysis, other: Analysis) -> pd.DataFrame:
    """The largest change first. Libraries choose other kernels on other cards, so operators are matched if known."""
    by_operator = all("operator" in each.axes for each in (base, other))
    names = [name for name in ("operator", "shapes", "module", "range") if name in base.axes and name in other.axes]

    def totals(analysis: Analysis) -> pd.DataFrame:
        rows = analysis.table.sort_values("total_us", ascending=False).fillna(dict.fromkeys(names, ""))
        group = rows["kernel"].where(rows["operator"] == "", "") if by_operator else rows["kernel"]
        return rows.assign(group=group).groupby(["group", *names]).agg({"kernel": "first", "total_us": "sum"})

    both = totals(other).join(totals(base), how="outer", rsuffix="_base").reset_index()
    time_us, base_us = both["total_us"], both["total_us_base"]
    table = pd.DataFrame({"kernel": both["kernel"].fillna(both["kernel_base"]), **both[names], "cache": None})
    change_us, change_pct = time_us.fillna(0) - base_us.fillna(0), 100 * (time_us / base_us - 1)
    cases = {"new": base_us.isna(), "missing": time_us.isna()}
    cases |= {"slower": change_pct > LEAST_CHANGE_PCT, "faster": change_pct < -LEAST_CHANGE_PCT}
    verdict = pd.Series("same", both.index).case_when([(holds, name) for name, holds in cases.items()])
    table = table.assign(verdict=verdict, base_us=base_us, time_us=time_us, change_us=change_us, change_pct=change_pct)
    return table.sort_values("change_us", key=abs, ascending=False, ignore_index=True)


def difference_sentences(base: Analysis, other: Analysis, table: pd.DataFrame) -> list[str]:
    old_us, new_us = table["base_us"].sum(), table["time_us"].sum()
    sentences = [f"Kernel time went from {duration(old_us)} to {duration(new_us)}."]
    before, after = idle_us(base.run), idle_us(other.run)
    if before is not None and after is not None:
        sentences.append(f"Idle time went from {duration(before)} to {duration(after)}.")
    changes = []
    for row in table[table["verdict"] != "same"].head(3).to_dict("records"):
        sign = "−" if row["change_us"] < 0 else "+"
        changes.append(f"{row.get('operator') or row['kernel']} {sign}{duration(abs(row['change_us']))}")
    return [*sentences, f"The largest changes: {', '.join(changes)}."] if changes else sentences
