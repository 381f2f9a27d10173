"""Each timer on the points of peers.yaml. peers.py runs this, in a fresh process for each round:

python benchmarks/peer_timers.py OUT.json NAME...
"""

import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cupy
import cupyx.profiler
from cupti_peers import PEERS, on_torchs_stream
from plain_launch import arguments, grid_of, launcher, random_arrays
from spaces import space_of

from bench.devices.choice import Target
from bench.model.point import Point
from bench.model.work import Call
from bench.runner.options import Options
from bench.store.reader import load_run
from bench.workflows.run import run_suites

SUITE = Path(__file__).with_name("peers.yaml")
# A point's time in µs, and the seconds that it took to find. Compiling and making the arrays are in neither.
Reading = tuple[float, float]


def points(cache: str) -> list[Point]:
    return list(space_of(SUITE, [f"cache={cache}"]).points())


def with_bench(cache: str) -> list[Reading]:
    with tempfile.TemporaryDirectory() as scratch:
        (path,) = run_suites([SUITE], [Target()], Options([f"cache={cache}"], Path(scratch, "run.jsonl")))
        results = load_run(path).results
    assert all(result.status == "ok" for result in results)
    return [(result.time_us or 0, result.timing_wall_s or 0) for result in results]


def each_point(measure_us: Callable[[Callable[..., object]], float]) -> list[Reading]:
    """The first call of all is not counted: it loads the timer's own code."""
    readings = []
    for point in [points("cold")[0], *points("cold")]:
        launch = launcher(point, *random_arrays(point))
        launch()
        cupy.cuda.Device().synchronize()
        started = time.perf_counter()
        readings.append((measure_us(launch), time.perf_counter() - started))
    return readings[1:]


def with_do_bench() -> list[Reading]:
    from triton.testing import do_bench

    return each_point(lambda launch: 1e3 * do_bench(launch, return_mode="median"))


def with_do_bench_cudagraph() -> list[Reading]:
    from triton.testing import do_bench_cudagraph

    return each_point(lambda launch: 1e3 * do_bench_cudagraph(partial(on_torchs_stream, launch), return_mode="median"))


def with_cupyx() -> list[Reading]:
    def median_us(launch: Callable[..., object]) -> float:
        return 1e6 * float(statistics.median(cupyx.profiler.benchmark(launch, name="launch").gpu_times[0]))

    return each_point(median_us)


def with_nvbench(*options: str) -> list[Reading]:
    import cuda.bench as nvbench
    from cuda.bench.results import BenchmarkResult

    cases, walls = points("cold"), []

    def case(state: Any) -> None:
        point = cases[state.get_int64("point")]
        launch = launcher(point, *random_arrays(point))
        stream = cupy.cuda.ExternalStream(state.get_stream().addressof())
        launch()
        cupy.cuda.Device().synchronize()
        started = time.perf_counter()
        # Its batch measurement is warm, and would only add to its wall time.
        state.exec(lambda _: launch(stream=stream), batched=False)
        walls.append(time.perf_counter() - started)

    nvbench.register(case).add_int64_axis("point", range(len(cases)))
    with tempfile.TemporaryDirectory() as scratch:
        out = str(Path(scratch, "nvbench.json"))
        nvbench.run_all_benchmarks(["nvbench", "--device", "0", *options, "--json", out])
        states = BenchmarkResult.from_json(out)["case"].states
    times_us = [1e6 * state.summaries["nv/cold/time/gpu/median"].value for state in states]
    return list(zip(times_us, walls, strict=True))


def with_kernel_tuner() -> list[Reading]:
    import kernel_tuner

    readings = []
    for point in points("cold"):
        assert not isinstance(point.work, Call)
        (launch,) = point.work
        assert launch.block
        arrays = {name: array.get() for name, array in random_arrays(point)[0].items()}
        blocks = {f"block_size_{axis}": [extent] for axis, extent in zip("xy", launch.block, strict=False)}
        threads = [blocks * extent for blocks, extent in zip(grid_of(launch), launch.block, strict=True)]
        source, args = launch.variant.source.read_text(), list(arguments(launch, arrays))
        (found,), _ = kernel_tuner.tune_kernel(
            launch.variant.entry, source, threads, args, blocks, lang="cupy", quiet=True
        )
        readings.append((1e3 * float(statistics.median(found["times"])), found["benchmark_time"] / 1e3))
    return readings


# Each with the state of L2 that it times in.
TIMERS: dict[str, tuple[str, Callable[[], list[Reading]]]] = {
    "bench": ("cold", partial(with_bench, "cold")),
    "nvbench": ("cold", with_nvbench),
    "nvbench, entropy": ("cold", partial(with_nvbench, "--stopping-criterion", "entropy")),
    "do_bench": ("cold", with_do_bench),
    **{name: ("cold", partial(each_point, measure_us)) for name, measure_us in PEERS.items()},
    "bench, warm": ("warm", partial(with_bench, "warm")),
    "do_bench_cudagraph": ("warm", with_do_bench_cudagraph),
    "cupyx": ("warm", with_cupyx),
    "Kernel Tuner": ("warm", with_kernel_tuner),
}

if __name__ == "__main__":
    Path(sys.argv[1]).write_text(json.dumps({name: TIMERS[name][1]() for name in sys.argv[2:]}))
