"""bench's times beside CUPTI's kernel durations. Exits 1 if any point is off by more than allowed.

    pip install cupti-python && python benchmarks/accuracy.py

The reference shares only the cubins with bench. It has its own arrays, and launches on a plain stream with no graph
and no events; a cold point rotates through three times L2.
"""

import math
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

import cupy
from cupti import cupti

from bench.compiler.build import compile_variant
from bench.compiler.sources import Sources
from bench.devices.choice import Target
from bench.records import Gpu
from bench.store.reader import load_run
from bench.suite.load import load_suite
from bench.suite.plan import Point, Variant
from bench.suite.sweep import Sweep
from bench.workflows.run import Options, run_suites

HERE = Path(__file__).parent
ALLOWED_US = 0.35
ALLOWED_SHARE = 0.025
ALLOCATIONS = 5
# Fewer launches than the driver's queue holds, so that all can wait behind the spin kernel.
MOST_LAUNCHES = 500
BATCH_US = 10_000
HOST_NS_PER_LAUNCH = 20_000


class Reference:
    def __init__(self, gpu: Gpu) -> None:
        self.gpu = gpu
        self.records: list[tuple[int, int]] = []
        self.spin, _ = self.load(Variant(HERE / "accuracy.cu", "spin"))
        cupti.activity_register_callbacks(lambda: (2**23, 0), self.collect)
        cupti.activity_enable(cupti.ActivityKind.CONCURRENT_KERNEL)

    def collect(self, activities: list[Any]) -> None:
        self.records += [(activity.start, activity.end) for activity in activities]

    def load(self, variant: Variant) -> tuple[Any, list[str]]:
        binary = compile_variant(variant, self.gpu.arch, Sources())
        types = [parameter.dtype.name if parameter.dtype else "" for parameter in binary.parameters]
        return cupy.RawModule(path=str(binary.cubin)).get_function(binary.symbol), types

    def duration_us(self, point: Point, grid: tuple[int, ...], roughly_us: float) -> float:
        assert isinstance(point.work, tuple)
        (launch,) = point.work
        kernel, types = self.load(launch.variant)
        cold = point.timing.cache == "cold" and point.arrays
        copies = math.ceil(3 * self.gpu.l2_bytes / point.footprint_bytes) if cold else 1
        timed = max(min(MOST_LAUNCHES // 2, int(BATCH_US / roughly_us)), 3)
        held, medians = [], []
        for _ in range(ALLOCATIONS):
            arrays = {str(a.name): cupy.random.rand(copies, a.size, dtype=cupy.float32) for a in point.arrays}
            held.append(arrays)
            calls = [
                tuple(
                    arrays[arg][copy] if isinstance(arg, str) else cupy.dtype(name).type(arg)
                    for arg, name in zip(launch.args, types, strict=True)
                )
                for copy in range(copies)
            ]
            # A whole turn through the copies comes first, untimed.
            for index in range(copies):
                kernel(grid, launch.block, calls[index])
            cupy.cuda.Device().synchronize()
            self.spin((1,), (1,), (cupy.int32(2 * timed * HOST_NS_PER_LAUNCH),))
            for index in range(2 * timed):
                kernel(grid, launch.block, calls[index % copies])
            cupy.cuda.Device().synchronize()
            cupti.activity_flush_all(1)
            medians.append(statistics.median(end - start for start, end in sorted(self.records)[-timed:]) / 1e3)
            self.records.clear()
        return statistics.median(medians)


def main() -> int:
    path = HERE / "accuracy.yaml"
    with tempfile.TemporaryDirectory() as scratch:
        (run,) = map(load_run, run_suites([path], Target(), Options(out=Path(scratch, "run.jsonl"))))
    reference, results = Reference(run.gpu), {result.key: result for result in run.results}
    print(
        f"{run.gpu.name}\n\n| kernel | n | cache | CUPTI µs | bench µs | error µs | error % | within |\n{'| --- ' * 8}|"
    )
    misses = 0
    for point in Sweep(load_suite(path), run.gpu).points:
        result = results[point.key]
        assert result.time_us, result.reason
        truth = reference.duration_us(point, result.launches[0].grid, result.time_us)
        error = result.time_us - truth
        within = abs(error) <= max(ALLOWED_US, ALLOWED_SHARE * truth)
        misses += not within
        print(
            f"| {point.kernel} | {point.params.get('n', '')} | {result.cache} | {truth:.2f} | {result.time_us:.2f} "
            f"| {error:+.2f} | {100 * error / truth:+.1f} | {'yes' if within else 'NO'} |"
        )
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main())
