"""What a run comes to, in sentences."""

from collections import Counter
from dataclasses import dataclass

from bench.analysis.numbers import amount, joules_text
from bench.analysis.roofs import AT_ROOF
from bench.analysis.table import Analysis
from bench.model.records import FLUSHED, Result, Run, Stop
from bench.model.status import FAILURES

# The methods that do not read high.
TRUE_METHODS = (None, "graph", "graph" + FLUSHED, "stream")
COUNTED = {"flops": "FLOP from the reference", "bytes": "bytes from the arrays"}
BOUNDS = {
    "launch": "bound by its launch",
    "latency": "bound by latency, with too little parallelism",
    "l2": "bound by L2",
    "dram": "bound by DRAM",
    "link": "bound by the link to the host",
    "compute": "bound by compute",
    "far": "far from every roof",
}
STOPS: dict[Stop, str] = {
    "budget": "at the budget",
    "roof": "at the roof",
    "no gain": "when it no longer gained",
    "all tried": "with every configuration tried",
}


def tally(run: Run) -> str:
    counts = Counter("failed" if result.status in FAILURES else result.status for result in run.results)
    ran = counts["ok"] + counts["untimed"]
    verified = sum(result.ran_verified for result in run.results)
    stood_in = sum(bool(result.checked_at) and not result.ran_verified for result in run.results)
    parts = [f"{verified:,} verified" + ("" if run.timed else " on the CPU emulator")]
    others = {"checked there only at other sizes": stood_in, "unverified": ran - verified - stood_in}
    parts += [f"{count:,} {words}" for words, count in others.items() if count]
    words = {"brief": "dropped after a brief look", "skipped": "skipped", "failed": "failed"}
    parts += [f"{counts[status]:,} {words[status]}" for status in words if counts[status]]
    return f"{len(run.results):,} point{'s' * (len(run.results) != 1)}: {', '.join(parts)}."


def ending(run: Run) -> str:
    """Why each search ended. Empty for a run that is none."""
    counts = Counter(STOPS[winner.stopped] for winner in run.winners.values())
    if run.tuning and (rest := len({run.contest(each) for each in run.results if each.verified}) - len(run.winners)):
        counts["before the finalists had raced"] = rest
    if len(counts) == 1:
        return f"{'Each' if counts.total() > 1 else 'The'} search ended {next(iter(counts))}."
    return f"Searches ended: {'; '.join(f'{count:,} {why}' for why, count in counts.items())}." if counts else ""


def cautions(analysis: Analysis) -> list[str]:
    """What a reader must know before trusting the numbers."""
    run, notes = analysis.run, []
    if not run.timed:
        notes.append(f"Nothing was timed. This is a dry run for {run.gpu.name}: its figures are calculated.")
    if others := max(segment.other_processes or 0 for segment in run.segments):
        notes.append(
            f"{others} other process{'es were' if others > 1 else ' was'} using the GPU; times may be too high."
        )
    if profiler := next((segment.profiler for segment in run.segments if segment.profiler), None):
        notes.append(f"The run was made under {profiler}, which changes times.")
    if throttled := int(analysis.table["throttled"].sum()):
        lowest = analysis.table["sm_clock_mhz"].min()
        notes.append(
            f"{throttled} of the points ran throttled, down to {lowest:.0f} of {run.gpu.sm_clock_mhz:.0f} MHz."
        )
    if counted := [what for name, what in COUNTED.items() if any(name in result.counted for result in run.results)]:
        notes.append(f"Counted, where the suite states none: {' and '.join(counted)}.")
    methods = Counter(result.method for result in run.results if result.method not in TRUE_METHODS)
    notes += [
        f"{count} of the points had to be timed as '{method}', which reads high." for method, count in methods.items()
    ]
    return notes


def verdicts(analysis: Analysis) -> dict[str, str]:
    """For each kernel, its best point on its largest problem; cold, if it was measured so."""
    table = analysis.table
    usable = table[table["status"].isin(("ok", "untimed")) & table["best"].fillna(True)]
    order = ["cache", "flops", "bytes", "time_us", "occupancy_pct"]
    ranked = usable.sort_values(order, ascending=[True, False, False, True, False], kind="stable")
    leaders = ranked.drop_duplicates("kernel").sort_values("time_us", kind="stable")
    return {str(table["kernel"].iloc[row]): _verdict(analysis, row) for row in leaders.index}


def _verdict(analysis: Analysis, index: int) -> str:
    result, row = analysis.run.results[index], analysis.table.iloc[index].dropna()
    where = f" at {label}" if (label := analysis.label(result)) else ""
    if not result.time_us:
        floor = f"No faster than {amount(row['floor_us'])} µs{where}, by {row['bound']}" if "floor_us" in row else None
        return f"{floor}." if floor else "It has no floor: it declares no work, or a limit on it is unknown."
    rates = [f"{amount(result.time_us)} µs{where}"]
    rate, unit = ("tflop_per_s", "TFLOP/s") if analysis.by_flops(index) else ("gb_per_s", "GB/s")
    if rate in row:
        rates.append(f"{amount(row[rate])} {unit}")
    if result.joules:
        rates.append(f"{joules_text(result.joules)} at {amount(result.watts or 0)} W")
    if "roof_pct" in row:
        rates.append(f"{row['roof_pct']:.0f}% of the measured roof")
    if "speedup" in row and result.kernel != analysis.run.suite.baseline:
        rates.append(f"{row['speedup']:.2f}× the speed of {analysis.run.suite.baseline}")
    at_roof = ", and at its roof" if row.get("roof_pct", 0) >= 100 * AT_ROOF else ""
    bound = f" It is {BOUNDS[row['bound']]}{at_roof}." if "bound" in row else ""
    if analysis.impossible[index]:
        bound = " It has no rate: the work that it declares is more than the card can do in that time."
    return f"{', '.join(rates)}.{bound}"


@dataclass(frozen=True)
class Remark:
    status: str
    subject: str
    reason: str
    key: str


def remarks(analysis: Analysis) -> list[Remark]:
    """Failures first, then skips and notes. Points of one kernel that share a reason are told once."""
    groups: dict[tuple[str, str, str], list[Result]] = {}
    for result in analysis.run.results:
        trace = analysis.run.traces.get(result.key)
        if result.reason:
            status: str = "note" if result.status in ("ok", "brief", "untimed") else result.status
            groups.setdefault((status, result.kernel, result.reason), []).append(result)
        if trace and trace.reason:
            groups.setdefault(("untraced", result.kernel, trace.reason), []).append(result)
    told = []
    for (status, kernel, reason), results in groups.items():
        where = analysis.label(results[0]) + (f" and {len(results) - 1:,} more" if len(results) > 1 else "")
        told.append(Remark(status, f"{kernel} ({where})" if where else kernel, reason, results[0].key))
    return sorted(told, key=lambda remark: remark.status not in FAILURES)
