"""bench's times beside CUPTI's kernel durations. Exits 1 if any point is off by more than allowed.

    pip install cupti-python torch triton && python benchmarks/accuracy.py

The reference shares only the kernels with bench. It has its own arrays, and launches on a plain stream with no graph
and no events; a cold point rotates through three times L2.
"""

import math
import statistics
import sys
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import cupy
from cupti import cupti

from bench.compiler.build import compile_variant
from bench.compiler.sources import Sources
from bench.devices.choice import Target
from bench.devices.frameworks import hand_over
from bench.engine import functions
from bench.engine.jobs import rotating
from bench.records import Gpu
from bench.store.reader import load_run
from bench.suite.load import load_suite
from bench.suite.plan import Call, Point, Variant
from bench.suite.sweep import Sweep
from bench.workflows.run import Options, run_suites

HERE = Path(__file__).parent
FRAMEWORKS = ["kernel=triton,torch_eager", "n=2^16,2^20,2^22,2^24", "cache=warm,cold"]
# Each suite with its settings, and the error that is allowed: the larger of so many µs and this share.
SUITES = [
    (HERE / "accuracy.yaml", [], 0.35, 0.025),
    (HERE.parent / "examples/square/square.yaml", FRAMEWORKS, 0.5, 0.03),
]
ALLOCATIONS = 5
# Fewer launches than the driver's queue holds, so that all can wait behind the spin kernel.
MOST_LAUNCHES = 500
BATCH_US = 10_000
HOST_NS_PER_LAUNCH = 50_000


class Reference:
    def __init__(self, gpu: Gpu) -> None:
        self.gpu = gpu
        self.records: list[tuple[int, int]] = []
        self.load = cache(self._load)
        self.spin, _ = self.load(Variant(HERE / "accuracy.cu", "spin"))
        cupti.activity_register_callbacks(lambda: (2**23, 0), self.collect)
        cupti.activity_enable(cupti.ActivityKind.CONCURRENT_KERNEL)

    def collect(self, activities: list[Any]) -> None:
        self.records += [(activity.start, activity.end) for activity in activities]

    def _load(self, variant: Variant) -> tuple[Any, list[str]]:
        binary = compile_variant(variant, self.gpu.arch, Sources())
        types = [parameter.dtype.name if parameter.dtype else "" for parameter in binary.signature.parameters]
        return cupy.RawModule(path=str(binary.image)).get_function(binary.signature.symbol), types

    def call(self, point: Point, grid: tuple[int, ...], arrays: dict[str, Any]) -> Callable[[], object]:
        if isinstance(point.work, Call):
            framework = point.work.function.framework
            return functions.bind(point.work, {name: hand_over(framework, array) for name, array in arrays.items()})
        (launch,) = point.work
        kernel, types = self.load(launch.variant)
        pairs = zip(launch.args, types, strict=True)
        args = tuple(arrays[arg] if isinstance(arg, str) else cupy.dtype(name).type(arg) for arg, name in pairs)
        return partial(kernel, grid, launch.block, args)

    def duration_us(self, point: Point, grid: tuple[int, ...], roughly_us: float) -> float:
        cold = point.timing.cache == "cold" and point.arrays
        copies = math.ceil(3 * self.gpu.l2_bytes / point.footprint_bytes) if cold else 1
        timed = max(min(MOST_LAUNCHES // 2, int(BATCH_US / roughly_us)), 3)
        held, medians = [], []
        for _ in range(ALLOCATIONS):
            arrays = {a.name: cupy.random.rand(copies, a.size + -a.size % 128, dtype="float32") for a in point.arrays}
            views = [{str(a.name): arrays[a.name][copy, : a.size] for a in point.arrays} for copy in range(copies)]
            launch = rotating([self.call(point, grid, view) for view in views])
            held.append(launch)
            # A whole turn through the copies comes first, untimed.
            for index in range(copies):
                launch(index)
            cupy.cuda.Device().synchronize()
            self.spin((1,), (1,), (cupy.int32(2 * timed * HOST_NS_PER_LAUNCH),))
            for index in range(2 * timed):
                launch(index % copies)
            cupy.cuda.Device().synchronize()
            cupti.activity_flush_all(1)
            medians.append(statistics.median(end - start for start, end in sorted(self.records)[-timed:]) / 1e3)
            self.records.clear()
        return statistics.median(medians)


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        runs = [
            load_run(path)
            for suite, settings, _, _ in SUITES
            for path in run_suites([suite], [Target()], Options(settings, Path(scratch, f"{suite.stem}.jsonl")))
        ]
    reference, misses = Reference(runs[0].gpu), 0
    print(f"{runs[0].gpu.name}\n\n| kernel | n | cache | CUPTI µs | bench µs | error µs | error % | within |")
    print("| --- " * 8 + "|")
    for (suite, settings, allowed_us, allowed_share), run in zip(SUITES, runs, strict=True):
        for point, result in zip(Sweep(load_suite(suite, settings), run.gpu).points, run.results, strict=True):
            assert result.time_us, result.reason
            truth = reference.duration_us(point, result.launches[0].grid if result.launches else (), result.time_us)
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
