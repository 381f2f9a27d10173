"""Sizes beyond an int, and beyond the card."""

import pytest


def test_a_size_never_wraps(device):
    results = device.run(
        """
        params: {n: 2^31 + 1}
        arrays: {last: {shape: 1, dtype: int64}}
        expect: {last: n - 1}
        kernels:
          narrow: &base {source: k.cu, entry: "k<int>", args: [n, last], block: 1, grid: 1}
          wide: {<<: *base, entry: "k<long long>"}
          fraction: {<<: *base, args: [2.5, last]}
        """,
        cu="template <class N> __global__ void k(N n, long long* last) { *last = n - 1; }",
    )
    device.assert_fails(results["narrow"], "skipped", "2,147,483,649", "int")
    device.assert_right(results["wide"])
    device.assert_fails(results["fraction"], "compile_error", "2.5")


@pytest.mark.gpu
def test_more_than_2_to_the_31_elements(gpu):
    if gpu.supervisor.conditions.gpu.memory_bytes < 40 * 2**30:
        pytest.skip("needs 40 GiB of GPU memory")
    results = gpu.run(
        """
        params: {n: 2^31 + 1}
        arrays: {x: {shape: n, dtype: int8}, y: {shape: n, dtype: int8}}
        expect: {y: x}
        kernels:
          k: {source: k.cu, args: [n, x, y], block: 256, threads: n}
        """,
        cu="""
        __global__ void k(long long n, const char* x, char* y) {
            long long i = blockIdx.x * 256LL + threadIdx.x;
            if (i < n) y[i] = x[i];
        }
        """,
    )
    gpu.assert_right(results["k"])


@pytest.mark.gpu
def test_a_problem_larger_than_memory_is_skipped(gpu):
    results = gpu.run("saxpy", ["size=2^40", "block=1024", "cache=cold"])
    for result in results.values():
        gpu.assert_fails(result, "skipped", "8,796,093,022,208 bytes", "are free")
