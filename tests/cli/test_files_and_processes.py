"""Awkward files, folders, streams and signals give a result or one message, and lose nothing."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import bench

KERNEL = "__global__ void k(int n, float* y) { if (threadIdx.x < n) y[threadIdx.x] = 1; }"
SUITE = """\
arrays: {y: {shape: n, dtype: float}}
expect: {y: 1}
kernels: {k: {source: k.cu, args: [n, y], block: 32, grid: 1}}
sweep: {n: [7]}
"""


@pytest.fixture
def check(command, write):
    def check(suite, **options):
        write("k.cu", KERNEL)
        return command("check", write("s.yaml", suite), "--no-report", "--out", "run.jsonl", **options)

    return check


@pytest.fixture
def line(root):
    return {"args": [sys.executable, "-m", "bench"], "env": os.environ | {"PYTHONPATH": str(root)}}


def test_values_that_differ_only_in_their_folders_are_two_points(check, write, tmp_path):
    files = [str(write(f"{folder}/x.txt", text)) for folder, text in (("d1", "2"), ("d2", "1"))]
    write("k.py", "def k(path, y): y[:] = float(open(path).read())")
    done = check(
        f"""
        arrays: {{y: {{shape: 1, dtype: float}}}}
        expect: {{y: 1}}
        kernels: {{k: {{call: "k.py:k"}}}}
        sweep: {{path: {json.dumps([repr(file) for file in files])}}}
        """
    )
    table = bench.load(tmp_path / "run.jsonl")
    assert (done.returncode, list(table.path), list(table.status)) == (1, files, ["wrong_result", "untimed"])


def test_what_was_typed_is_stored_as_typed(check, tmp_path):
    check(f"name: in {tmp_path}/x\nflops: n / 0.5\n{SUITE}", env={"HOME": "/"})
    header = json.loads((tmp_path / "run.jsonl").read_text().splitlines()[0])
    assert (header["suite"]["name"], header["suite"]["definition"]["flops"]) == (f"in {tmp_path}/x", "n / 0.5")


def test_a_reason_holds_none_of_this_machines_folders(check, write, tmp_path):
    write("broken.cu", "__global__ void k(int n, float* y) { static_assert(false, __FILE__); }")
    assert check(SUITE.replace("k.cu", "broken.cu")).returncode == 1
    text = (tmp_path / "run.jsonl").read_text()
    assert ("static assertion" in text, str(tmp_path) in text) == (True, False)


@pytest.mark.parametrize("option", ["--junit", "--summary"])
def test_no_output_goes_into_a_run(command, root, tmp_path, option):
    run = Path(shutil.copy(root / "results/h100/gemm.jsonl", tmp_path))
    before = run.read_bytes()
    done = command("compare", run, run, option, run, "--no-report")
    assert (done.returncode, "is a run" in done.stderr, run.read_bytes()) == (2, True, before)


@pytest.mark.parametrize("unbuffered", ["1", ""])
def test_an_export_that_does_not_fit_fails(line, root, tmp_path, unbuffered):
    with (tmp_path / "out.csv").open("w") as out:
        done = subprocess.run(
            [*line["args"], "export", root / "results/h100/saxpy.jsonl"],
            env=line["env"] | {"PYTHONUNBUFFERED": unbuffered},
            stdout=out,
            stderr=subprocess.PIPE,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192)),
        )
    assert (done.returncode, done.stderr.count(b"\n")) == (2, 1), done.stderr


def test_a_worker_that_holds_the_interpreter_ends_with_its_command(check, write, tmp_path):
    write(
        "k.py",
        """
        import ctypes, os, pathlib
        def k(y):
            pathlib.Path("draft").write_text(str(os.getpid()))
            os.rename("draft", "pid")
            ctypes.PyDLL(None).sleep(40)
        """,
    )
    process = check(SUITE.replace("{source: k.cu, args: [n, y], block: 32, grid: 1}", "{call: 'k.py:k'}"), wait=False)
    while not (tmp_path / "pid").exists():
        assert process.poll() is None
        time.sleep(0.02)
    process.send_signal(signal.SIGTERM)
    # The worker holds the command's standard error open for as long as it lives.
    process.communicate(timeout=20)
    assert process.returncode == -signal.SIGTERM


CHAIN = ", ".join(f"p{index}: p{index + 1}" for index in range(3000))


@pytest.mark.parametrize(
    ("suite", "phrase"),
    [
        (f"flops: inf\n{SUITE}", "s.yaml:1: 'inf' is inf"),
        (f"bytes: 1e308 * 1.5\n{SUITE}", "s.yaml:1:"),
        (SUITE.replace("[7]", f"[{'9' * 900}]"), "2^256"),
        (f"params: {{{CHAIN}, p3000: 7}}\n{SUITE.replace('[7]', '[p0]')}", "depend on each other"),
        (f"check: {{n: {{from: 1, to: 900000}}, m: {{from: 1, to: 9}}}}\nparams: {{m: 1}}\n{SUITE}", "`check` has"),
    ],
    ids=["infinite", "huge", "long", "chained", "check"],
)
def test_a_suite_beyond_the_limits_gets_one_message(check, suite, phrase):
    done = check(suite)
    assert (done.returncode, "Traceback" in done.stderr, phrase in done.stderr) == (2, False, True), done.stderr[-500:]


def test_standard_output_may_be_ascii_or_closed(check, command, tmp_path):
    done = check(SUITE, env={"PYTHONIOENCODING": "ascii"})
    assert (done.returncode, "1 verified" in done.stdout) == (0, True), done.stderr
    for arguments, code in ((["check", "s.yaml", "--no-report"], 0), (["export", "run.jsonl"], 2)):
        done = command(*arguments, preexec_fn=lambda: os.close(1))
        assert (done.returncode, "Traceback" in done.stderr) == (code, False), done.stderr


def test_a_folder_whose_name_is_not_utf_8(command, write):
    folder = os.fsdecode(b"caf\xe9")
    write(f"{folder}/k.cu", KERNEL)
    done = command("check", write(f"{folder}/s.yaml", SUITE), "--out", f"{folder}/run.jsonl", errors="replace")
    assert (done.returncode, "1 verified" in done.stdout) == (0, True), done.stdout + done.stderr


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32"])
def test_a_source_in_a_wide_encoding_is_named_as_that(emulator, tmp_path, encoding):
    (tmp_path / "k.cu").write_text(KERNEL, encoding)
    emulator.assert_fails(*emulator.results(SUITE), "compile_error", "k.cu", "UTF-16", "UTF-8")


def test_tabs_may_stand_before_a_comment_or_after_a_colon(emulator):
    typed = SUITE.replace("expect: {y: 1}", "expect:\t{y:\t1}\t# all ones\nflops: n\t# one each\t\nname:\tmine\t")
    (result,) = emulator.results(typed, cu=KERNEL)
    assert (result.verified, result.flops) == (True, 7)


def test_an_axis_that_sizes_only_the_output_sizes_the_problem(check, write, tmp_path):
    write("k.py", "def k(x, y): y[:] = x")
    check(
        """
        arrays: {x: {shape: 64, dtype: float}, y: {shape: [m, 64], dtype: float}}
        expect: {y: 1}
        kernels: {k: {call: "k.py:k"}}
        sweep: {m: [1, 2]}
        """
    )
    assert json.loads((tmp_path / "run.jsonl").read_text().splitlines()[0])["suite"]["size_axes"] == ["m"]


@pytest.mark.parametrize("name", ["image", "kernel.ptx", "log", "kernel.so"])
def test_a_cut_file_in_the_cache_is_built_again(check, tmp_path, name):
    own = {"BENCH_CACHE": str(tmp_path / "cache")}
    assert check(SUITE, env=own).returncode == 0
    (file,) = tmp_path.glob(f"cache/*/*/{name}")
    size = file.stat().st_size
    os.truncate(file, size // 3)
    (tmp_path / "run.jsonl").unlink()
    done = check(SUITE, env=own)
    assert (done.returncode, "1 verified" in done.stdout, file.stat().st_size > size // 2) == (0, True, True)
