"""Searches and energy with true times."""

import json
import signal
import time

import pytest

import bench
from bench.store.reader import load_run

pytestmark = pytest.mark.gpu

SPIN = """
extern "C" __global__ void spin(const float* x, float* y) {
    static_assert(B != 5, "no such variant");
    if (A == 7 && B < 3) __trap();
    long long cycles = 40000 + 30000 * (abs(A - 6) + abs(B - 2)), start = clock64();
    if (A != 9) while (clock64() - start < cycles) {}
    y[threadIdx.x] = A == 9 ? 0 : 2 * x[threadIdx.x];
}
"""
SUITE = """
arrays: {x: {shape: 32, dtype: float}, y: {shape: 32, dtype: float}}
expect: {y: 2 * x}
kernels: {spin: {source: spin.cu, defines: {A: a, B: b}, args: [x, y], block: 32, grid: 1}}
sweep: {a: {from: 5, to: 9}, b: {from: 2, to: 5}}
"""
TRITON = """
import bench, torch, triton, triton.language as tl

@triton.jit
def twice(x, y, n, FACTOR: tl.constexpr, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + at, FACTOR * tl.load(x + at, at < n), at < n)

def launch(kernel, x, **options):
    y = torch.empty_like(x)
    kernel[lambda given: (triton.cdiv(len(x), given["BLOCK"]),)](x, y, len(x), FACTOR=2, **options)
    return y

@bench.suite(sweep={"n": [1000, 2**22]})
def suite(n):
    return {"x": torch.randn(n, device="cuda")}

@suite.reference
def eager(x):
    return 2 * x

@suite.kernel(sweep={"size": [32, 1024], "warps": [1, 4]})
def ours(x, size, warps):
    return launch(twice, x, BLOCK=size, num_warps=warps)
"""


def test_the_fastest_right_variant_wins_among_wrong_and_crashing_ones(command, write, tmp_path):
    write("spin.cu", SPIN)
    done = command("tune", write("s.yaml", SUITE), "--out", "run.jsonl")
    assert (done.returncode, "best so far" in done.stderr) == (0, True), done.stderr
    (row,) = json.loads(command("export", "run.jsonl", "--best", "--format=json").stdout)
    assert (row["a"], row["b"], row["verified"]) == (6, 2, True)
    statuses = {"ok", "brief", "wrong_result", "crashed", "compile_error"}
    assert set(bench.load(tmp_path / "run.jsonl").status) == statuses


def test_ctrl_c_keeps_everything_and_resume_goes_on(command, write, tmp_path):
    write("spin.cu", SPIN)
    suite, path = write("s.yaml", SUITE.replace("from: 5, to: 9", "from: 10, to: 99")), tmp_path / "run.jsonl"
    process, deadline = command("tune", suite, "--out", path, wait=False), time.monotonic() + 120
    while time.monotonic() < deadline and not (path.exists() and path.read_text().count('"point"') > 5):
        time.sleep(0.02)
    process.send_signal(signal.SIGINT)
    assert ("--resume" in process.communicate(timeout=60)[1], process.returncode) == (True, 130)
    before = len(load_run(path).results)
    assert len(bench.tune(suite, 9, resume=path)) == before + 9


@pytest.mark.torch
def test_tritons_autotuner_takes_the_winners_as_they_are(command, write, tmp_path):
    triton = pytest.importorskip("triton")
    import runpy

    names = runpy.run_path(str(write("s.py", TRITON)))
    table = bench.tune(tmp_path / "s.py", out=tmp_path / "run.jsonl")
    assert table.query("best and kernel == 'ours' and n > 1000")["size"].tolist() == [1024]
    exec(command("export", "run.jsonl", "--format=triton").stdout, names)
    assert {name for config in names["configs"] for name in config.kwargs} == {"BLOCK"}
    x = names["suite"](5000)["x"]
    assert names["launch"](triton.autotune(names["configs"], key=["n"])(names["twice"]), x).equal(2 * x)


def test_energy_of_short_long_cold_and_warm_points(tmp_path):
    settings = ["kernel=vectorised", "size=2^20,2^26", "block=256", "cache=cold,warm"]
    table = bench.run("saxpy", settings=settings, out=tmp_path / "run.jsonl", energy=True)
    assert (len(table), table.watts.between(10, 1500).all()) == (4, True)
    assert (table.joules / table.watts / table.time_us * 1e6).between(0.5, 4).all()
