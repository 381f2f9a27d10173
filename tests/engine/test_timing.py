"""What timing does on a real GPU. These check behaviour; benchmarks/ measures accuracy and speed."""

import pytest

from bench.hardware.occupancy import blocks_per_sm
from bench.runner.options import Options
from bench.store.reader import load_run
from bench.suites.yaml.load import BUNDLED
from bench.workflows.run import run_on

pytestmark = pytest.mark.gpu

SPIN = """
extern "C" __global__ void spin(int ns) {
    unsigned long long start, now;
    long long limit = clock64() + 8LL * ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now)); while (now - start < ns && clock64() < limit);
}
"""
CALLS = f"""
import time
import cupy
spin = cupy.RawKernel({SPIN!r}, "spin")
STARTED = time.time()
own = cupy.cuda.Stream(non_blocking=True)
def launch(ns): spin((1,), (1,), (cupy.int32(ns),))
def plain(): launch(20_000)
def sleeps(): time.sleep(1e-3); launch(20_000)
def synchronises(): launch(20_000); cupy.cuda.get_current_stream().synchronize()
def many():
    for _ in range(5000): launch(0)
def elsewhere():
    with own: launch(1_000_000)
def waits_elsewhere():
    elsewhere(); own.synchronize(); launch(1000)
def compiles_first():
    cupy.RawKernel({SPIN!r} + '// ' + str(STARTED), 'spin')((1,), (1,), (cupy.int32(20_000),))
def briefly_elsewhere():
    with own: launch(10_000)
def matmul(a): return a @ a
def raises(): raise RuntimeError("no")
"""


def calls(gpu, *names):
    kernels = "".join(f"\n  {name}: {{call: 'k.py:{name}'}}" for name in names)
    return gpu.run(f"arrays: {{a: {{shape: [256, 256], dtype: float}}}}\nkernels:{kernels}", py=CALLS)


def test_samples_come_from_several_allocations_with_the_real_clock(gpu):
    results = gpu.results("saxpy", ["size=2^20", "block=256", "kernel=per_element"])
    gpu.assert_right(*results)
    cold, warm = results
    assert (cold.cache, warm.cache, cold.method) == ("cold", "warm", "graph")
    assert len(set(cold.sample_allocations)) >= 4
    assert len(cold.samples_us) == len(cold.sample_allocations)
    assert 0.3 < cold.sm_clock_mhz / gpu.supervisor.conditions.gpu.sm_clock_mhz < 1.5
    assert warm.time_us < cold.time_us


def test_fixed_repeats_and_stream_launches(gpu):
    suite = """
        timing: {launch: stream, repeats: 7, warmup: 2, sustain: 0.05}
        kernels:
          spin: {source: k.cu, args: [20000], block: 1, grid: 1}
        """
    result = gpu.run(suite, cu=SPIN)["spin"]
    assert (result.status, result.method, len(result.samples_us)) == ("ok", "stream", 7)
    assert result.time_us > 20


def test_cublas_is_timed_like_the_kernels_beside_it(gpu):
    results = gpu.results("gemm", ["size=67,256", "block=16", "beta=0,0.5"])
    gpu.assert_right(*results)
    assert {result.method for result in results} == {"graph"}


def test_host_time_and_compiling_are_kept_apart(gpu):
    results = calls(gpu, "plain", "sleeps", "compiles_first")
    for name in ("sleeps", "compiles_first"):
        assert max(results[name].samples_us) == pytest.approx(results["plain"].time_us, rel=0.25)
    assert results["sleeps"].host_us >= 1000


def test_awkward_callables_say_how_they_were_timed(gpu):
    results = calls(
        gpu, "synchronises", "many", "matmul", "elsewhere", "briefly_elsewhere", "waits_elsewhere", "raises"
    )
    gpu.assert_fails(results.pop("raises"), "crashed", "k.py, line", "RuntimeError: no")
    assert {name: (result.method or result.reason).partition(",")[0] for name, result in results.items()} == {
        "synchronises": "synchronous",
        "many": "graph",
        "matmul": "gated",
        "elsewhere": "synchronous",
        "briefly_elsewhere": "synchronous",
        "waits_elsewhere": "synchronous",
    }
    assert min(results[name].time_us for name in ("elsewhere", "waits_elsewhere")) >= 1000
    assert results["briefly_elsewhere"].time_us >= 10


@pytest.mark.parametrize("cache", ["cold", "warm"])
def test_a_kernel_that_grows_its_data_is_timed_on_finite_values(gpu, cache):
    results = gpu.results(
        f"""
        params: {{n: 4096}}
        arrays: {{x: {{shape: n, dtype: float}}}}
        expect: {{x: 1000 * x}}
        timing: {{cache: {cache}}}
        kernels:
          k: {{source: k.cu, args: [x], block: 256, threads: n}}
        """,
        cu="__global__ void k(float* x) { x[blockIdx.x * 256 + threadIdx.x] *= 1000; }",
    )
    gpu.assert_right(*results)
    assert results[0].renewed == ("x",)


@pytest.mark.parametrize("cache", ["cold", "warm"])
def test_a_launch_never_finds_its_work_already_done(gpu, cache):
    """Each spins for 20 µs only on fresh data: one behind a ticket, one until its array is in order."""
    results = gpu.run(
        f"""
        arrays:
          ticket: {{shape: 1, dtype: int32, fill: zeros, role: scratch}}
          x: {{shape: 1024, dtype: float}}
          y: {{shape: 1024, dtype: float}}
        timing: {{cache: {cache}}}
        kernels:
          queue: {{source: k.cu, args: [ticket], block: 1, grid: 1}}
          in_place: {{source: k.cu, args: [x], block: 1024, grid: 1, expect: {{x: abs(x)}}}}
          steady: {{source: k.cu, args: [y], block: 1024, grid: 1, expect: {{y: y + 1}}}}
        """,
        cu=SPIN.replace('extern "C" __global__', "__device__")
        + """
        __global__ void queue(int* ticket) { if (atomicAdd(ticket, 1) == 0) spin(20000); }
        __global__ void in_place(float* x) { if (x[threadIdx.x] < 0) { x[threadIdx.x] *= -1; spin(20000); } }
        __global__ void steady(float* y) { y[threadIdx.x] += 1; spin(20000); }
        """,
    )
    assert [result.renewed for result in results.values()] == [("ticket",), ("x",), ("y",)]
    for result in results.values():
        assert min(result.samples_us) >= 20


def test_a_large_copy_is_not_slowed_by_a_graph(gpu):
    results = gpu.run(
        f"""
        use: copy
        kernels:
          plain: {{call: "{BUNDLED}/kernels/copy/library.py:copy", timing: {{launch: stream}}}}
        sweep: {{kernel: [cupy, plain], size: 2^28}}
        """
    )
    gpu.assert_right(*results.values())
    assert results["cupy"].time_us == pytest.approx(results["plain"].time_us, rel=0.1)


def test_a_sweep_of_growing_sizes_does_not_fill_the_pool(gpu, tmp_path):
    gpu.results(
        """
        arrays: {x: {shape: n, dtype: float}}
        expect: {x: 2 * x + 1}
        timing: {repeats: 1}
        kernels:
          k: {call: "k.py:k"}
        sweep: {n: {from: 2^22, to: 2^23, step: 2^17}}
        """,
        py=f"""
        import cupy, pathlib
        pool = cupy.get_default_memory_pool()
        def k(x): x *= 2; x += 1; pathlib.Path({str(tmp_path / "held")!r}).write_text(str(pool.total_bytes()))
        """,
    )
    assert int((tmp_path / "held").read_text()) < 2**31


def test_host_arrays(gpu):
    results = gpu.results(
        """
        arrays:
          pinned: {shape: 2^20, dtype: float, memory: pinned}
          pageable: {shape: 2^20, dtype: float, memory: pageable}
          y: {shape: 2^20, dtype: float}
        kernels:
          from_pinned: {call: "k.py:from_pinned", expect: {y: pinned}}
          from_pageable: {call: "k.py:from_pageable", expect: {y: pageable}}
          to_pinned: {call: "k.py:to_pinned", expect: {pinned: y}}
        """,
        py="""
        def from_pinned(pinned, y, stream): y.data.copy_from_host_async(pinned.ctypes.data, y.nbytes)
        def from_pageable(pageable, y): y.set(pageable)
        def to_pinned(pinned, y): y.get(out=pinned, blocking=False)
        """,
    )
    gpu.assert_right(*results)


def test_the_driver_agrees_with_our_occupancy(gpu):
    results = gpu.results(
        """
        arrays: {x: {shape: 1024, dtype: float, role: scratch}}
        timing: {repeats: 1, warmup: 0, cache: warm}
        kernels:
          k: {source: k.cu, entry: "k<{live}>", args: [x, 0], block: block, grid: 1, shared: shared}
        sweep: {live: [2, 30, 52, 80, 150], block: [32, 96, 224, 256, 1000], shared: [0, 7000, 40000, 60000]}
        """,
        cu="""
        template <int Live> __global__ void k(float* x, int n) {
            float v[Live];
            for (int i = 0; i < Live; ++i) v[i] = x[i];
            for (int j = 0; j < n; ++j) { __syncthreads(); for (int i = 0; i < Live; ++i) v[i] *= v[(i + 1) % Live]; }
            for (int i = 0; i < Live; ++i) x[i] = v[i];
        }
        """,
    )
    card, launches = gpu.supervisor.conditions.gpu, [r.launches[0] for r in results if r.status == "ok"]
    assert len({launch.blocks_per_sm for launch in launches}) > 8
    for launch in launches:
        assert launch.blocks_per_sm == blocks_per_sm(
            card, launch.resources, launch.threads, launch.dynamic_shared_bytes
        )


def test_a_trace_has_every_block_and_leaves_the_results_alone(gpu, tmp_path):
    card = gpu.supervisor.conditions.gpu
    (saved,) = run_on([gpu.supervisor], ["waves"], Options(["size=2 * sms + 1"], tmp_path / "r.jsonl", trace=True))
    run = load_run(saved.path)
    gpu.assert_right(*run.results)
    traces = [run.traces[result.key] for result in run.results]
    for trace in traces:
        assert (len(trace.sm), min(trace.start_ns), trace.reason) == (2 * card.sms + 1, 0, None)
        assert len(set(trace.sm)) > card.sms // 2
        assert min(trace.duration_ns) > 0


def test_a_point_is_the_same_first_and_last_in_a_hot_sweep(gpu):
    """Between the two, cuBLAS heats the card and large arrays are freed."""

    def subject():
        return gpu.run("saxpy", ["size=2^24", "block=256", "cache=cold", "kernel=vectorised"])["vectorised"]

    first = subject()
    gpu.results("ceiling_tensor_sustained", ["kernel=bf16.cublas"])
    gpu.results("ceiling_dram", ["kernel=dram_copy", "size=2^28"])
    last = subject()
    throttled = min(first.sm_clock_mhz, last.sm_clock_mhz) < 0.95 * gpu.supervisor.conditions.gpu.sm_clock_mhz
    assert throttled or last.time_us == pytest.approx(first.time_us, rel=0.01)
