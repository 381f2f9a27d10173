"""Inputs that expose faults and stay within their domain, and a tolerance for each element."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bench
from bench.devices.emulator.device import Emulator
from bench.engine.verify import cases as kinds
from bench.engine.verify.domains import declared_domain
from bench.hardware.cards import named_gpu
from bench.model.array import Array, Fill
from bench.model.dtypes import BY_NAME
from bench.model.text import Text

TOLERANCE = sorted(path.stem for path in Path(__file__).parents[1].glob("cases/tolerance/*.yaml"))


def assert_as_named(device, results):
    device.assert_right(*(result for name, result in results.items() if name.startswith("right")))
    wrong = {name: result.status for name, result in results.items() if not name.startswith("right")}
    assert wrong == dict.fromkeys(wrong, "wrong_result")


@pytest.mark.parametrize("name", TOLERANCE)
def test_each_kernel_is_as_it_is_named(device, cases, write, name):
    """The kernels are written for NumPy, so their arrays stay on the host."""
    source = f"{name}_kernels.py"
    write(source, (cases / "tolerance" / source).read_text())
    suite = (cases / "tolerance" / f"{name}.yaml").read_text().replace("{shape:", "{memory: pageable, shape:")
    assert_as_named(device, device.run(suite + "timing: {repeats: 1, warmup: 0, cache: warm}\n"))


@pytest.mark.parametrize("suite", ["scores", "tolerance"])
def test_a_mask_does_not_loosen_the_elements_beside_it(device, cases, suite):
    assert_as_named(device, device.run(cases / f"masked_scores/{suite}.yaml"))


def test_a_mask_of_infinities_leaves_a_tolerance(device, cases):
    device.assert_right(*device.results(cases / "masked_softmax/s.yaml"))


ROWS = """
#define ROW(name) __global__ void name(int n, const float* x, float* y)
#define EACH(statement) for (int i = threadIdx.x * n; i < threadIdx.x * n + n; ++i) { float v = x[i]; statement; }
#define SOFTMAX(first, next) float top = first, sum = 0; \\
    EACH(top = next) EACH(sum += __expf(v - top)) EACH(y[i] = __expf(v - top) / sum)
ROW(right) { SOFTMAX(-1e30f, max(top, v)) }
ROW(no_maximum) { SOFTMAX(0, 0) }
ROW(from_zero) { SOFTMAX(0, max(top, v)) }
ROW(no_sum) { EACH(y[i] = expf(v) / (n * 1.1752f)) }
ROW(exact) { EACH(y[i] = __expf(v)) }
ROW(polynomial) { EACH(float p = 1; for (int k = 12; k; --k) p = 1 + p * v / k; y[i] = p) }
"""


def rows(device, expect, names, fill="null"):
    kernels = "".join(f"\n  {name}: {{source: k.cu, args: [4096, x, y], block: 8, grid: 1}}" for name in names)
    arrays = f"{{x: {{shape: [8, 4096], dtype: float, fill: {fill}}}, y: {{shape: [8, 4096], dtype: float}}}}"
    functions = "def exp(xp, x): return xp.exp(x)\ndef softmax(xp, x): return (e := xp.exp(x)) / e.sum(1)[:, None]"
    return device.run(f"arrays: {arrays}\nexpect: {{y: '{expect}'}}\nkernels:{kernels}", cu=ROWS, py=functions)


@pytest.mark.parametrize("expect", ["softmax(x, 1)", "k.py:softmax"])
def test_a_softmax_must_hold_far_from_zero_unless_its_fill_says_otherwise(device, expect):
    results = rows(device, expect, ["right", "no_maximum", "from_zero", "no_sum"])
    assert_as_named(device, results)
    device.assert_fails(results["no_maximum"], "wrong_result", "on inputs ", "state a narrower `fill` for x")
    narrow = rows(device, expect, ["no_maximum", "no_sum"], fill="{uniform: [-1, 1]}")
    device.assert_right(narrow["no_maximum"])
    device.assert_fails(narrow["no_sum"], "wrong_result")


@pytest.mark.parametrize("expect", ["exp(x)", "k.py:exp"])
def test_a_polynomial_is_right_only_where_a_fill_makes_that_the_domain(device, expect):
    results = rows(device, expect, ["exact", "polynomial"])
    device.assert_right(results["exact"])
    device.assert_fails(results["polynomial"], "wrong_result", "on inputs ", "narrower `fill`")
    device.assert_right(*rows(device, expect, ["polynomial"], fill="{uniform: [-1, 1]}").values())


def test_nan_is_matched_on_request(device):
    suite = """
        arrays: {x: {shape: 1000, dtype: float32}, y: {shape: 1000, dtype: float32}}
        expect: {y: sqrt(x)}
        kernels: {right: {call: "k.py:right"}, no_nan: {call: "k.py:no_nan"}, all_nan: {call: "k.py:all_nan"}}
        """
    source = "def right(xp, x): return xp.sqrt(x)\ndef no_nan(x): return abs(x) ** 0.5\ndef all_nan(x, y): y += x"
    for tolerance in ("{equal_nan: true}", "{equal_nan: True, rtol: 1e-3}"):
        assert_as_named(device, device.run(f"{suite}tolerance: {tolerance}\n", py=source))
    device.assert_fails(device.run(suite)["right"], "invalid", "equal_nan: true")


@pytest.mark.parametrize("expect", ["table[ids]", "k.py:plain", "k.py:casting", "{kernel: first}"])
def test_indices_with_no_stated_fill_stay_valid(device, expect):
    results = device.run(
        f"""
        arrays:
          ids: {{shape: 500, dtype: int32}}
          table: {{shape: 100, dtype: int32}}
          y: {{shape: 500, dtype: int32}}
        expect: {{y: {expect if "{" in expect else repr(expect)}}}
        kernels:
          first: &k {{source: k.cu, entry: k, args: [ids, table, y], block: 500, grid: 1}}
          second: *k
        """,
        cu="__global__ void k(int* ids, int* table, int* y) { y[threadIdx.x] = table[ids[threadIdx.x]]; }",
        py="def plain(ids, table): return table[ids]\ndef casting(ids, table): return table[ids.astype(int)]",
    )
    device.assert_right(results["second"])


def test_integers_that_are_data_get_both_signs_and_their_whole_width(device):
    results = device.run(
        """
        arrays: {x: {shape: 1000, dtype: int32}, y: {shape: 1000, dtype: int32}}
        expect: {y: sort(x)}
        kernels:
          right: {call: "k.py:right"}
          unsigned: {call: "k.py:unsigned"}
          low_bits: {call: "k.py:low_bits"}
          by_function: {call: "k.py:unsigned", expect: {y: "k.py:right"}}
        """,
        py="""
        def right(xp, x): return xp.sort(x)
        def unsigned(xp, x): return xp.sort(x.view("uint32")).view("int32")
        def low_bits(xp, x): return x[xp.argsort(x << 8)]
        """,
    )
    assert_as_named(device, results)


@pytest.mark.parametrize("dtype", ["float32", "half", "bf16"])
@pytest.mark.parametrize("expect", ["x / sqrt(mean(x * x, axis=0) + 1e-5) * w", "k.py:exact"])
def test_a_norm_needs_its_epsilon_and_every_element(device, dtype, expect):
    results = device.run(
        f"""
        arrays: {{x: &m {{shape: [1000, 24], dtype: {dtype}}}, w: {{shape: 24, dtype: {dtype}}}, y: *m}}
        expect: {{y: "{expect}"}}
        timing: {{repeats: 1}}
        kernels:
          right: {{call: "k.py:right"}}
          no_epsilon: {{call: "k.py:no_epsilon"}}
          no_last_row: {{call: "k.py:no_last_row"}}
          every_other: {{call: "k.py:every_other"}}
        """,
        py="""
        def norm(x, w, rows, epsilon): return x / ((x * x)[rows].mean(0) + epsilon) ** 0.5 * w
        def exact(x, w): return norm(x, w, slice(None), 1e-5)
        def right(x, w): return exact(x.astype("f"), w.astype("f"))
        def no_epsilon(x, w): return norm(x.astype("f"), w.astype("f"), slice(None), 0)
        def no_last_row(x, w): return norm(x.astype("f"), w.astype("f"), slice(-1), 1e-5)
        def every_other(x, w): return norm(x.astype("f"), w.astype("f"), slice(0, None, 2), 1e-5)
        """,
    )
    assert_as_named(device, results)


def test_a_stated_tolerance_grows_with_the_inputs(device):
    results = device.run(
        """
        arrays: {a: &m {shape: [96, 96], dtype: float32}, b: *m, c: *m}
        expect: {c: a @ b}
        kernels:
          right_absolute: {call: "k.py:rounded", tolerance: {atol: 0.02}}
          right_share: {call: "k.py:rounded", tolerance: 3e-3}
          right_by_function: {call: "k.py:rounded", tolerance: {atol: 0.02}, expect: {c: "k.py:exact"}}
          clips: {call: "k.py:clips", tolerance: {atol: 0.02}}
          unstated: {call: "k.py:rounded"}
        """,
        py="""
        def exact(a, b): return a @ b
        def rounded(a, b): return a.astype("float16").astype("float32") @ b
        def clips(a, b): return a.clip(-2, 2) @ b
        """,
    )
    assert_as_named(device, results)


def test_an_array_with_no_axes_and_a_fill_that_fits_only_once(device):
    results = device.run(
        """
        arrays:
          gain: {shape: [], dtype: float32}
          x: {shape: 9, dtype: float32, fill: "k.py:fill"}
          y: {shape: 9, dtype: float32}
        expect: {y: abs(gain) * x}
        kernels: {right: {call: "k.py:right"}, signed: {call: "k.py:signed"}}
        """,
        py="""
        sizes = iter(range(9, 99))
        def fill(rng): return rng.random(next(sizes))
        def right(gain, x): return abs(gain) * x
        def signed(gain, x): return gain * x
        """,
    )
    assert_as_named(device, results)


def test_a_crash_names_the_inputs_that_led_to_it(device):
    results = device.results(
        """
        arrays: {x: {shape: 32, dtype: float32}, y: {shape: 32, dtype: float32}}
        expect: {y: x}
        kernels: {k: {source: k.cu, args: [x, y], block: 32, grid: 1}}
        """,
        cu="__global__ void k(float* x, float* y) { if (abs(y[threadIdx.x] = x[threadIdx.x]) > 2) __trap(); }",
    )
    device.assert_fails(*results, "crashed", "whose magnitude runs", "narrower `fill`")


@pytest.mark.parametrize("dtype", ["double", "float", "half", "bf16", "int64", "int8", "uint64", "uint16", "bool"])
def test_one_element_that_is_too_low_or_too_high_fails_in_every_type(device, dtype):
    results = device.run(
        f"""
        arrays: {{x: &v {{shape: 70, dtype: {dtype}}}, y: *v}}
        expect: {{y: x}}
        kernels:
          right: {{call: "k.py:right"}}
          too_low: {{call: "k.py:too_low"}}
          too_high: {{call: "k.py:too_high"}}
        """,
        py="""
        def right(x, y): y[:] = x
        def too_low(x, y): y[:] = x; y[x.astype("d").argmax()] = x[x.astype("d").argmin()]
        def too_high(x, y): y[:] = x; y[x.astype("d").argmin()] = x[x.astype("d").argmax()]
        """,
    )
    assert_as_named(device, results)
    assert "; 1 of 70 wrong" in results["too_low"].reason


@given(
    st.sampled_from([*kinds.STRESS, kinds.EXACT]),
    st.lists(st.integers(1, 9), min_size=1, max_size=3),
    st.sampled_from(["float32", "half", "bf16", "int16"]),
    st.sampled_from(["uniform", "integers"]),
    st.integers(-100, 100),
    st.integers(1, 100),
)
def test_cases_stay_within_a_stated_fill(case, shape, dtype, kind, low, width):
    array = Array(Text("x"), tuple(shape), BY_NAME[dtype], Fill(kind, (low, low + width)), "device")
    values = kinds.patterned(Emulator(named_gpu("H100")), array, declared_domain(array), len(shape), case)
    if values is not None:
        values = values.astype(np.float64)
        assert values.shape == array.shape
        assert low <= values.min() <= values.max() < low + width + (case is kinds.EXACT)
        assert kind == "uniform" or (values == np.rint(values)).all()


@pytest.mark.parametrize("distance", [20_000, 2**20])
def test_a_write_far_past_the_end(emulator, distance):
    results = emulator.results(
        "arrays: {z: {shape: 1000, dtype: float32}}\nkernels: {k: {source: k.cu, args: [z], block: 1, grid: 1}}",
        cu=f"__global__ void k(float* z) {{ z[1000 + {distance}] = 0; }}",
    )
    emulator.assert_fails(*results, *(("out_of_bounds", "z[21000]") if distance < 2**18 else ("crashed", "illegal")))


@pytest.mark.gpu
def test_a_write_80_kb_past_the_end_on_a_gpu(gpu, cases):
    gpu.assert_fails(*gpu.results(cases / "dry_run/far.yaml"), "out_of_bounds", "z[21000]")


def test_a_dry_run_calls_verified_only_what_it_ran(command, cases, tmp_path):
    done = command("check", cases / "dry_run/standin.yaml", "--no-report", "--out", "run.jsonl")
    assert "2 points: 1 verified on the CPU emulator, 1 checked there only at other sizes." in done.stdout
    table = bench.load(tmp_path / "run.jsonl")
    assert list(zip(table.verified, table.checked_on, strict=True)) == [
        (True, "emulator"),
        (False, "emulator, at other sizes"),
    ]
    assert "1 verified on the CPU emulator" in command("check", cases / "dry_run/atomic.yaml", "--no-report").stdout


@pytest.mark.torch
@pytest.mark.parametrize("fill", ["null", "normal"])
def test_pytorchs_operators_pass_with_no_tolerance(device, cases, write, fill):
    folder = cases / "pytorch"
    write("operators.py", (folder / "operators.py").read_text())
    suite = (folder / "operators.yaml").read_text().replace("fill: null", f"fill: {fill}")
    large = ["rows=2048", "columns=4096", "out=1000", "channels=64", "side=56", "length=1024", "width=128"]
    for result in device.results(suite, large if device.on_gpu and fill == "normal" else []):
        assert (result.status, result.verified) == (device.passing, True), (result.key, result.reason)
        assert result.unit != "tf32" or (result.kernel == "convolution" and "TF32" in result.reason)


@pytest.mark.gpu
@pytest.mark.torch
@pytest.mark.parametrize("direction", ["forward", "backward"])
def test_flash_and_cudnn_attention_pass_with_no_tolerance(gpu, cases, direction):
    results = gpu.results(cases / f"attention/{direction}.yaml")
    gpu.assert_right(*(result for result in results if result.kernel.startswith(("flash", "cudnn"))))
