"""Why a kernel is not at its roof: a short, ranked list, each entry with its evidence and its remedy."""

from dataclasses import replace

from bench.analysis.roofs import AT_ROOF
from bench.analysis.rules import counted, launch
from bench.analysis.rules.subject import Finding, Subject
from bench.analysis.table import Analysis
from bench.model.records import Result

MOST_FINDINGS = 5


def findings(analysis: Analysis) -> dict[str, list[Finding]]:
    """By kernel. Each kind is told once, at its weightiest point."""
    table = analysis.table
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    found: dict[str, dict[str, list[tuple[Finding, Result]]]] = {}
    for result, row, impossible in zip(analysis.run.results, rows, analysis.impossible, strict=True):
        point = Subject(
            result,
            {str(name): value for name, value in row.items()},
            analysis.run.gpu,
            analysis.run.profiles.get(("ncu", result.key)),
            impossible,
        )
        if result.status not in ("ok", "untimed") or point.roof_pct >= 100 * AT_ROOF:
            continue
        if analysis.run.tuning and not row["best"]:
            continue
        # Nobody would ship a block size that lost, so only what makes it lose by its shape is worth telling.
        rules = (*launch.RULES, *counted.RULES) if row["best"] is not False else (launch.partial_warp, launch.spills)
        for finding in filter(None, (rule(point) for rule in (launch.impossible_count, *rules))):
            found.setdefault(result.kernel, {}).setdefault(finding.kind, []).append((finding, result))

    def told(cases: list[tuple[Finding, Result]]) -> Finding:
        finding, result = max(cases, key=lambda case: case[0].weight)
        return replace(finding, where=analysis.label(result), points=len(cases))

    return {
        kernel: sorted(map(told, kinds.values()), key=lambda finding: -finding.weight)[:MOST_FINDINGS]
        for kernel, kinds in found.items()
    }
