"""Suites in Python, from a file: what their functions get, how they are judged, and what is counted."""

import textwrap

import pytest

import bench
from bench.errors import SuiteError
from bench.runner.runner import Runner
from bench.suites.load import suite_file
from bench.workflows.run import space_on


@pytest.fixture
def run(device, write):
    """`DEVICE` is where PyTorch's tensors are to be made."""

    def run(source, *settings, name="s.py", **files):
        for suffix, text in files.items():
            write(f"k.{suffix}", text)
        head = f"import bench, numpy as np; DEVICE = '{'cuda' if device.on_gpu else 'cpu'}'"
        path = write("s.py", head + textwrap.dedent(source))
        space = space_on(device.supervisor, suite_file(path.with_name(name), settings))
        with Runner(device.supervisor) as runner:
            return [each.result for each in runner.results(space, space.points())]

    return run


def assert_as_named(device, results):
    device.assert_right(*(result for result in results if not result.kernel.startswith("wrong")))
    wrong = [(result.kernel, result.status) for result in results if result.kernel.startswith("wrong")]
    assert wrong == [(name, "wrong_result") for name, _ in wrong]
    return {result.kernel: result for result in results}


AXPY = """
    @bench.suite(sweep={"n": [100, 1000]}, params={"a": 2.5})
    def axpy(n):
        return {"x": np.random.rand(n).astype("f4"), "y": np.random.rand(n).astype("f4"), "out": np.empty(n, "f4")}

    @axpy.reference
    def plain(a, x, y): return a * x + y
"""
CUDA = """
__global__ void axpy(int n, float a, const float* x, const float* y, float* z) {
    if (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n) z[i] = a * x[i] + y[i];
}
"""


def test_an_output_may_be_returned_or_written_anywhere(device, run):
    source = """
    @axpy.kernel
    def returns(a, x, y): return y + x * a
    @axpy.kernel
    def into_out(a, x, y, out): out[:] = a * x + y
    @axpy.kernel
    def into_out_and_returns(a, x, y, out): return np.add(a * x, y, out=out)
    @axpy.kernel
    def into_y(a, x, y): y += a * x
    @axpy.kernel
    def into_a_new_array(a, x, y, output): output[:] = a * x + y
    @axpy.kernel
    def wrong_tail(a, x, y, out): out[:-1] = (a * x + y)[:-1]
    @axpy.kernel
    def wrong_idle(x): pass
    @axpy.kernel
    def wrong_spoils_x(a, x, y):
        x *= a
        return x + y
    kept = {}
    @axpy.kernel
    def wrong_remembers(a, x, y): return kept.setdefault(len(x), a * x + y)
    launch = dict(source="k.cu", entry="axpy", block="block", sweep={"block": [32, 128]})
    axpy.kernel("cuda", args=["n", "a", "x", "y", "out"], threads="n", **launch)
    axpy.kernel("cuda_own_output", args="n, a, x, y, z", grid=lambda n, block: -(-n // block), **launch)
    axpy.kernel("wrong_cuda", args=[lambda n: n - 1, "a", "x", "y", "z"], threads="n", **launch)
    """
    results = run(AXPY + source, cu=CUDA)
    named = assert_as_named(device, results)
    assert len(results) == 2 * (10 + 3 * 2)
    right = {(r.bytes, r.flops, r.unit, r.counted) for name, r in named.items() if not name.startswith("wrong")}
    assert right == {(12_000, 2000, "fp32", ("bytes", "flops"))}
    assert named["cuda"].launches[0].grid == (8, 1, 1)


def test_a_reference_that_works_in_place_or_returns_several(device, run):
    results = run("""
    @bench.suite
    def s(rng): return {"x": rng.normal(size=(9, 33)), "total": np.zeros(9), "scale": 3}
    @s.reference
    def plain(x, total, scale):
        total += x.sum(1)
        return {"low": x.min(1) * scale, "high": x.max(1)}
    @s.kernel
    def by_key(x, total, scale):
        total += x.sum(1)
        return {"high": x.max(1), "extra": x, "low": x.min(1) * scale}
    @s.kernel
    def in_order(x): return x.min(1) * 3, x.max(1), x.sum(1)
    @s.kernel
    def wrong_total(x): return x.min(1) * 3, x.max(1), x[:, 1:].sum(1)
    @s.kernel
    def wrong_too_few(x): return x.min(1) * 3
    """)
    assert_as_named(device, results)


def test_options_take_expressions_functions_and_any_values(device, run):
    source = """
    def double(n): return 2 * n
    @bench.suite(
        sweep={("m", "n"): [(2, 3), (4, 5)], "dtype": [np.float32, np.float64], "pad": [None, (1, 2)]},
        params={"k": lambda n: double(n), "j": "k + 1", "mode": "a b.c", "flag": True},
        where=lambda m, dtype: m == 2 or dtype is np.float32,
        flops=lambda m, n: 7 * m * n, bytes="8 * m", unit="fp64", timing={"repeats": 2},
    )
    def s(m, n, k, j, dtype, pad, mode, flag):
        assert (k, j, mode, flag is True, pad in (None, (1, 2))) == (2 * n, 2 * n + 1, "a b.c", True, True)
        return {"x": np.random.rand(m, n).astype(dtype)}
    @s.reference
    def plain(x): return x * x
    @s.kernel(sweep={"step": range(1, 4)}, where="step != 2", params={"power": 2})
    def stepped(x, step, power): return x**power
    """
    results = run(source)
    device.assert_right(*results)
    last = results[-1]
    assert (len(results), last.flops, last.bytes, last.unit, last.counted) == (18, 140, 32, "fp64", ())
    assert (last.params["dtype"], last.params["pad"], last.params["step"]) == ("float32", "(1, 2)", 3)
    chosen = run(source, "kernel=stepped", "dtype=float64", "step=5")
    assert [(r.kernel, r.params["dtype"], r.params["step"], r.verified) for r in chosen] == [
        ("stepped", "float64", 5, True)
    ] * 2


def test_a_crash_or_a_bad_problem_costs_only_its_points(device, run):
    results = run(f"""{AXPY.replace("return {", "assert n != 1000; return {")}
    import os
    @axpy.kernel
    def dies(x): os.abort()
    @axpy.kernel
    def after(a, x, y): return a * x + y
    """)
    assert [r.status for r in results] == [device.passing, "crashed", device.passing, *["invalid"] * 3]
    assert "s.py, line 4: AssertionError" in results[-1].reason


@pytest.mark.parametrize("device", ["emulator"], indirect=True)
@pytest.mark.parametrize(
    ("source", "name", "message"),
    [
        ("\nx = 1", "s.py", "holds no suite"),
        ("\nx = (", "s.py", "SyntaxError"),
        ("\nraise SystemExit(3)", "s.py", "line 2: SystemExit"),
        ("\nimport os; os._exit(3)", "s.py", "exited with code 3"),
        (AXPY, "s.py:axpi", "Did you mean 'axpy'"),
        (AXPY + "    other = bench.suite(lambda: {})", "s.py", "s.py:axpy, s.py:other"),
        (AXPY + "    axpy.run()\n    other = bench.suite(lambda: {})", "s.py:other", "__main__"),
        (AXPY + "    axpy.kernel(plain)", "s.py", "s.py:8: 'plain' is given twice"),
        (AXPY + "    axpy.kernel(lambda x: x)", "s.py", "has no name"),
        (AXPY.replace("params=", "parms="), "s.py", "s.py:2: unknown key 'parms'. Did you mean 'params'"),
        (AXPY.replace("params=", "flops=lambda m: m, params="), "s.py", "'m' is not one"),
        (AXPY.replace("axpy(n)", "axpy(size)"), "s.py", "nothing uses the axis 'n'"),
    ],
)
def test_a_mistake_in_the_file(run, source, name, message):
    with pytest.raises(SuiteError, match=message):
        run(source, name=name)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("plain(a, x, y)", "plain(a, xx, y)"), "'xx', which is neither an input nor a param. Did you mean 'x'"),
        (("return {", "return 1, {"), "returns tuple"),
        (("return a * x + y", "return a * x + y * __import__('random').random()"), "other results each time"),
        (("return a * x + y", "pass"), "neither returns an array nor changes one"),
    ],
)
def test_a_mistake_that_only_running_shows(device, run, change, message):
    device.assert_fails(run(AXPY.replace(*change))[0], "invalid", message)


@pytest.mark.torch
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_modules_views_and_lists(device, run, dtype):
    results = run(f"""
    import torch
    F = torch.nn.functional
    @bench.suite(params={{"dtype": torch.{dtype}}})
    def s(dtype):
        whole = torch.randn(33, 129, device=DEVICE, dtype=dtype)
        layer = torch.nn.Sequential(torch.nn.Linear(64, 48), torch.nn.BatchNorm1d(48)).to(DEVICE, dtype)
        parts = [whole[:, 1:65], whole[:, 65:]]
        return {{"layer": layer.requires_grad_(False), "parts": parts, "w": whole[0, :48].clone()}}
    @s.reference
    def eager(layer, parts, w): return layer(parts[0] * parts[1]) * w
    def mine(layer, x, w):
        return F.batch_norm(F.linear(x, layer[0].weight, layer[0].bias), None, None, training=True) * w
    @s.kernel
    def functional(layer, parts, w):
        assert (parts[0].stride(), parts[1].data_ptr() - parts[0].data_ptr()) == ((129, 1), 64 * w.element_size())
        return mine(layer, parts[0] * parts[1], w)
    first = []
    @s.kernel
    def wrong_keeps_weights(layer, parts, w):
        first.append(first[0] if first else __import__("copy").deepcopy(layer))
        return mine(first[0], parts[0] * parts[1], w)
    @s.kernel
    def wrong_drops_a_column(layer, parts, w): return mine(layer, F.pad((parts[0] * parts[1])[:, :-1], (0, 1)), w)
    """)
    named = assert_as_named(device, results)
    assert (named["eager"].flops, named["eager"].unit) == (2 * 33 * 64 * 48, {"float32": "fp32"}.get(dtype, "bf16"))


@pytest.mark.torch
def test_plain_draws_are_rearranged_to_expose_faults(device, run):
    """On normal values, all of these are within bf16's rounding."""
    results = run("""
    import torch
    @bench.suite
    def s():
        x = torch.randn(4, 8192, device=DEVICE, dtype=torch.bfloat16)
        return {"x": x, "w": (torch.rand_like(x[0]) * 2).contiguous()}
    @s.reference
    def eager(x, w): return torch.nn.functional.rms_norm(x, w.shape, w)
    def normed(x, w, part): return (x * (part.float().square().mean(-1, True) + 1e-6).rsqrt() * w).to(x.dtype)
    @s.kernel
    def mine(x, w): return normed(x, w, x)
    @s.kernel
    def wrong_half(x, w): return normed(x, w, x[:, :4096])
    @s.kernel
    def wrong_tail(x, w): return normed(x, w, x[:, :-1])
    """)
    assert "more than a plain draw" in assert_as_named(device, results)["wrong_tail"].reason


@pytest.mark.torch
@pytest.mark.parametrize(
    ("made", "mine"),
    [
        ('{"x": x, "y": x.clone()}', "2 * x"),
        ('{"x": x, "y": -x}', "0 * x"),
        ('{"x": x.sort()[0], "y": torch.zeros_like(x)}', "x.cummax(0)[0]"),
        ('{"x": x.fill_(3), "y": torch.rand_like(x)}', "3 + y"),
    ],
)
def test_draws_that_are_tied_or_changed_stay_as_they_are(device, run, made, mine):
    results = run(f"""
    import torch
    @bench.suite
    def s():
        x = torch.randn(99, device=DEVICE)
        return {made}
    @s.reference
    def plain(x, y): return x + y
    @s.kernel
    def mine(x, y): return {mine}
    """)
    device.assert_right(*results)


@pytest.mark.torch
def test_a_backward_pass_alone(device, run):
    results = run("""
    import torch
    @bench.suite
    def s():
        x, w = (torch.randn(65, 65, device=DEVICE, requires_grad=True) for _ in range(2))
        return {"x": x, "w": w, "y": (x @ w / 8).tanh(), "dy": torch.randn_like(x)}
    @s.reference
    def autograd(x, y, dy):
        y.backward(dy, retain_graph=True)
        return x.grad
    @s.kernel
    @torch.no_grad()
    def by_hand(w, y, dy): return dy * (1 - y * y) @ w.T / 8
    @s.kernel
    @torch.no_grad()
    def wrong_not_transposed(w, y, dy): return dy * (1 - y * y) @ w / 8
    """)
    assert_as_named(device, results)


@pytest.mark.torch
def test_an_optimisers_step_starts_from_the_same_weights_each_time(device, run):
    results = run("""
    import torch
    @bench.suite(sweep={"cache": ["cold", "warm"]})
    def s():
        layer = torch.nn.Linear(64, 64, device=DEVICE).requires_grad_(False)
        return {"layer": layer, "steps": [torch.randn_like(each) for each in layer.parameters()]}
    @s.reference
    def loop(layer, steps):
        for each, step in zip(layer.parameters(), steps): each.add_(step, alpha=-0.1)
    @s.kernel
    def foreach(layer, steps): torch._foreach_add_(list(layer.parameters()), steps, alpha=-0.1)
    @s.kernel
    def wrong_forgets_the_bias(layer, steps): layer.weight.add_(steps[0], alpha=-0.1)
    """)
    assert_as_named(device, results)


@pytest.mark.torch
def test_a_kernel_may_be_nearer_the_truth_than_its_reference(device, run):
    results = run("""
    import torch
    @bench.suite
    def s():
        z = torch.randn(9, device=DEVICE, dtype=torch.cfloat)
        return {"x": torch.rand(50, 600, device=DEVICE, dtype=torch.float16), "z": z}
    @s.reference
    def one_at_a_time(x, z): return sum(x.unbind(1)), z * z
    @s.kernel
    def in_fp32(x, z): return x.sum(1), z.square()
    @s.kernel
    def wrong_drops_a_tenth(x, z): return x[:, 60:].sum(1), z * z
    @s.kernel
    def wrong_shape(x, z): return x.sum(1), torch.view_as_real(z * z).reshape(2, 9)
    @s.kernel
    def wrong_conjugate(x, z): return x.sum(1), (z * z).conj()
    """)
    assert_as_named(device, results)


@pytest.mark.torch
@pytest.mark.parametrize(
    ("body", "flops", "unit"),
    [
        ("F.scaled_dot_product_attention(x, x, x, is_causal=True)", 2 * 3 * 2 * 64 * 65 * 32, "bf16"),
        ("(x * 2).softmax(-1)", 6 * 2 * 3 * 64 * 32, "fp32"),
        ("x.mT.contiguous()", None, "bf16"),
        ("torch.fft.rfft(x.float()).abs()[..., :16].repeat(1, 1, 1, 2).bfloat16()", None, "bf16"),
    ],
)
def test_counted_flops(device, run, body, flops, unit):
    (result,) = run(f"""
    import torch, torch.nn.functional as F
    @bench.suite
    def s(): return {{"x": torch.randn(2, 3, 64, 32, device=DEVICE, dtype=torch.bfloat16)}}
    @s.reference
    def r(x): return {body}
    """)
    assert (result.flops, result.unit, result.bytes) == (flops, unit, 2 * 2 * 2 * 3 * 64 * 32)


@pytest.mark.torch
@pytest.mark.parametrize("device", ["emulator"], indirect=True)
def test_a_dry_run_says_when_the_inputs_need_a_gpu(run):
    source = AXPY.replace('np.empty(n, "f4")', '__import__("torch").empty(n, device="cuda")')
    assert {(r.status, r.verified, r.reason) for r in run(source)} == {
        ("untimed", False, "not emulated: 'axpy' makes its inputs on a GPU")
    }


def test_a_script_that_runs_its_suite_serves_the_command_line_and_resumes(command, write, tmp_path):
    script = "import bench, numpy as np\nimport helper" + textwrap.dedent(AXPY)
    script += (
        "@axpy.kernel\ndef mine(a, x, y): return helper.f(a, x, y)\nprint(axpy.run(device='auto').kernel.tolist())"
    )
    write("s.py", script)
    write("helper.py", "def f(a, x, y): return a * x + y")
    assert command("check", "s.py", "--out", "r.jsonl").returncode == 0
    table = bench.load(tmp_path / "r.jsonl")
    assert (table.verified.tolist(), set(table.counted)) == ([True] * 4, {"bytes, flops"})
    lines = len((tmp_path / "r.jsonl").read_text().splitlines())
    assert command("check", "s.py", "--resume", "r.jsonl", "--no-report").returncode == 0
    assert len((tmp_path / "r.jsonl").read_text().splitlines()) == lines
    write("helper.py", "def f(a, x, y): return a * x - y")
    done = command("check", "s.py", "--resume", "r.jsonl", "--no-report")
    assert (done.returncode, "bench check s.py --point" in done.stdout) == (1, True)


def test_a_kept_worker_sees_a_new_file_in_a_folder_that_the_suite_lists(device, write):
    source = """
    import importlib, pathlib
    for file in sorted(pathlib.Path(__file__).with_name("tries").glob("*.py")):
        axpy.kernel(file.stem)(importlib.import_module(f"tries.{file.stem}").f)
    """
    write("tries/one.py", "def f(a, x, y): return a * x + y")
    path = write("s.py", "import bench, numpy as np" + textwrap.dedent(AXPY + source))

    def kernels():
        return {point.kernel for point in space_on(device.supervisor, suite_file(path)).points()}

    assert kernels() == {"plain", "one"}
    write("tries/two.py", "def f(a, x, y): return a * x + y")
    assert kernels() == {"plain", "one", "two"}


@pytest.mark.torch
@pytest.mark.parametrize("judge", ["MATH", "FLASH_ATTENTION"])
def test_the_tolerance_of_attentions_backward_pass(device, run, judge):
    """Its first rows cancel, which only the tensors that the forward pass has saved can show."""
    results = run(f"""
    import torch
    from torch.nn.attention import SDPBackend, sdpa_kernel
    def attend(qkv, backend, **options):
        with sdpa_kernel(getattr(SDPBackend, backend)):
            return torch.nn.functional.scaled_dot_product_attention(*qkv, is_causal=True, **options)
    @bench.suite
    def s():
        qkv = [torch.randn(1, 7, 64, 128, device=DEVICE, dtype=torch.bfloat16, requires_grad=True) for _ in range(3)]
        ys = [attend(qkv, each) for each in ("{judge}", "FLASH_ATTENTION", "MATH")] + [attend(qkv, "MATH", scale=0.097)]
        return dict(zip("abcd", ys), qkv=qkv, dy=torch.randn_like(ys[0]))
    def grad(y, qkv, dy): return torch.autograd.grad(y, qkv, dy, retain_graph=True)
    s.reference("judge")(lambda a, qkv, dy: grad(a, qkv, dy))
    s.kernel("flash")(lambda b, qkv, dy: grad(b, qkv, dy))
    s.kernel("math")(lambda c, qkv, dy: grad(c, qkv, dy))
    s.kernel("wrong_scale")(lambda d, qkv, dy: grad(d, qkv, dy))
    """)
    assert_as_named(device, results)
