"""Suites in Python, from a file: what their functions get, how they are judged, and what is counted."""

import textwrap

import pytest

import bench
from bench.errors import SuiteError
from bench.suites.load import suite_file
from bench.workflows.run import space_on
from tests.workflows.python_suites import AXPY, assert_as_named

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
