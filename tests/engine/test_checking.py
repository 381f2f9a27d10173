"""The default tolerance passes right kernels and catches one wrong element. The GPU gets the larger sizes."""

import numpy as np
import pytest

SCALE = """
template <int Fault> __global__ void scale(int n, float a, const float* x, float* y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n || (Fault == 1 && i >= n / 2)) return;
    y[i] = Fault == 2 ? 0.0f : a * x[i] * (Fault == 3 && i == n / 3 ? 1.0001f : 1.0f);
}
"""
SUM = """
__global__ void sum(long long n, const float* x, float* total) {
    __shared__ float partial[256];
    float mine = 0;
    for (long long i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256) mine += x[i];
    partial[threadIdx.x] = mine;
    for (int half = 128; half; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
    }
    if (threadIdx.x == 0) atomicAdd(total + blockIdx.x * SPREAD, partial[0]);
}
"""
GEMM = """
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <type_traits>
__global__ void gemm(int m, int k, int terms, const T* a, const T* b, T* c) {
    int row = blockIdx.x, column = threadIdx.x;
    using Wide = std::conditional_t<sizeof(T) == 8, double, float>;
    Wide sum = 0;
    for (int i = 0; i < terms; ++i) sum += Wide(a[row * k + i]) * Wide(b[i * m + column]);
    c[row * m + column] = T(sum);
}
"""


def test_poison_scale_and_a_single_wrong_element(device):
    results = device.run(
        f"""
        params: {{n: {2**24 if device.on_gpu else 2**18}, a: 1e-6}}
        arrays: {{x: {{shape: n, dtype: float}}, y: {{shape: n, dtype: float}}}}
        expect: {{y: a * x}}
        kernels:
          right: &base {{source: k.cu, entry: "scale<0>", args: [n, a, x, y], block: 256, threads: n}}
          half_written: {{<<: *base, entry: "scale<1>"}}
          zeros: {{<<: *base, entry: "scale<2>"}}
          one_wrong: {{<<: *base, entry: "scale<3>"}}
        """,
        cu=SCALE,
    )
    device.assert_right(results["right"])
    device.assert_fails(results["half_written"], "wrong_result", "never written")
    device.assert_fails(results["zeros"], "wrong_result", "is 0,")
    device.assert_fails(results["one_wrong"], "wrong_result", "; 1 of")


@pytest.mark.parametrize("dtype", ["float32", "bf16", "half", "double"])
@pytest.mark.parametrize("reference", ["a @ b", "k.py:product"])
def test_a_long_gemm_passes_and_one_without_its_last_term_fails(device, dtype, reference):
    results = device.run(
        f"""
        params: {{m: {512 if device.on_gpu else 24}, k: 8192, dtype: {dtype}}}
        arrays:
          a: {{shape: [m, k], dtype: dtype}}
          b: {{shape: [k, m], dtype: dtype}}
          c: {{shape: [m, m], dtype: dtype}}
        expect: {{c: "{reference}"}}
        flops: 2 * m * m * k
        kernels:
          gemm: &base {{source: k.cu, defines: {{T: ctype(dtype)}}, args: [m, k, k, a, b, c], block: m, grid: m}}
          short: {{<<: *base, entry: gemm, args: [m, k, k - 1, a, b, c]}}
        """,
        cu=GEMM,
        py="def product(a, b): return a @ b",
    )
    device.assert_right(results["gemm"])
    device.assert_fails(results["short"], "wrong_result")


@pytest.mark.parametrize("reference", ["sum(x)", "k.py:total"])
def test_a_long_sum_passes_in_any_order_and_fails_without_its_last_element(device, reference):
    results = device.run(
        f"""
        params: {{n: {2**28 if device.on_gpu else 2**21}}}
        arrays:
          x: {{shape: n, dtype: float32}}
          total: {{shape: 1, dtype: float32, fill: zeros}}
        expect: {{total: "{reference}"}}
        kernels:
          sum: &base {{source: k.cu, defines: {{SPREAD: 0}}, args: [n, x, total], block: 256, grid: 200}}
          short: {{<<: *base, entry: sum, args: [n - 1, x, total]}}
        """,
        cu=SUM,
        py="def total(xp, x): return xp.sum(x)",
    )
    device.assert_right(results["sum"])
    device.assert_fails(results["short"], "wrong_result", "+1 and -1")


def test_an_output_may_be_an_expression(device):
    results = device.run(
        """
        params: {n: 50001}
        arrays:
          x: {shape: n, dtype: float32}
          partials: {shape: 7, dtype: float32, fill: zeros}
        expect:
          sum(partials): x.sum()
        kernels:
          sum: &base {source: k.cu, defines: {SPREAD: 1}, args: [n, x, partials], block: 256, grid: 7}
          short: {<<: *base, entry: sum, args: [n - 1, x, partials]}
        """,
        cu=SUM,
    )
    device.assert_right(results["sum"])
    device.assert_fails(results["short"], "wrong_result", "sum(partials)")


def test_a_histogram_into_zeros(device):
    results = device.run(
        """
        params: {n: 100003}
        arrays:
          in: {shape: n, dtype: uint8}
          bins: {shape: 256, dtype: uint32, fill: zeros}
        expect:
          bins: bincount(in, minlength=256)
        kernels:
          count: &base {source: k.cu, args: [n, in, bins], block: 256, threads: n}
          short: {<<: *base, entry: count, args: [n - 1, in, bins]}
        """,
        cu="""
        __global__ void count(int n, const unsigned char* in, unsigned* bins) {
            int i = blockIdx.x * blockDim.x + threadIdx.x;
            if (i < n) atomicAdd(bins + in[i], 1);
        }
        """,
    )
    device.assert_right(results["count"])
    device.assert_fails(results["short"], "wrong_result", "1 of 256 wrong")


def test_gemm_reads_c_only_where_beta_is_not_zero(device):
    results = device.results("gemm", ["size=64", "block=16", "beta=0,0.5", "alpha=1.5", "kernel=naive,tiled"])
    device.assert_right(*results)
    assert {(result.params["beta"], result.bytes) for result in results} == {(0, 3 * 4 * 64**2), (0.5, 4 * 4 * 64**2)}


def test_cancellation_fast_math_and_integer_outputs_pass(device):
    results = device.run(
        """
        params: {rows: 37, n: 1000}
        arrays:
          x: {shape: [rows, n], dtype: float, fill: normal}
          y: {shape: [rows, n], dtype: float}
          r: {shape: [rows, n], dtype: u8}
          grey: {shape: [rows, n], dtype: u8}
        kernels:
          gelu:
            <<: &base {source: k.cu, args: [n, x, y], block: n, grid: rows}
            expect: {y: 0.5 * x * (1 + tanh(0.7978845608 * (x + 0.044715 * x^3)))}
          softmax:
            <<: *base
            expect:
              y: exp(x) / sum(exp(x), axis=1, keepdims=True)
          layer_norm:
            <<: *base
            expect:
              y: (x - mean(x, 1)[:, None]) / sqrt(var(x, axis=1)[:, None] + 1e-5)
          scan: {<<: *base, expect: {y: "cumsum(x, axis=1)"}}
          step: {<<: *base, expect: {y: "where((x * 3 - 1 > 0) & (x < 2), floor(x * 10), 0)"}}
          dim: {<<: *base, args: [n, r, grey], expect: {grey: 0.3 * r + 0.2 * r}}
        """,
        cu="""
        #define KERNEL(name) __global__ void name(int n, const float* x, float* y)
        #define AT (blockIdx.x * n + threadIdx.x)
        #define ROW(statement) for (int i = 0; i < n; ++i) { float v = x[blockIdx.x * n + i]; statement; }
        KERNEL(gelu) { float v = x[AT]; y[AT] = v / (1 + __expf(-1.5957691216f * (v + 0.044715f * v * v * v))); }
        KERNEL(softmax) {
            float top = -1e30f, sum = 0;
            ROW(top = max(top, v)) ROW(sum += __expf(v - top))
            y[AT] = __expf(x[AT] - top) / sum;
        }
        namespace { __device__ float square(float v) { return v * v; } }
        extern "C" KERNEL(layer_norm) {
            float sum = 0, squares = 0;
            ROW(sum += v; squares += v * v)
            y[AT] = (x[AT] - sum / n) * rsqrtf(squares / n - square(sum / n) + 1e-5f);
        }
        KERNEL(scan) { float sum = 0; ROW(if (i <= threadIdx.x) sum += v) y[AT] = sum; }
        KERNEL(step) { float v = x[AT]; y[AT] = v * 3 > 1 && v < 2 ? floorf(v * 10) : 0; }
        __global__ void dim(int n, const unsigned char* r, unsigned char* grey) {
            grey[AT] = 0.3f * r[AT] + 0.2f * r[AT];
        }
        """,
    )
    device.assert_right(*results.values())


def test_tolerance_overrides_and_exact_compares_bits(device):
    results = device.run(
        """
        params: {n: 3000, a: 3}
        arrays: {x: {shape: n, dtype: float}, y: {shape: n, dtype: float}}
        expect: {y: a * x}
        kernels:
          exact: &base {source: k.cu, entry: "scale<0>", args: [n, a, x, y], block: 64, threads: n, tolerance: exact}
          one_ulp: {<<: *base, args: [n, 3.0000002, x, y]}
          loose: {<<: *base, entry: "scale<3>", tolerance: 1e-3}
          tight: {<<: *base, entry: "scale<3>", tolerance: {rtol: 1e-5}}
        """,
        cu=SCALE,
    )
    device.assert_right(results["exact"], results["loose"])
    device.assert_fails(results["one_ulp"], "wrong_result")
    device.assert_fails(results["tight"], "wrong_result", "y[1000]")


def test_another_kernel_as_the_reference(device):
    results = device.run(
        """
        params: {n: 3000}
        arrays: {x: {shape: n, dtype: float}, y: {shape: n, dtype: float}}
        expect: {y: {kernel: naive}}
        kernels:
          naive: &base {source: k.cu, entry: "scale<0>", args: [n, 2, x, y], block: block, threads: n}
          same: {<<: *base, block: 96}
          zeros: {<<: *base, entry: "scale<2>"}
        sweep: {block: 64}
        """,
        cu=SCALE,
    )
    device.assert_right(results["same"])
    device.assert_fails(results["zeros"], "wrong_result")
    assert (results["naive"].status, results["naive"].verified) == (device.passing, False)


def test_steps_scratch_null_and_fills_from_files(device, tmp_path):
    np.save(tmp_path / "x.npy", np.linspace(1, 2, 500))
    results = device.run(
        """
        params: {n: 500}
        arrays:
          x: {shape: n, dtype: float, fill: x.npy}
          order: {shape: n, dtype: int, fill: "k.py:tables"}
          weight: {shape: n, dtype: float, fill: "k.py:tables"}
          middle: {shape: n, dtype: float, role: scratch}
          y: {shape: n, dtype: float}
        expect:
          y: x[order][order] * weight
        kernels:
          gather:
            source: k.cu
            block: 128
            threads: n
            steps:
              - {args: [n, order, x, null, middle]}
              - {args: [n, order, middle, weight, y]}
        """,
        cu="""
        __global__ void gather(int n, const int* order, const float* in, const float* weight, float* out) {
            int i = blockIdx.x * blockDim.x + threadIdx.x;
            if (i < n) out[i] = in[order[i]] * (weight ? weight[i] : 1);
        }
        """,
        py="def tables(n, rng): return {'order': rng.permutation(n), 'weight': rng.random(n)}",
    )
    device.assert_right(results["gather"])
    assert (results["gather"].bytes, len(results["gather"].launches)) == (4 * 4 * 500, 2)


def test_calls_write_in_place_or_return(device):
    results = device.run(
        """
        params: {n: 5000, a: 2}
        arrays: {x: {shape: n, dtype: float}, y: {shape: n, dtype: float}}
        expect: {y: a * x}
        kernels:
          in_place: {call: "k.py:in_place"}
          returns: {call: "k.py:returns"}
          forgets: {call: "k.py:forgets"}
        """,
        py="""
        def in_place(xp, a, x, y): xp.multiply(x, a, out=y)
        def returns(a, x): return a * x
        def forgets(a, x): a * x
        """,
    )
    device.assert_right(results["in_place"], results["returns"])
    device.assert_fails(results["forgets"], "wrong_result")


@pytest.mark.parametrize(
    ("reference", "phrase"),
    [("sqrt(x)", "holds NaN"), ("x.T", "has shape"), ("k.py:broken", "k.py, line 1: ZeroDivisionError")],
)
def test_a_bad_reference_is_a_mistake_in_the_suite(emulator, reference, phrase):
    suite = f"""
        arrays: {{x: {{shape: [4, 6], dtype: float}}, y: {{shape: [4, 6], dtype: float}}}}
        expect: {{y: "{reference}"}}
        kernels:
          k: {{call: "k.py:copy"}}
        """
    (result,) = emulator.results(suite, py="def broken(x): 1 / 0\ndef copy(x): return x")
    emulator.assert_fails(result, "invalid", "suite.yaml:3: ", phrase)


def test_an_output_may_be_a_slice(device):
    results = device.run(
        """
        arrays: {a: {shape: 100, dtype: float}, b: {shape: 100, dtype: float}}
        expect:
          b[1:-1]: (a[:-2] + a[2:]) / 2
        kernels:
          stencil: &k {source: k.cu, args: [a, b], block: 98, grid: 1}
          short: {<<: *k, entry: stencil, block: 97}
        """,
        cu="__global__ void stencil(float* a, float* b) { int i = threadIdx.x; b[i + 1] = (a[i] + a[i + 2]) / 2; }",
    )
    device.assert_right(results["stencil"])
    device.assert_fails(results["short"], "wrong_result", "element 97 of b[1:-1]")


@pytest.mark.parametrize(
    ("expression", "function"),
    [
        ("concatenate([[0], cumsum(x[0])[:-1]])", "xp.concatenate([xp.zeros(1), x[0].cumsum()[:-1]])"),
        ("pad(exp(x[0, 2:]), 1, constant_values=7)", "xp.pad(xp.exp(x[0, 2:]), 1, constant_values=7)"),
        ("softmax(x.mT, dim=0)[:, 1]", "xp.exp(x[1]) / xp.exp(x[1]).sum()"),
        ("np.swapaxes(x, 0, 1)[:, 2]", "x[2]"),
    ],
)
def test_references_that_join_pad_and_normalise(device, expression, function):
    results = device.run(
        f"""
        arrays: {{x: {{shape: [3, 50], dtype: float}}, y: {{shape: 50, dtype: float}}}}
        expect: {{y: "{expression}"}}
        kernels: {{right: {{call: "k.py:right"}}, wrong: {{call: "k.py:wrong"}}}}
        """,
        py=f"def right(xp, x): return {function}\ndef wrong(xp, x): return right(xp, x) * 1.001",
    )
    device.assert_right(results["right"])
    device.assert_fails(results["wrong"], "wrong_result")
