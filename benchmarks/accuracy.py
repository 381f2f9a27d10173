"""bench's times beside CUPTI's kernel durations. Exits 1 if any point is off by more than allowed.

pip install '.[cu13,benchmarks]' && python benchmarks/accuracy.py
"""

import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from cupti_clock import CuptiClock, kernels_of
from spaces import space_of
from tables import table

from bench.devices.choice import Target
from bench.runner.options import Options
from bench.store.reader import load_run
from bench.workflows.run import run_suites

HERE = Path(__file__).parent
SHORT_US = 10
FRAMEWORKS = ["kernel=triton,torch_eager", "n=2^16,2^20,2^22,2^24", "cache=warm,cold"]
# Each suite with its settings, and the error that is allowed: the larger of so many µs a kernel and this share.
SUITES = [
    (HERE / "accuracy.yaml", [], 0.35, 0.025),
    (HERE.parent / "examples/square/square.yaml", FRAMEWORKS, 0.5, 0.03),
]


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        runs = [
            load_run(path)
            for suite, settings, _, _ in SUITES
            for path in run_suites([suite], [Target()], Options(settings, Path(scratch, f"{suite.stem}.jsonl")))
        ]
    reference, rows = CuptiClock(runs[0].gpu), []
    # For each short point, the error for one kernel by the state of L2.
    errors: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
    for (suite, settings, allowed_us, allowed_share), run in zip(SUITES, runs, strict=True):
        for point, result in zip(space_of(suite, settings, run.gpu).points(), run.results, strict=True):
            assert result.time_us, result.reason
            truth, name = reference.duration_us(point, result.time_us), (point.kernel, str(point.params.get("n", "")))
            error = result.time_us - truth
            within = abs(error) <= max(allowed_us * kernels_of(point), allowed_share * truth)
            figures = f"{truth:.2f}", f"{result.time_us:.2f}", f"{error:+.2f}", f"{100 * error / truth:+.1f}"
            rows.append([*name, result.cache, *figures, "yes" if within else "NO"])
            errors[name] |= {result.cache: error / kernels_of(point)} if truth < SHORT_US else {}
    print(f"{runs[0].gpu.name}\n")
    table(["kernel", "n", "cache", "CUPTI µs", "bench µs", "error µs", "error %", "within"], rows)
    # A warm point has the gap between launches and no eviction, so the rest of a cold one's error is the eviction's.
    parts = {name: (each["warm"], each["cold"] - each["warm"]) for name, each in errors.items() if len(each) == 2}
    headings = ["kernel", "n", "Gap, µs a kernel", "Eviction, µs a kernel"]
    table(headings, ([*name, *(f"{us:+.2f}" for us in both)] for name, both in parts.items()))
    return int(any(row[-1] == "NO" for row in rows))


if __name__ == "__main__":
    sys.exit(main())
