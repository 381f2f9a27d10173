"""Triton's real compiler, for a named card. Compiling needs no GPU."""

import subprocess
import sys

import pytest

SCRIPT = """
import os, pathlib, pytest, torch, triton, triton.language as tl
from triton.backends.compiler import GPUTarget
from bench.engine.python.triton_builds import TritonBuilds
from bench.engine.python.triton_kernels import _configuration, triton_error

class Hopper:
    get_current_target = lambda _: GPUTarget("cuda", 90, 32)
    get_current_device = get_current_stream = lambda *_: 0

triton.runtime.driver.set_active(Hopper())

@triton.jit
def inner(x, N: tl.constexpr):
    tl.static_assert(N != 8, "not eight")
    tl.store(x + tl.arange(0, N), 1)

@triton.jit
def fill(x, N: tl.constexpr):
    inner(x, N)

finished = []
def call(n):
    fill.warmup(torch.float32, n, grid=(1,))
    finished.append(n)

cubins = lambda: len(list(pathlib.Path(os.environ["TRITON_CACHE_DIR"]).rglob("*.cubin")))
builds, sizes = TritonBuilds(), [16, 8, 3, 32, 64]
builds.start(sizes, call)
assert finished == []
for n in sizes: builds.wait(n)
assert cubins() == 3
call(16)
builds.start([16, 128, 256], call)
builds.wait(128)
assert (finished, cubins()) == ([16, 16], 3)
for n, status, phrase in ((8, "skipped", "not eight"), (3, "compile_error", "power of 2")):
    with pytest.raises(Exception) as raised: call(n)
    error = triton_error(raised.value)
    assert (error.status, phrase in error.reason, "tl." in error.reason) == (status, True, True), error
assert triton_error(ValueError()) is None
found = _configuration(fill.warmup(torch.float32, 16, grid=(1,), num_warps=2))
assert found == {"N": 16, "num_warps": 2, "num_stages": 3, "num_ctas": 1}, found
"""


@pytest.mark.torch
def test_forks_compile_into_tritons_cache_and_refusals_get_their_status(write, tmp_path, monkeypatch):
    pytest.importorskip("triton", "3.5")
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "cache"))
    done = subprocess.run([sys.executable, write("script.py", SCRIPT)], capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr
