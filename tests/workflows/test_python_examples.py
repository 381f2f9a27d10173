"""The suites in examples/python, and what is particular to Triton's kernels."""

import pytest

from bench.analysis.findings import findings
from bench.runner.options import Options
from bench.workflows.results import analyse
from bench.workflows.run import run_on

pytestmark = [pytest.mark.gpu, pytest.mark.torch]


@pytest.fixture
def run(gpu_supervisor, root, tmp_path):
    def run(name, *settings):
        (saved,) = run_on([gpu_supervisor], [root / "examples/python" / name], Options(settings, tmp_path / "r.jsonl"))
        return analyse(saved.path)

    return run


def assert_all_timed(table):
    assert (table.verified.all(), table.time_us.notna().all()) == (True, True), table.reason.dropna().tolist()


def test_triton_against_eager_and_compiled(run):
    table = run("rms_norm.py", "tokens=1024", "hidden=4000").table.set_index("kernel")
    assert_all_timed(table)
    assert (set(table.bytes), table.speedup["compiled"] > 2) == ({2 * (2 * 1024 + 1) * 4000}, True)
    fused = table.loc["fused"]
    assert (fused.block_threads.tolist(), set(fused.blocks)) == ([128, 256, 512], {1024})
    assert (fused.registers.min() > 8, fused.waves.min() > 0, fused.roof_pct.min() > 20) == (True, True, True)


@pytest.mark.parametrize("direction", ["forward", "backward"])
def test_attention(run, direction):
    table = run(f"attention.py:{direction}", "length=512").table
    assert_all_timed(table)
    assert (len(table), table.speedup.max() > 2, set(table.unit)) == (3, True, {"bf16"})


def test_fp8_matmul(run, gpu):
    if gpu.supervisor.conditions.gpu.compute_capability < (8, 9):
        pytest.skip("needs fp8 tensor cores")
    table = run("matmul.py", "m=1000", "n=2048", "k=4096").table
    too_large = table.status == "skipped"
    assert_all_timed(table[~too_large])
    assert (too_large.any(), table.reason[too_large].str.contains("shared memory").all()) == (True, True)
    timed = table[~too_large]
    assert (set(timed.unit), set(timed.flops), timed.roof_pct.between(5, 105).all()) == ({"fp8"}, {2**24 * 1000}, True)


def test_a_folder_of_candidates(run):
    table = run("judge.py").table
    statuses = {"eager": "ok", "crashes": "crashed", "fused": "ok", "remembers": "wrong_result"}
    assert dict(zip(table.kernel, table.status, strict=True)) == statuses, table.reason.tolist()


TRITON = """
import torch, triton, triton.language as tl

@triton.jit
def square(x, y, MODE: tl.constexpr, SIDE: tl.constexpr):
    tl.static_assert(MODE != 1, "not this one")
    at = tl.arange(0, SIDE)[:, None] * SIDE + tl.arange(0, SIDE + (MODE == 2))[None, :]
    a = tl.load(x + at + (2**40 if MODE == 3 else 0))
    tl.store(y + at, tl.dot(a, a, input_precision="tf32" if MODE == 4 else "ieee"))

def k(x, y, mode): square[(1,)](x, y, mode, 64, num_warps=1 if mode == 5 else 4)
"""


def test_each_configuration_gets_its_own_status(run, write):
    write("k.py", TRITON)
    suite = """
        arrays: {x: {shape: [64, 64], dtype: float}, y: {shape: [64, 64], dtype: float}}
        expect: {y: x @ x}
        kernels: {k: {call: "k.py:k"}}
        sweep: {mode: [0, 1, 2, 3, 4, 5]}
        """
    analysis = run(write("s.yaml", suite))
    table = analysis.table
    assert table.status.tolist() == ["ok", "skipped", "compile_error", "crashed", "wrong_result", "ok"], [*table.reason]
    assert ("not this one" in table.reason[1], "power of 2" in table.reason[2], "TF32" in table.reason[4]) == (
        True,
    ) * 3
    assert table.spill_bytes[5] > 0
    assert any("num_warps" in finding.remedy for found in findings(analysis).values() for finding in found)
