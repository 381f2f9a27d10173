"""Strided arrays, fp8 and packed 4-bit data, and references and fills in PyTorch."""

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.engine.elements import decode, encode
from bench.engine.memory import Buffer
from bench.errors import SuiteError
from bench.model.array import Array
from bench.model.dtypes import BY_NAME
from bench.model.text import Text


def statuses(device, results):
    return {name: "right" if r.status == device.passing and r.verified else r.status for name, r in results.items()}


@pytest.mark.parametrize("name", ["float8_e4m3fn", "float8_e5m2", "float4_e2m1fn"])
def test_codes_round_as_the_types_own_library_does(name):
    dtype = BY_NAME[name]
    exact = np.unique(decode(dtype, np.arange(2**dtype.bits)))
    exact = exact[np.isfinite(exact)]
    values = np.concatenate([exact, *(exact[:-1] + np.diff(exact) * share for share in (0.25, 0.5, 0.75))])
    assert np.array_equal(encode(dtype, values), values.astype(getattr(ml_dtypes, name)).view(np.uint8))
    assert decode(dtype, encode(dtype, np.array([1e9, -1e9]))).tolist() == [dtype.largest, -dtype.largest]


@given(st.integers(1, 5), st.integers(1, 5), st.integers(0, 3), st.booleans())
def test_4_bit_values_are_packed_low_half_first(rows, columns, padding, by_column):
    strides = (1, rows + padding) if by_column else (columns + padding, 1)
    array = Array(Text("w"), (rows, columns), BY_NAME["int4"], strides=strides)
    values = np.arange(rows * columns).reshape(rows, columns) % 16 - 8
    (buffer := Buffer(array, np.zeros(array.span_bytes, np.uint8), 0, 0)).write(values)
    assert np.array_equal(buffer.values(), values)
    for (row, column), value in np.ndenumerate(values):
        at = row * strides[0] + column * strides[1]
        assert buffer.raw[at // 2] >> 4 * (at % 2) & 15 == value & 15


@pytest.mark.parametrize("cache", ["cold", "warm"])
def test_column_major_padded_offset_and_broadcast_arrays(device, cache):
    results = device.run(
        f"""
        params: {{m: 7, n: 33, ld: 40}}
        arrays:
          a: {{shape: [m, n], dtype: float, order: column}}
          b: {{shape: [m, n], dtype: float, strides: [0, 2], offset: 1}}
          c: {{shape: [m, n], dtype: float, strides: [ld, 1]}}
          total: {{shape: [m, n], dtype: int32, strides: [ld, 1]}}
        expect: {{c: a * b + abs(a), total: total + 1}}
        timing: {{cache: {cache}}}
        kernels:
          right: &k {{source: k.cu, entry: k<0>, args: [m, n, ld, a, b, c, total], block: ld, grid: m}}
          by_rows: {{<<: *k, entry: k<1>}}
          pads: {{<<: *k, entry: k<2>}}
          skips: {{<<: *k, entry: k<3>}}
          callable: {{call: "k.py:k"}}
        """,
        cu="""
        template <int Slip> __global__ void k(int m, int n, int ld, const float* a, const float* b, float* c, int* t) {
            int i = blockIdx.x, j = threadIdx.x;
            if (Slip == 2 && j == n && i == 0) c[j] = 0;
            if (j >= n || (size_t)b % 16 != 4) return;
            float x = a[Slip == 1 ? i * n + j : j * m + i];
            if (Slip != 3 || j) c[i * ld + j] = x * b[2 * j] + fabsf(x);
            ++t[i * ld + j];
        }
        """,
        py="""
        def k(a, b, total):
            assert (a.strides, b.strides, total.strides) == ((4, 28), (0, 8), (160, 4))
            total += 1
            return a * b + abs(a)
        """,
    )
    wrong = {"by_rows": "wrong_result", "pads": "out_of_bounds", "skips": "wrong_result"}
    assert statuses(device, results) == {"right": "right", "callable": "right"} | wrong
    assert "between the elements of c" in results["pads"].reason
    assert results["right"].bytes == 4 * (4 * 7 * 33 + 66)


@pytest.mark.parametrize(
    ("keys", "message"),
    [("strides: [1]", "2 axes and 1"), ("strides: [1, 1]", "overlap"), ("strides: [1, 4], order: row", "both")],
)
def test_a_layout_that_cannot_be(emulator, keys, message):
    suite = (
        f"arrays: {{y: {{shape: [4, 4], dtype: float, {keys}}}}}\nexpect: {{y: 1}}\nkernels: {{k: {{call: k.py:k}}}}"
    )
    with pytest.raises(SuiteError, match=message):
        emulator.run(suite, py="def k(y): pass")


@pytest.mark.parametrize("kind", ["e4m3", "e5m2"])
def test_fp8_in_and_out(device, kind):
    results = device.run(
        f"""
        params: {{n: 999, dtype: {kind}}}
        arrays: {{x: {{shape: n, dtype: dtype}}, y: {{shape: n, dtype: dtype}}}}
        expect: {{y: x * 1.3}}
        flops: n
        kernels:
          right: &k {{source: k.cu, entry: "k<{{ctype(dtype)}}>", args: [n, 1.3, x, y], block: 256, threads: n}}
          off_by_a_tenth: {{<<: *k, args: [n, 1.43, x, y]}}
          short: {{<<: *k, args: [n - 1, 1.3, x, y]}}
        """,
        cu="""
        #include <cuda_fp8.h>
        template <class T> __global__ void k(int n, float a, const T* x, T* y) {
            if (int i = blockIdx.x * 256 + threadIdx.x; i < n) y[i] = T(a * float(x[i]));
        }
        """,
    )
    assert statuses(device, results) == {"right": "right", "off_by_a_tenth": "wrong_result", "short": "wrong_result"}
    assert (results["right"].unit, results["right"].bytes) == ("fp8", 2 * 999)


def test_4_bit_in_and_out(device):
    results = device.run(
        """
        params: {n: 1001}
        arrays:
          w: {shape: n, dtype: int4}
          f: {shape: n, dtype: fp4}
          y: {shape: n, dtype: float}
          q: {shape: n, dtype: uint4}
        expect: {y: w * f, q: w + 8}
        kernels:
          right: &k {source: k.cu, entry: k<0>, args: [n, w, f, y, q], block: 256, threads: n}
          high_first: {<<: *k, entry: k<1>}
          unsigned: {<<: *k, entry: k<2>}
          lazy: {<<: *k, entry: k<3>}
        """,
        cu="""
        template <int Slip> __global__ void k(int n, const unsigned char* w, const unsigned* f, float* y, char* q) {
            int i = blockIdx.x * 256 + threadIdx.x;
            if (i >= n) return;
            int code = w[i / 2] >> 4 * ((i + (Slip == 1)) % 2) & 15, e = f[i / 8] >> 4 * (i % 8) & 15;
            const float sizes[] = {0, 0.5, 1, 1.5, 2, 3, 4, 6};
            y[i] = (Slip == 2 ? code : (code ^ 8) - 8) * sizes[e & 7] * (e & 8 ? -1 : 1);
            if (i % 2 == 0 && (Slip != 3 || i)) q[i / 2] = w[i / 2] ^ 0x88;
        }
        """,
    )
    assert statuses(device, results) == {"right": "right"} | dict.fromkeys(list(results)[1:], "wrong_result")
    assert results["right"].bytes == 4 * 1001 + 3 * 501


TORCH = """
import numpy as np
import torch
import torch.nn.functional as F

def weights(shape, dtype): return torch.randn(shape, dtype=dtype).abs()
def normed(x, w): return F.layer_norm(x, w.shape, w) + x.var(-1, keepdim=True)
def methods(x, w): return (x - x.mean(-1, True)) / (x.var(-1, False, True) + 1e-5).sqrt() * w + x.var(-1, True, True)
def in_numpy(x, w):
    centred = x - np.mean(x, -1, keepdims=True)
    return centred / np.sqrt(x.var(-1, keepdims=True) + 1e-5) * w + x.var(-1, ddof=1, keepdims=True)

def right(x, w): return normed(x, w)
def biased(x, w): return F.layer_norm(x, w.shape, w) + x.var(-1, False, True)
first = []
def keeps_weights(x, w):
    first.append(first[0] if first else w.clone())
    return normed(x, first[0])
"""


@pytest.mark.torch
@pytest.mark.parametrize("reference", ["normed", "methods", "in_numpy"])
def test_a_reference_and_a_fill_in_pytorch(device, write, reference):
    write(f"{reference}.py", TORCH)
    results = device.run(
        f"""
        arrays:
          x: {{shape: [9, 65], dtype: float, order: column, fill: normal}}
          w: {{shape: 65, dtype: float, fill: "{reference}.py:weights"}}
          y: {{shape: [9, 65], dtype: float}}
        expect: {{y: "{reference}.py:{reference}"}}
        kernels:
        """
        + "".join(f"\n          {k}: {{call: '{reference}.py:{k}'}}" for k in ("right", "biased", "keeps_weights"))
    )
    assert statuses(device, results) == {"right": "right", "biased": "wrong_result", "keeps_weights": "wrong_result"}


@pytest.mark.torch
def test_pytorch_gets_fp8_as_its_own_type_and_4_bit_data_as_bytes(device):
    results = device.run(
        """
        arrays:
          x: {shape: [4, 6], dtype: e5m2}
          w: {shape: [4, 6], dtype: uint4, order: column}
          y: {shape: [4, 6], dtype: e4m3}
          v: {shape: [4, 6], dtype: uint4, order: column}
        expect: {y: x / 16 * w, v: 15 - w}
        kernels: {k: {call: "k.py:k"}}
        """,
        py="""
        import torch
        def k(x, w):
            values = torch.stack([w & 15, w >> 4], 1).reshape(4, 6)
            assert (x.dtype, w.shape) == (torch.float8_e5m2, (2, 6))
            return (x.float() / 16 * values).to(torch.float8_e4m3fn), ~w
        """,
    )
    device.assert_right(results["k"])


@pytest.mark.gpu
@pytest.mark.torch
@pytest.mark.parametrize("fill", ["null", "{uniform: [0, 1]}"])
@pytest.mark.parametrize("reference", ["a @ b", "k.py:product"])
def test_fp8_tensor_cores_pass_with_no_tolerance(gpu, fill, reference):
    if gpu.supervisor.conditions.gpu.compute_capability < (8, 9):
        pytest.skip("needs fp8 tensor cores")
    results = gpu.run(
        f"""
        arrays:
          a: {{shape: [256, 4096], dtype: e4m3, fill: {fill}}}
          b: {{shape: [4096, 256], dtype: e4m3, order: column, fill: {fill}}}
          c: {{shape: [256, 256], dtype: float}}
        expect: {{c: "{reference}"}}
        flops: 2 * 256 * 256 * 4096
        kernels: {{careful: {{call: k.py:careful}}, fast: {{call: k.py:fast}}, short: {{call: k.py:short}}}}
        """,
        # Sums of one sign drift by percents, and a function does not show that it is a sum.
        py=f"""
        import torch
        LOST = {2048 if fill != "null" and ".py" in reference else 16}
        one = torch.ones((), device="cuda")
        def product(a, b): return a @ b
        def careful(a, b): return torch._scaled_mm(a, b, one, one, out_dtype=torch.float32)
        def fast(a, b): return torch._scaled_mm(a, b, one, one, out_dtype=torch.float32, use_fast_accum=True)
        def short(a, b): return careful(a[:, :-LOST], b[:-LOST])
        """,
    )
    gpu.assert_right(results["careful"], results["fast"])
    gpu.assert_fails(results["short"], "wrong_result")
