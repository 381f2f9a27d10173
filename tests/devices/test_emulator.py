"""What only the emulator does: both thread orders, named faults, and saying what it cannot run."""

import pytest

SUITE = """
arrays: {x: {shape: 64, dtype: float}, y: {shape: 64, dtype: float}}
expect: {y: "%s"}
kernels:
  k: {source: k.cu, args: [x, y], block: 64, grid: 1, shared: 256}
"""


def run(emulator, body, expect="x"):
    source = f"__global__ void k(const float* x, float* y) {{\nint t = threadIdx.x;\n{body}\n}}"
    return emulator.run(SUITE % expect, cu=source)["k"]


@pytest.mark.parametrize("writer", [0, 63])
def test_a_missing_barrier_shows_in_one_order_or_the_other(emulator, writer):
    body = f"__shared__ float s; if (t == {writer}) s = x[0]; BARRIER y[t] = s;"
    emulator.assert_right(run(emulator, body.replace("BARRIER", "__syncthreads();"), "x * 0 + x[0]"))
    result = run(emulator, body.replace("BARRIER", ""), "x * 0 + x[0]")
    emulator.assert_fails(result, "wrong_result")
    assert ("reverse order" in result.reason) == (writer == 0)


@pytest.mark.parametrize(
    ("body", "status", "phrase"),
    [
        ("if (t < 16) __syncthreads();\n__syncthreads();", "wrong_result", "line 3: only some threads reach"),
        ("if (t < 16) __syncwarp();\n__syncthreads();", "wrong_result", "line 3: a warp function waits"),
        ("__shared__ float s[32]; s[t] = x[t]; y[t] = s[t];", "out_of_bounds", "line 3: index 32"),
        ("extern __shared__ float s[]; s[t + 1] = 1;", "out_of_bounds", "byte 256 of dynamic shared memory"),
        ("y[0] = reinterpret_cast<const float4*>(x + 1)->y;", "crashed", "line 3: a misaligned address"),
        ("for (int i = t; i < 1 << 20; i += 64) y[i] = 1;", "out_of_bounds", "past the end of y"),
        ("y[(1LL << 45) + t] = 1;", "crashed", "SIGSEGV"),
    ],
)
def test_faults_are_named(emulator, body, status, phrase):
    emulator.assert_fails(run(emulator, body), status, phrase)


def test_a_barrier_that_returned_threads_miss_is_legal_but_named(emulator):
    result = run(emulator, "y[t] = x[t]; if (t < 16) __syncthreads();")
    assert (result.status, result.verified) == ("untimed", True)
    assert "line 3: only 16 of 64 threads reach this barrier" in result.reason


@pytest.mark.parametrize(
    ("body", "phrase"),
    [
        ('asm volatile("mov.f32 %0, %1;"\n : "=f"(y[t]) : "f"(x[t]));', "line 3: inline PTX"),
        ("y[t] = x[t] + __vabs2(0);", "__vabs2"),
    ],
)
def test_what_it_cannot_run_stays_unverified(emulator, body, phrase):
    result = run(emulator, body)
    assert (result.status, result.verified) == ("untimed", False)
    assert phrase in result.reason


def test_no_host_compiler(emulator, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    result = run(emulator, "y[t] = x[t];")
    assert (result.status, result.verified) == ("untimed", False)
    assert "no host C++ compiler" in result.reason


def test_a_callable_that_needs_the_gpu(emulator):
    result = emulator.run("gemm", ["kernel=cublas", "size=64"])["cublas"]
    assert (result.status, result.verified) == ("untimed", False)
    assert "without a GPU" in result.reason


def test_a_launch_too_large_for_its_time_is_no_timeout(emulator):
    suite = "timing: {timeout: 1}\nkernels: {k: {source: k.cu, block: 1024, grid: 2^30}}"
    result = emulator.run(suite, cu="__global__ void k() {}")["k"]
    assert (result.status, result.verified) == ("untimed", False)
    assert "too large for its time" in result.reason


def test_large_points_are_judged_by_small_ones(emulator):
    source = "__global__ void k(int n, float* y) { y[blockIdx.x * 64 + threadIdx.x] = 1; }"
    suite = """
        arrays: {y: {shape: n, dtype: float}}
        expect: {y: 1}
        kernels: {k: {source: k.cu, args: [n, y], block: 64, threads: n}}
        """
    (alone,) = emulator.results(suite, ["n=2^28"], cu=source)
    assert (alone.verified, "`check`" in alone.reason) == (False, True)
    _, large = emulator.results(suite, ["n=128,2^28"])
    assert (large.verified, large.checked_at, large.time_us) == (False, ({"n": 128},), None)
    (ragged,) = emulator.results(f"{suite}check: {{n: 100}}\n", ["n=2^28"])
    emulator.assert_fails(ragged, "out_of_bounds", "at n=100: ")


def test_host_code_that_configures_and_launches_a_template(emulator):
    source = """
        #include <device_launch_parameters.h>
        #include <iostream>
        using namespace std;
        template <class T> __global__ void k(const T* x, T* y) { y[threadIdx.x] = max(x[threadIdx.x], T(-1e9)); }
        int main() {
            int blocks, threads;
            cudaFuncAttributes attributes;
            cudaFuncSetAttribute(k<float>, cudaFuncAttributeMaxDynamicSharedMemorySize, 1 << 16);
            cudaFuncGetAttributes(&attributes, k<float>);
            cudaOccupancyMaxPotentialBlockSize(&blocks, &threads, k<float>);
            cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, k<float>, threads, 0);
            k<float><<<dim3(blocks >> 1, 1), threads>>>(nullptr, nullptr);
            cout << "<<< done >>>" << endl;
        }
        """
    emulator.assert_right(emulator.run((SUITE % "x").replace("args:", "entry: k<float>, args:"), cu=source)["k"])
