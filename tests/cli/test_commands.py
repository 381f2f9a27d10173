import csv
import io
import json
import shutil
import subprocess
import sys

import pytest

import bench
from bench.devices.choice import driver_installed

no_driver = pytest.mark.skipif(driver_installed(), reason="needs a machine with no NVIDIA driver")
HIDDEN = {"CUDA_VISIBLE_DEVICES": ""}


def exported(command, *runs):
    return list(csv.DictReader(io.StringIO(command("export", *runs).stdout)))


def test_run_without_a_gpu_does_not_pass(command, tmp_path):
    done = command("run", "gemm", env=HIDDEN)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert "bench check" in done.stderr
    assert not list(tmp_path.iterdir())


@no_driver
def test_device_auto_says_first_and_last_that_nothing_was_timed(command, tmp_path):
    done = command("run", "saxpy", "--device", "auto", "--set", "block=128")
    assert done.returncode == 0
    for stream in (done.stdout, done.stderr):
        lines = stream.lower().splitlines()
        assert all("nothing" in line and "timed" in line for line in (lines[0], lines[-1]))
    (run,), (page,) = tmp_path.glob("results/*.jsonl"), tmp_path.glob("reports/*/report.html")
    assert "not measured" in page.with_name("roofline.svg").read_text()
    table = bench.load(run)
    assert (set(table.status), table.checked_on.notna().all(), table.time_us.isna().all()) == ({"untimed"}, True, True)


@no_driver
def test_the_python_interface(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = bench.run("vector_add", settings=["size=100", "block=32,64", "kernel=per_element,cupy"], device="auto")
    assert list(table.kernel) == ["per_element", "cupy", "per_element"]
    assert table.equals(bench.load(table.attrs["path"]))
    with pytest.raises(bench.BenchError, match="No usable GPU"):
        bench.run("gemm")


def test_a_bad_suite_is_one_message_even_with_no_gpu(command, write):
    write("s.yaml", "use: gemm\nsweep:\n  size: 2.5\n")
    done = command("run", "s.yaml", env=HIDDEN)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert "whole number" in done.stderr


def test_failures_exit_1_and_so_does_a_run_in_which_nothing_ran(command, root, tmp_path):
    faults = root / "tests/cases/faults.yaml"
    codes = [
        command("check", faults, "--set", f"kernel={kernels}", "--no-report").returncode
        for kernels in ("good,block_too_big", "good,syntax_error", "block_too_big")
    ]
    assert codes == [0, 1, 1]
    for run in tmp_path.glob("results/*"):
        assert str(root) not in run.read_text()


def test_textbook_figures(command, write):
    assert all(figure in command("device", "--gpu", "RTX 4060 Ti").stdout for figure in ("22.1", "288"))
    write("k.cu", "__global__ void grey(const unsigned char* rgb, unsigned char* out) {}")
    write(
        "s.yaml",
        """
        arrays: {rgb: {shape: [3, 2048, 2048], dtype: uint8}, out: {shape: [2048, 2048], dtype: uint8}}
        flops: 5 * 2048^2
        unit: fp32
        kernels: {grey: {source: k.cu, args: [rgb, out], block: 256, grid: 2}}
        """,
    )
    for card in ("3090", "L40S"):
        command("check", "s.yaml", "--gpu", card, "--out", f"{card}.jsonl", "--no-report")
    rtx_3090, l40s = exported(command, "3090.jsonl", "L40S.jsonl")
    assert (round(float(rtx_3090["floor_us"])), rtx_3090["bound"]) == (18, "dram")
    assert round(float(l40s["sms_used_pct"]), 1) == 1.4


def test_emit_and_flops_survive_csv(command, tmp_path):
    options = ["--set", "size=2048", "--set", "kernel=tiled", "--set", "block=8", "--no-report"]
    assert command("check", "gemm", *options, "--emit", "ptx", "--emit", "sass", "--out", "r.jsonl").returncode == 0
    assert "fma.rn.f32" in (tmp_path / "r-code/tiled_8.ptx").read_text()
    assert "FFMA" in (tmp_path / "r-code/tiled_8.sass").read_text()
    assert exported(command, "r.jsonl")[0]["flops"] == "17179869184"


@pytest.mark.parametrize("name", ["<script>alert(1)</script>", "=1+1", "$x^$", "../up", "[red]_a|b"])
def test_names_stay_text(command, write, tmp_path, name):
    write("k.cu", '__global__ void k(float* x) { printf("from the kernel"); }')
    kernel = {"source": "k.cu", "entry": "k", "args": ["x"], "block": 1, "grid": 1}
    arrays = {"x": {"shape": 4, "dtype": "float"}}
    write("s.yaml", json.dumps({"name": name, "flops": 4, "arrays": arrays, "kernels": {name: kernel}}))
    done = command("check", "s.yaml")
    assert (done.returncode, f"{name} on H100" in done.stdout) == (0, True)
    assert ("from the kernel" in done.stderr, "from the kernel" in done.stdout) == (True, False)
    assert {path.name for path in tmp_path.iterdir()} == {"k.cu", "s.yaml", "results", "reports"}
    (run,), (page,) = tmp_path.glob("results/*.jsonl"), tmp_path.glob("reports/*/report.html")
    assert "<script>alert" not in page.read_text()
    assert exported(command, run)[0]["kernel"] == ("'=1+1" if name == "=1+1" else name)
    assert json.loads(command("export", run, "--format", "json").stdout)[0]["kernel"] == name
    header, _, row = command("export", run, "--format", "markdown").stdout.splitlines()
    assert (row.replace("\\|", "").count("|"), "<script>" in row) == (header.count("|"), False)


@no_driver
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_outside_the_checkout(root, tmp_path, source):
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    alone = ["--no-deps", "--no-build-isolation", "--no-index"]
    if source == "git" and not (root / ".git").exists():
        pytest.skip("needs a git checkout")
    if source == "wheel":
        subprocess.run([*pip, "wheel", *alone, "-w", tmp_path, root], check=True)
    package = next(tmp_path.glob("*.whl")) if source == "wheel" else f"git+file://{root}"
    subprocess.run([*pip, "install", *alone, "--target", tmp_path / "site", package], check=True)
    script = (
        "import sys; sys.path.insert(0, 'site'); import bench.cli.app as a; assert '/site/' in a.__file__; a.main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, "run", "gemm", "--device", "auto"], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, "70 checked there only at other sizes" in done.stdout) == (0, True), done.stderr


@pytest.mark.gpu
def test_the_main_job(command, tmp_path):
    done = command("run", "gemm", "--set", "size=256,1000", "--trace", env={"CUDA_LAUNCH_BLOCKING": "1"})
    assert done.returncode == 0, done.stderr
    (run,), (page,) = tmp_path.glob("results/*.jsonl"), tmp_path.glob("reports/*/report.html")
    table = bench.load(run)
    assert (set(table.status), set(table.method), table.verified.all()) == ({"ok"}, {"graph"}, True)
    assert table[["time_low_us", "roof_pct", "speedup", "sm_clock_mhz"]].notna().all(axis=None)
    assert table.trace_disturbance_pct.notna().tolist() == (table.kernel != "cublas").tolist()
    assert {"roofline", "throughput", "waves", "blocks", "timeline"} <= {path.stem for path in page.parent.iterdir()}


@pytest.mark.gpu
def test_device_measures_every_ceiling(command):
    done = command("device")
    assert done.returncode == 0, done.stderr
    assert all(name in done.stdout for name in ("L2 read", "host to device", "launch in a graph", "sustained"))


@pytest.mark.gpu
def test_another_process_on_the_gpu_is_reported(command, gpu):
    if gpu.supervisor.conditions.other_processes is None or not shutil.which("nvidia-smi"):
        pytest.skip("NVML does not list processes here")
    assert "using the GPU" in command("run", "ceiling_launch", "--no-report").stdout


FOREIGN = {
    "table": b"kernel,time_us\nnaive,1\n",
    "another tool's": b'{\n  "benchmarks": []\n}\n',
    "binary": bytes(range(256)) * 4,
    "nested": b"[" * 100_000 + b"\n",
}


@pytest.mark.parametrize("kind", FOREIGN)
def test_a_foreign_file_is_refused_by_every_command_that_reads_runs(command, root, tmp_path, kind):
    (tmp_path / "r.jsonl").write_bytes(FOREIGN[kind])
    base = root / "results/h100/gemm.jsonl"
    for line in (["export"], ["report"], ["compare", base], ["check", "gemm", "--resume"], ["history"]):
        done = command(*line, "." if line == ["history"] else "r.jsonl")
        assert (done.returncode, done.stderr.count("r.jsonl:1: not a"), "Traceback" in done.stderr) == (2, 1, False)
    assert (tmp_path / "r.jsonl").read_bytes() == FOREIGN[kind]


@no_driver
def test_a_suite_that_asks_about_the_card_is_refused_without_one_only_for_its_own_faults(command, write):
    write("faulty.yaml", "use: gemm\nsweep: {size: 2.5}\n")
    write("fine.yaml", "use: saxpy\nsweep: {size: sms / 5}\n")
    assert "must be a whole number" in command("run", "faulty.yaml").stderr
    assert "No usable GPU" in command("run", "fine.yaml").stderr
