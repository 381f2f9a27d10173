from dataclasses import replace

from rich.console import Console

from bench.analysis.numbers import amount
from bench.analysis.table import Analysis
from bench.report.changes import changes_view


def test_each_time_stands_beside_the_one_before(recorded, scaled):
    run = recorded("gemm")
    faster, resized, new = run.results[:3]
    changes = [(faster, scaled(faster, 1.25)), (resized, replace(resized, problem_hash="other")), (new, None)]
    console = Console(width=200)
    with console.capture() as captured:
        console.print(*changes_view(Analysis(run), changes, "12:00:00"))
    rows = captured.get().splitlines()[-3:]
    assert all(part in rows[0] for part in (amount(faster.time_us), amount(1.25 * faster.time_us), "-20.0%"))
    assert ("other inputs" in rows[1], "%" in rows[1] + rows[2]) == (True, False)
