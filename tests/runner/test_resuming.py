"""A resumed run ends as a fresh one would, whatever has been edited, and measures no more than that takes."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

import bench
from bench.runner.options import Options
from bench.store.reader import load_run
from bench.workflows.run import run_on

ONES = "arrays: {y: {shape: 4, dtype: float}}\nexpect: {y: 1}\n"
CALLED = ONES + 'kernels: {k: {call: "k.py:k"}}\n'
COPIED = """
arrays: {x: {shape: 4, dtype: float, fill: "%s"}, y: {shape: 4, dtype: float}}
expect: {y: 1}
kernels: {k: {call: "k.py:k"}}
"""
FILLED = "__global__ void k(int n, float* y, float v) { if (threadIdx.x < n) y[threadIdx.x] = v; }"
SWEPT = """
params: {v: %s, block: 32}
arrays: {y: {shape: n, dtype: float}}
expect: {y: 1}
kernels: {k: {source: k.cu, args: [n, y, v], block: block, grid: 1}}
sweep: {n: %s}
"""


class Resumed:
    """One run file, on a worker that stays between runs."""

    def __init__(self, harness, folder):
        self.harness, self.suite, self.path = harness, folder / "s.yaml", folder / "run.jsonl"

    def __call__(self, *settings):
        """Gives how many points were run."""
        before = self.path.read_bytes() if self.path.exists() else b""
        where = {"resume" if before else "out": self.path}
        run_on([self.harness.supervisor], [self.suite], Options(settings, **where))
        assert self.path.read_bytes().startswith(before)
        return self.path.read_bytes()[len(before) :].count(b'"type":"point"')

    @property
    def passing(self):
        return [result.status == self.harness.passing for result in load_run(self.path).results]


@pytest.fixture
def resume(emulator, tmp_path):
    return Resumed(emulator, tmp_path)


@pytest.mark.parametrize(
    "kernel",
    [
        "from lib import helper\ndef k(y): y[:] = helper.VALUE",
        "def k(y):\n    import lib.helper\n    y[:] = lib.helper.VALUE",
        "import importlib\ndef k(y): y[:] = importlib.import_module('lib.' + 'helper').VALUE",
        "import runpy\nV = runpy.run_path(__file__[:-4] + 'lib/helper.py')\ndef k(y): y[:] = V['VALUE']",
    ],
    ids=["from", "late", "computed", "run"],
)
def test_an_edited_module_however_it_is_reached(device, tmp_path, write, kernel):
    resume = Resumed(device, tmp_path)
    write("s.yaml", CALLED)
    write("k.py", kernel)
    helper = write("lib/helper.py", "VALUE = 1")
    assert (resume(), resume(), resume.passing) == (1, 0, [True])
    # Python's own bytecode cache takes a file of the same size and second for unchanged.
    second = helper.stat().st_mtime
    os.utime(write("lib/helper.py", "VALUE = 2"), (second, second))
    assert (resume(), resume.passing) == (1, [False])
    assert str(tmp_path) not in resume.path.read_text()


@pytest.mark.parametrize("installed", [False, True])
def test_a_library_that_two_files_share(command, write, tmp_path, installed):
    def release(value):
        write("site/mylib/__init__.py", "from mylib.ops import VALUE")
        write("site/mylib/ops.py", f"VALUE = {value}")
        if installed:
            write("site/my_distribution-1.dist-info/RECORD", f"mylib/ops.py,sha256={value},9\n")

    for name in "ab":
        write(f"suite/{name}.py", "import mylib\ndef k(y): y[:] = mylib.VALUE")
    write("suite/s.yaml", ONES + 'kernels: {a: {call: "a.py:k"}, b: {call: "b.py:k"}}')
    env = {"PYTHONPATH": os.pathsep.join([*sys.path, str(tmp_path / "site")])}
    codes = []
    for value, where in ((1, "--out"), (1, "--resume"), (22, "--resume")):
        release(value)
        codes.append(command("check", "suite/s.yaml", where, "r.jsonl", "--no-report", env=env).returncode)
    assert (codes, (tmp_path / "r.jsonl").read_text().count('"type":"point"')) == ([0, 0, 1], 4)
    assert list(bench.load(tmp_path / "r.jsonl").status) == ["wrong_result"] * 2


@pytest.mark.parametrize("fill", ["x.npy", "fill.py:x"])
def test_an_edited_data_file(resume, write, tmp_path, fill):
    write("s.yaml", COPIED % fill)
    write("k.py", "def k(x, y): y[:] = x")
    write("fill.py", "import numpy, pathlib\ndef x(): return numpy.load(pathlib.Path(__file__).with_name('x.npy'))")
    np.save(tmp_path / "x.npy", np.ones(4))
    assert (resume(), resume(), resume.passing) == (1, 0, [True])
    (before,) = load_run(resume.path).results
    np.save(tmp_path / "x.npy", np.zeros(4))
    assert (resume(), resume.passing) == (1, [False])
    assert not before.same_problem(*load_run(resume.path).results)


def test_only_the_kernel_whose_files_changed_is_run_again(resume, write):
    write("s.yaml", ONES + 'kernels: {a: {call: "a.py:k"}, b: {call: "b.py:k"}}')
    for name in "ab":
        write(f"{name}_ops.py", "ONE = 1")
        write(f"{name}.py", f"import {name}_ops\ndef k(y):\n    open(__file__ + '.log', 'a').write('.')\n    y[:] = 1")
    assert resume() == 2
    write("a_ops.py", "ONE = 1.0")
    assert (resume(), resume()) == (1, 0)


def test_an_edited_check(resume, write):
    write("k.cu", FILLED)
    write("s.yaml", SWEPT % (1, "[1e8]") + "check: {n: 32}")
    assert (resume(), resume(), resume.passing) == (1, 0, [True])
    write("s.yaml", SWEPT % (1, "[1e8]") + "check: {n: [32, 33]}")
    assert (resume(), resume.passing) == (1, [False])


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ((2, "[4, 5]", ()), (1, "[4, 5]", ())),
        ((1, "[4, 5, 50]", ()), (1, "[4, 5]", ())),
        ((1, "[4, 5.5]", ()), (1, "[4, 5]", ())),
        ((1, "[4, 5]", ["block=2"]), (1, "[4, 5]", ["block=8"])),
    ],
    ids=["param", "axis", "invalid", "setting"],
)
def test_a_corrected_value_leaves_no_failure_behind(resume, write, wrong, right):
    write("k.cu", FILLED)
    verdicts = []
    for value, sizes, settings in (wrong, right):
        write("s.yaml", SWEPT % (value, sizes))
        resume(*settings)
        verdicts.append(resume.passing)
    assert (all(verdicts[0]), verdicts[1]) == (False, [True, True])


def test_other_settings_add_to_a_run_and_nothing_in_it_goes_stale(resume, write):
    write("k.cu", FILLED)
    write("s.yaml", SWEPT % (1, "[4, 5]"))
    assert (resume("n=6,50"), resume("n=7"), resume.passing) == (2, 2, [True, False, True])
    write("k.cu", FILLED.replace("= v", "= 2"))
    assert (resume("n=7"), resume.passing) == (3, [False] * 3)


def test_a_pass_that_was_edited_out_of_the_sweep_stays_while_it_is_true(resume, write):
    write("k.cu", FILLED)
    write("s.yaml", SWEPT % (1, "[4, 5]"))
    resume()
    write("s.yaml", SWEPT % (1, "[6]"))
    assert (resume(), list(bench.load(resume.path).n)) == (1, [4, 5, 6])
    write("k.cu", FILLED + "// edited")
    assert (resume(), list(bench.load(resume.path).n)) == (1, [6])


def test_what_the_machine_lacked_is_tried_again(command, write, tmp_path):
    write("k.cu", FILLED)
    write("s.yaml", SWEPT % (1, "[4]"))
    command("check", "s.yaml", "--out", "r.jsonl", "--no-report", env={"CXX": "absent"})
    assert "no host C++ compiler" in bench.load(tmp_path / "r.jsonl").reason[0]
    command("check", "s.yaml", "--resume", "r.jsonl", "--no-report")
    assert bench.load(tmp_path / "r.jsonl").verified.all()


def test_a_failure_is_tried_again_and_so_is_a_point_from_another_compiler(resume, write):
    write("k.cu", FILLED)
    write("s.yaml", SWEPT % (1, "[4, 50]"))
    assert (resume(), resume()) == (2, 1)
    records = [json.loads(line) for line in resume.path.read_text().splitlines()]
    records[1]["versions"]["nvrtc"] = "12.0"
    resume.path.write_text("".join(json.dumps(record) + "\n" for record in records))
    assert resume() == 2


@pytest.mark.torch
@pytest.mark.gpu
def test_the_caches_of_triton_and_cupy_are_not_a_points_files(gpu, root, tmp_path):
    resume = Resumed(gpu, tmp_path)
    resume.suite = root / "examples/square/square.yaml"
    assert (resume("kernel=triton,cupy") > 0, resume(), all(resume.passing)) == (True, 0, True)
    names = {name for result in load_run(resume.path).results for name in result.code_files or ()}
    assert ("package:triton" in names, [name for name in names if not name.startswith("package:")]) == (True, [])


@pytest.mark.torch
def test_pytorch_counts_as_one_package(command, write, tmp_path):
    write("k.py", "import torch\ndef k(y): y.fill_(1)")
    command("check", write("s.yaml", CALLED), "--out", "r.jsonl", "--no-report")
    assert list(load_run(tmp_path / "r.jsonl").results[0].code_files) == ["package:torch"]


@pytest.mark.parametrize(
    "load",
    [
        "import ctypes\nctypes.CDLL(%s)",
        pytest.param("import torch\ntorch.ops.load_library(%s)", marks=pytest.mark.torch),
    ],
)
def test_a_rebuilt_native_library(resume, write, tmp_path, load):
    def build(value):
        subprocess.run(["g++", "-shared", write("v.cpp", f"int v = {value};"), "-o", tmp_path / "v.so"], check=True)

    write("s.yaml", CALLED)
    write("k.py", load % repr(str(tmp_path / "v.so")) + "\ndef k(y): y[:] = 1")
    build(1)
    assert (resume(), resume()) == (1, 0)
    build(2)
    assert resume() == 1
