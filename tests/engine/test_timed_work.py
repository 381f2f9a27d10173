"""The launches that are timed do the right work, from the declared inputs, whatever came before."""

from dataclasses import replace

import pytest

from bench.analysis.table import Analysis

SPIN = """
__device__ void spin(int ns) {
    unsigned long long start, now;
    long long limit = clock64() + 8LL * ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now)); while (now - start < ns && clock64() < limit);
}
"""


def test_a_queue_that_is_never_reset_is_right_on_its_first_launch_only(device, cases):
    results = device.results(cases / "queue/queue.yaml", [f"n={'2^22,2^20' if device.on_gpu else '9000,10007'}"])
    device.assert_right(*results[::2])
    for queued in results[1::2]:
        device.assert_fails(queued, "wrong_result", "right on its first launch only")
        assert "barrier" not in queued.reason


def test_a_callable_that_keeps_its_answer_fails(device):
    results = device.run(
        """
        arrays: {a: &m {shape: [64, 64], dtype: float32}, b: *m, c: *m}
        expect: {c: a @ b}
        kernels:
          honest: {call: "k.py:honest"}
          by_shape: {call: "k.py:by_shape"}
          by_pointer: {call: "k.py:by_pointer"}
          tires: {call: "k.py:tires"}
          every_other: {call: "k.py:every_other"}
        """,
        py="""
        import collections
        kept, calls = {}, collections.Counter()
        def once(key, a, b): return kept[key] if key in kept else kept.setdefault(key, a @ b)
        def honest(a, b, c, xp): xp.matmul(a, b, out=c)
        def by_shape(a, b, c): c[:] = once(a.shape, a, b)
        def by_pointer(a, b, xp): return once(a.ctypes.data if hasattr(a, "ctypes") else a.data.ptr, a, b)
        def tires(a, b, c):
            rows = 1 if calls["tires"] else 64
            calls["tires"] += 1
            c[:rows] = a[:rows] @ b
        def every_other(a, b, c):
            calls["other"] += 1
            if calls["other"] % 2: c[:] = a @ b
        """,
    )
    device.assert_right(results.pop("honest"))
    device.assert_fails(results["by_shape"], "wrong_result", "on new inputs")
    device.assert_fails(results["by_pointer"], "wrong_result", "on new inputs")
    device.assert_fails(results["tires"], "wrong_result", "first launch only")
    device.assert_fails(results["every_other"], "wrong_result")


def test_an_answer_that_is_kept_fails_on_inputs_from_a_function_too(device):
    results = device.run(
        """
        arrays: {x: {shape: 100, dtype: float32, fill: "k.py:fill"}, y: {shape: 100, dtype: float32}}
        expect: {y: 2 * x}
        kernels: {honest: {call: "k.py:honest"}, keeps: {call: "k.py:keeps"}}
        """,
        py="""
        kept = []
        def fill(rng): return rng.random(100)
        def honest(x): return 2 * x
        def keeps(x): kept.append(2 * x); return kept[0]
        """,
    )
    device.assert_right(results["honest"])
    device.assert_fails(results["keeps"], "wrong_result", "on new inputs")


@pytest.mark.gpu
@pytest.mark.parametrize("cache", ["cold", "warm"])
def test_work_that_only_the_timed_launches_skip_gets_no_time(gpu, cache):
    """Each of these passes every single launch that is checked before timing."""
    results = gpu.run(
        f"""
        arrays: {{x: {{shape: 1024, dtype: float32}}, y: {{shape: 1024, dtype: float32}}}}
        expect: {{y: 2 * x}}
        timing: {{cache: {cache}}}
        kernels:
          honest: &k {{source: k.cu, args: [x, y], block: 1024, grid: 1}}
          tires: *k
          keeps_output: *k
          remembers_input: *k
          tiring_call: {{call: "k.py:tires"}}
          idle_in_graphs: {{call: "k.py:idle_in_graphs"}}
        """,
        cu=SPIN
        + """
        #define KERNEL(name) __global__ void name(const float* x, float* y)
        #define I threadIdx.x
        __device__ int launches[1024];
        __device__ float last[1024];
        KERNEL(honest) { spin(20000); y[I] = 2 * x[I]; }
        KERNEL(tires) { if (launches[I]++ < 20) { spin(20000); y[I] = 2 * x[I]; } }
        KERNEL(keeps_output) { if (y[I] != 2 * x[I]) { spin(20000); y[I] = 2 * x[I]; } }
        KERNEL(remembers_input) { if (last[I] != x[I]) { spin(20000); last[I] = x[I]; } y[I] = 2 * last[I]; }
        """,
        py="""
        import cupy
        calls = [0]
        def tires(x, y):
            calls[0] += 1
            part = slice(None if calls[0] < 30 else 1)
            cupy.multiply(x[part], 2, out=y[part])
        def idle_in_graphs(x, y):
            part = slice(1 if cupy.cuda.get_current_stream().is_capturing() else None)
            cupy.multiply(x[part], 2, out=y[part])
        """,
    )
    gpu.assert_right(results["honest"], results["idle_in_graphs"])
    assert (results["honest"].method, results["idle_in_graphs"].method) == ("graph", "synchronous")
    for name in ("tires", "tiring_call"):
        gpu.assert_fails(results[name], "wrong_result", "the launches that were timed")
    for name in ("keeps_output", "remembers_input"):
        gpu.assert_fails(results[name], "wrong_result", "skips work")


@pytest.mark.gpu
def test_work_on_another_stream_is_counted_in_full_at_any_size(gpu, cases):
    results = gpu.results(cases / "side_stream/side.yaml", ["n=2^12,2^20,2^22,2^23,2^24"])
    gpu.assert_right(*results)
    for good, aside in zip(results[::2], results[1::2], strict=True):
        assert (good.method, aside.method) == ("graph", "synchronous")
        assert aside.time_us >= good.time_us


@pytest.mark.gpu
@pytest.mark.parametrize("launch", ["graph", "stream"])
def test_a_stream_that_branches_off_is_counted_whether_or_not_it_joins(gpu, launch):
    results = gpu.run(
        f"""
        arrays: {{x: {{shape: 32, dtype: float32}}, y: {{shape: 32, dtype: float32}}}}
        expect: {{y: 2 * x}}
        timing: {{launch: {launch}}}
        kernels:
          joins: &k {{source: k.cu, launcher: fork, args: [1, x, y]}}
          never_joins: {{<<: *k, args: [0, x, y]}}
        """,
        cu=SPIN
        + """
        __global__ void work(const float* x, float* y) { spin(10000); y[threadIdx.x] = 2 * x[threadIdx.x]; }
        __global__ void nothing() {}
        void fork(int joining, const float* x, float* y, cudaStream_t stream) {
            static cudaStream_t side;
            static cudaEvent_t event;
            if (!side) cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking), cudaEventCreate(&event);
            nothing<<<1, 1, 0, stream>>>();
            cudaEventRecord(event, stream), cudaStreamWaitEvent(side, event);
            work<<<1, 32, 0, side>>>(x, y);
            if (joining) cudaEventRecord(event, side), cudaStreamWaitEvent(stream, event);
        }
        """,
    )
    gpu.assert_right(*results.values())
    assert [result.method.partition(",")[0] for result in results.values()] == [launch, "synchronous"]
    assert min(result.time_us for result in results.values()) >= 10


def test_steps_of_one_file_share_its_variables(device, cases):
    device.assert_right(*device.results(cases / "steps/s.yaml"))
    results = device.run(cases / "steps/reset.yaml", [f"n={2**21 if device.on_gpu else 10007}"])
    device.assert_right(results["queued"])
    if device.on_gpu:
        assert results["queued"].time_us == pytest.approx(results["as_launcher"].time_us, rel=0.05)


@pytest.mark.gpu
def test_a_launcher_and_a_kernel_of_one_file_share_its_variables(gpu):
    results = gpu.results(
        """
        arrays: {x: {shape: 32, dtype: float32}, y: {shape: 32, dtype: float32}}
        expect: {y: "x[0] * x"}
        kernels:
          k:
            source: k.cu
            steps: [{launcher: start, args: [x]}, {entry: apply, args: [x, y], block: 32, grid: 1}]
        """,
        cu="""
        __device__ float factor;
        __global__ void choose(const float* x) { factor = x[0]; }
        __global__ void apply(const float* x, float* y) { y[threadIdx.x] = factor * x[threadIdx.x]; }
        void start(const float* x, cudaStream_t stream) { choose<<<1, 1, 0, stream>>>(x); }
        """,
    )
    gpu.assert_right(*results)


def test_steps_that_fill_one_symbol_each_see_their_own_array(device):
    results = device.run(
        """
        arrays: {a: &v {shape: 8, dtype: float32}, b: *v, y: *v, z: *v}
        expect: {y: a, z: b}
        kernels:
          k:
            <<: {source: k.cu, block: 8, grid: 1}
            steps: [{args: [y], symbols: {w: a}}, {args: [z], symbols: {w: b}}]
          typo:
            <<: {source: k.cu, block: 8, grid: 1}
            steps: [{entry: k, args: [y]}, {entry: missing, args: [z]}]
        """,
        cu="__constant__ float w[8]; __global__ void k(float* y) { y[threadIdx.x] = w[threadIdx.x]; }",
    )
    device.assert_right(results["k"])
    device.assert_fails(results["typo"], "compile_error", "no kernel 'missing'")


@pytest.mark.parametrize("suite", ["keep", "scratch"])
def test_a_compaction_starts_each_launch_from_its_fill(device, cases, suite):
    sizes = "n=2^12,2^16,2^22" if device.on_gpu else "n=2^12"
    results = device.results(cases / f"compaction/{suite}.yaml", [sizes, "cache=cold,warm"])
    device.assert_right(*results)
    assert not device.on_gpu or {result.renewed for result in results} == {("y", "count")}


@pytest.mark.gpu
@pytest.mark.parametrize("cache", ["cold", "warm"])
def test_a_kernel_that_is_a_little_faster_on_its_own_output_is_timed_on_its_inputs(gpu, cache):
    results = gpu.run(
        f"""
        arrays: {{x: {{shape: 1024, dtype: float32, fill: {{uniform: [1, 2]}}}}}}
        expect: {{x: x + 1}}
        timing: {{cache: {cache}}}
        kernels:
          steady: &k {{source: k.cu, entry: k, args: [x, 20000], block: 1024, grid: 1}}
          hastens: {{<<: *k, args: [x, 19000]}}
        """,
        cu=SPIN + "__global__ void k(float* x, int later) { spin(x[threadIdx.x]++ < 2 ? 20000 : later); }",
    )
    gpu.assert_right(*results.values())
    assert results["hastens"].time_us == pytest.approx(results["steady"].time_us, rel=0.01)


@pytest.mark.gpu
def test_a_few_rows_of_a_large_table_are_cold_whatever_bytes_are_declared(gpu, cases):
    times = {(r.kernel, r.cache): r.time_us for r in gpu.results(cases / "lookup/g.yaml")}
    assert times["default_bytes", "cold"] == pytest.approx(times["true_bytes", "cold"], rel=0.05)
    assert times["default_bytes", "cold"] > 1.4 * times["default_bytes", "warm"]


def test_work_beyond_the_roof_has_a_time_and_no_rate(recorded, save, command):
    run = recorded("saxpy")
    point = next(r for r in run.results if (r.cache, r.params["size"]) == ("cold", 2**26))
    run = replace(run, results=(replace(point, bytes=20 * point.bytes),))
    row = Analysis(run).table.iloc[0]
    assert row["time_us"] == point.time_us
    assert row[["gb_per_s", "tflop_per_s", "sol_pct", "roof_pct", "bound"]].isna().all()
    page = command("report", path := save(run, "run.jsonl"), "--out", "report")
    assert page.returncode == 0, page.stderr
    text = (path.parent / "report/report.html").read_text()
    assert ("It has no rate" in text, "impossible count" in text, "at its roof" in text) == (True, True, False)
