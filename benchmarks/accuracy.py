"""bench's times beside CUPTI's kernel durations. Exits 1 if any point is off by more than allowed.

pip install '.[cu13,benchmarks]' && python benchmarks/accuracy.py
"""

import sys
import tempfile
from pathlib import Path

from cupti_clock import CuptiClock
from spaces import space_of

from bench.devices.choice import Target
from bench.runner.options import Options
from bench.store.reader import load_run
from bench.workflows.run import run_suites

HERE = Path(__file__).parent
FRAMEWORKS = ["kernel=triton,torch_eager", "n=2^16,2^20,2^22,2^24", "cache=warm,cold"]
# Each suite with its settings, and the error that is allowed: the larger of so many µs and this share.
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
    reference, misses = CuptiClock(runs[0].gpu), 0
    print(f"{runs[0].gpu.name}\n\n| kernel | n | cache | CUPTI µs | bench µs | error µs | error % | within |")
    print("| --- " * 8 + "|")
    for (suite, settings, allowed_us, allowed_share), run in zip(SUITES, runs, strict=True):
        for point, result in zip(space_of(suite, settings, run.gpu).points(), run.results, strict=True):
            assert result.time_us, result.reason
            truth = reference.duration_us(point, result.time_us)
            error = result.time_us - truth
            within = abs(error) <= max(allowed_us, allowed_share * truth)
            misses += not within
            print(
                f"| {point.kernel} | {point.params.get('n', '')} | {result.cache} | {truth:.2f} | {result.time_us:.2f} "
                f"| {error:+.2f} | {100 * error / truth:+.1f} | {'yes' if within else 'NO'} |"
            )
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main())
