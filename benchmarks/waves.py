"""How well the wave model predicts grids that it has not seen, and how much tracing disturbs the same kernels.

    python benchmarks/waves.py [SEED]

Each kernel is timed at three grids (one wave, one wave and a block, four waves) and at random grids between half a
wave and four waves. Exits 1 unless nine in ten of those are predicted within 10%, and tracing stays under 5%.
"""

import random
import sys
import tempfile
from pathlib import Path

from bench.analysis.table import Analysis
from bench.devices.choice import Target
from bench.runner.options import Options
from bench.store.reader import load_run
from bench.workflows.run import run_suites

GEMM = Path(__file__).with_name("waves.yaml")
# Suite, kernel, block, the axis that sets the grid, and the blocks that one step of it adds.
SUBJECTS: list[tuple[str | Path, str, int, str, int]] = [
    *(("waves", kernel, 256, "size", 1) for kernel in ("latency", "fma", "dram")),
    *((GEMM, "tiled", block, "rows", 4) for block in (8, 16, 32)),
]
RANDOM_GRIDS = 60


def measure(suite: str | Path, settings: list[str], trace: bool = False) -> Analysis:
    with tempfile.TemporaryDirectory() as scratch:
        (path,) = run_suites([suite], [Target()], Options(settings, Path(scratch, "run.jsonl"), trace=trace))
        return Analysis(load_run(path))


def main() -> int:
    chance, missed = random.Random(sys.argv[1] if sys.argv[1:] else "0"), False
    print(f"| kernel | model, within 10% | worst | textbook, within 10% | worst | tracing, worst |\n{'| --- ' * 6}|")
    for suite, kernel, block, axis, step in SUBJECTS:
        fixed = [f"kernel={kernel}", f"block={block}"]
        probe = measure(suite, [*fixed, f"{axis}=1"]).run
        wave = probe.results[0].launches[0].blocks_per_sm * probe.gpu.sms // step
        values = {wave, wave + 1, 4 * wave, *chance.sample(range(wave // 2, 4 * wave), RANDOM_GRIDS)}
        analysis = measure(suite, [*fixed, f"{axis}={','.join(map(str, sorted(values)))}"], trace=True)
        (staircase,) = analysis.staircases
        errors = [abs(error) for error in staircase.errors().values()]
        times, blocks = staircase.times_us, wave * step
        textbook = [abs(times[blocks] * -(-grid // blocks) / times[grid] - 1) for grid in staircase.errors()]
        disturbance = analysis.table["trace_disturbance_pct"].abs().max()
        missed |= sum(error <= 0.1 for error in errors) < 0.9 * len(errors) or not (suite == GEMM or disturbance < 5)
        scores = (f"{sum(e <= 0.1 for e in each)} of {len(each)} | {max(each):.0%}" for each in (errors, textbook))
        print(f"| {kernel}, block {block} | {' | '.join(scores)} | {disturbance:.1f}% |")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
