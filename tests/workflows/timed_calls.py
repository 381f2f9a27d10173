"""The tests that test_time_call.py runs in a process of their own, on a GPU."""

import random

import cupy
import numpy as np
import pytest
import torch
import triton
import triton.language as tl

import bench
from bench import do_bench

SPIN = cupy.RawKernel(
    'extern "C" __global__ void spin(int cycles) { for (auto end = clock64() + cycles; clock64() < end;); }', "spin"
)


def randn(*shape, dtype=torch.bfloat16, **options):
    return torch.randn(*shape, device="cuda", dtype=dtype, **options)


def test_results_are_as_tritons():
    x = randn(2**25)
    mean, every = do_bench(lambda: x + x), do_bench(lambda: x + x, 5, 20, return_mode="all")
    assert (type(mean), {type(each) for each in every}, len(every) > 3) == (float, {float}, True)
    assert mean == pytest.approx(triton.testing.do_bench(lambda: x + x, return_mode="median"), rel=0.15)
    median, low, high = do_bench(lambda: x + x, quantiles=[0.5, 0.2, 0.8])
    assert low <= median <= high
    assert do_bench(lambda: x + x, quantiles=[0.5]) == pytest.approx(mean, rel=0.1)


def test_the_process_is_left_as_it_was():
    layer, x = torch.nn.Linear(1024, 1024, device="cuda"), randn(256, 1024, dtype=torch.float32, requires_grad=True)
    y, ones = layer(x), cupy.ones(2**20)
    calls = [
        lambda: layer(x),
        lambda: torch.nn.functional.dropout(x) + torch.rand(1).item() + random.random() + np.random.rand(),
        lambda: y.backward(y, retain_graph=True),
        lambda: x.sum().item(),
        lambda: x.detach().to("cpu", non_blocking=True),
        lambda: ones + ones,
    ]

    def state():
        torch.cuda.synchronize()
        generators = torch.get_rng_state(), torch.cuda.get_rng_state(), np.random.get_state()[1]
        memory = torch.cuda.memory_allocated(), cupy.get_default_memory_pool().used_bytes()
        streams = torch.cuda.current_stream(), cupy.cuda.get_current_stream().ptr
        return memory, streams, x.grad.data_ptr(), [each.tolist() for each in generators], random.getstate()

    for call in calls * 2:
        call()
    do_bench(calls[0])  # cuBLAS takes a workspace for our stream, once.
    before, free = state(), torch.cuda.mem_get_info()[0]
    for number, call in enumerate(calls):
        assert do_bench(call, grad_to_none=[x]) > 0
        after = state()
        assert after[:3] == before[:3], number
        assert [mine == theirs for mine, theirs in zip(after[3:], before[3:], strict=True)] == [True, True], number
        call()
        before = state()
    assert free - torch.cuda.mem_get_info()[0] < 2**25


def test_a_backward_pass_holds_no_host_time():
    a, b = randn(2048, 2048, requires_grad=True), randn(2048, 2048)
    y = a @ b
    backward = do_bench(lambda: y.backward(b, retain_graph=True), grad_to_none=[a])
    assert (backward, a.grad) == (pytest.approx(do_bench(lambda: b @ b.T), rel=0.15), None)


def test_a_kernel_on_the_default_stream_counts_beside_one_on_the_current():
    x = randn(64)

    def both():
        x.add_(1)
        with cupy.cuda.Stream.null:
            SPIN((1,), (1,), (np.int32(20_000),))

    assert 0.008 < do_bench(both) < 0.03
    assert (x + 1).isfinite().all()


def test_on_the_callers_own_stream():
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        x = randn(2**24)
        assert bench.time(lambda: x + x).method == "graph, flushed"
        assert torch.cuda.current_stream() == stream


def test_under_autotune_and_perf_report(tmp_path):
    @triton.autotune([triton.Config({"BLOCK": block}) for block in (1, 2048)], key=["n"], do_bench=do_bench)
    @triton.jit
    def double(x, y, n, BLOCK: tl.constexpr):
        at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(y + at, 2 * tl.load(x + at, at < n), at < n)

    @triton.testing.perf_report(triton.testing.Benchmark(["n"], [2**18, 2**22], "by", ["a"], ["a"], "double", {}))
    def report(n, by):
        x, y = randn(n), randn(n)
        return do_bench(lambda: double[lambda meta: (n // meta["BLOCK"],)](x, y, n), quantiles=[0.5, 0.2, 0.8])

    table = report.run(return_df=True, save_path=str(tmp_path))
    assert (double.best_config.kwargs["BLOCK"], table.iloc[0, 1] < table.iloc[1, 1] < 0.05) == (2048, True)


def test_weights_are_cold_however_they_are_reached():
    layer, x = torch.nn.Linear(4096, 4096, False, "cuda", torch.bfloat16).requires_grad_(False), randn(16, 4096)
    linear = torch.nn.functional.linear
    rotating = bench.time(linear, x, layer.weight)
    assert rotating.method == "graph"
    for timed in (
        bench.time(layer, x),
        bench.time(lambda: layer(x)),
        bench.time(lambda both: linear(*both), [x, layer.weight]),
        bench.time(linear, x, weight=layer.weight),
    ):
        assert float(timed) == pytest.approx(rotating.time_us, rel=0.1), timed
    assert float(bench.time(layer, x, cache="warm")) < 0.9 * rotating.time_us


def test_arguments_stay_unchanged_and_keep_their_aliasing():
    x, seen = torch.ones(512, 256, device="cuda"), set()

    def double(a, others, *, again):
        seen.add((a is again, others[0].data_ptr() - a.data_ptr(), others[0].stride(), a.data_ptr() == x.data_ptr()))
        others[0].mul_(2)

    bench.time(double, x, [x[1:].T], again=x)
    assert (seen, bool((x == 1).all())) == ({(True, 1024, (1, 256), False)}, True)


WHOLE = torch.arange(6000, device="cuda").reshape(60, 100)


@pytest.mark.parametrize(
    "view",
    [
        WHOLE.bfloat16()[1:, 3::2].T,
        WHOLE.cfloat()[7],
        WHOLE.float()[2, 5],
        (WHOLE % 8).to(torch.float8_e4m3fn)[:, 1:],
        cupy.arange(99.0)[3:],
        cupy.arange(99.0)[::-2],
    ],
    ids=range(6),
)
def test_a_view_keeps_its_layout(view):
    seen = []

    def look(v):
        address, strides = (v.data_ptr(), v.stride()) if torch.is_tensor(v) else (v.data.ptr, v.strides)
        seen.append((v.shape, v.dtype, strides, address % 256, v.tolist() if len(seen) < 2 else None))
        return v.clone() if torch.is_tensor(v) else v.copy()

    look(view)
    bench.time(look, view)
    assert seen[0] == seen[1]


def test_an_impossible_rate_is_left_out_and_an_error_is_the_callers_own():
    impossible = bench.time(torch.square, randn(512, 256), bytes=2**40)
    assert (impossible.time_us > 0, impossible.gb_per_s) == (True, None)
    with pytest.raises(ZeroDivisionError):
        do_bench(lambda: 1 / 0)
