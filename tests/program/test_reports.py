"""Reports of Nsight's: NVIDIA's own samples for ncu, and for nsys a real capture with scripted launches put into it."""

import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

import bench
from bench.analysis import program
from bench.analysis.findings import findings_at
from bench.analysis.table import Analysis
from bench.errors import BenchError
from bench.hardware import counters
from bench.nsight import ncu, ncu_program, nsys, nsys_program, tools
from bench.program.counted import joined, with_counts
from bench.program.launches import Kind, Launched, Shape, program_of, short_name
from bench.store.reader import load_run
from bench.workflows import programs, results

RANGES = """
import nvtx, time
with nvtx.annotate("step"):
    time.sleep(0.01)
    with nvtx.annotate("attention"):
        time.sleep(0.01)
    time.sleep(0.01)
"""
CUPY_PROGRAM = """
import cupy, nvtx
x, a = cupy.ones(2**26, "f"), cupy.ones((2048, 2048), "f")
x + x  # Its first launch is outside the range.
with nvtx.annotate("one step"):
    for _ in range(3):
        with nvtx.annotate("another kernel with that grid"):
            x * x
        with nvtx.annotate("add"):
            x + x
        with nvtx.annotate("product"):
            a @ a
    cupy.cuda.Device().synchronize()
"""


def tool(name):
    try:
        return tools.find(name)
    except BenchError:
        pytest.skip(f"needs {name}")


def sample(name):
    homes = Path(tool("ncu")).resolve().parents
    found = [path for home in list(homes)[:2] for path in home.glob(f"**/extras/samples/*/{name}.ncu-rep")]
    return found[0] if found else pytest.skip("needs the samples of Nsight Compute")


def test_a_report_of_ncus_own_sections():
    """Its kernel adds a constant to each of 3 x 2^20 doubles, on an RTX A4500."""
    analysis = results.analyse(sample("addConstDouble3"))
    (row,) = analysis.table.itertuples()
    assert (row.kernel, row.gpu, row.calls, row.unit, row.bound) == (
        "addConstDouble3",
        "NVIDIA RTX A4500",
        1,
        "fp64",
        "dram",
    )
    assert (row.flops, row.bytes) == (pytest.approx(3 * 2**20, rel=0.01), pytest.approx(48 * 2**20, rel=0.06))
    assert row.recoverable_us == pytest.approx(row.total_us - row.bytes / 640e3, rel=0.01)
    assert row.waves == pytest.approx(row.ncu_waves, abs=0.01)


def test_ranges_as_ncu_lists_them(root):
    _, recorded, *_ = ncu.rows((root / "tests/nsight/ncu-rows.csv").read_text())
    assert ncu_program.range_path(recorded).split("/")[::2] == ["transpose", "measure"]
    plain = '7  "<default domain>:Solver::step:none:none:none:none:none:none" '
    assert ncu_program.range_path({"thread Domain:Push/Pop_Range": plain}) == "Solver::step"


def test_counters_give_a_programs_kernel_its_findings():
    found = {each.kind: each.remedy for each in findings_at(results.analyse(sample("transposeCoalesced")), 0)}
    assert ("bank conflicts" in found, "--clock-control none" in found["throttled"]) == (True, True)


def test_reports_are_drawn_and_compared_with_no_gpu(command, tmp_path):
    double, single = sample("sobelDouble"), sample("sobelFloat")
    done = command("report", double)
    assert "to gain" in (tmp_path / done.stdout.strip()).read_text()
    done = command("compare", double, single)
    assert (done.returncode, "The largest changes: Sobel −596 µs." in done.stderr) == (0, True)


@pytest.mark.parametrize("suffix", [".ncu-rep", ".nsys-rep"])
def test_a_damaged_report_is_refused(command, write, suffix):
    tool(suffix[1:-4])
    done = command("report", write(f"cut{suffix}", "not a report"))
    assert (done.returncode, f"cut{suffix}" in done.stderr, "Traceback" in done.stderr) == (2, True, False)


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    """Two launches of `scale` in `step`, one of `gemm` in `attention`, a copy in no range; and 70 µs of gaps."""
    tool("nsys")
    report = tmp_path_factory.mktemp("nsys") / "r.nsys-rep"
    subprocess.run([*nsys.command(report), sys.executable, "-c", RANGES], check=True, capture_output=True)
    with closing(nsys.export(report)) as database:

        def insert(table, **values):
            needed = {
                name: 0 for _, name, _, required, *_ in database.execute(f"PRAGMA table_info({table})") if required
            }
            row = needed | values
            database.execute(
                f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", [*row.values()]
            )

        step, attention = nsys.ranges(database, nsys_program.PUSHED)
        for number, name in enumerate(("void ns::scale<float>(float*)", "gemm(float*)"), 9001):
            insert("StringIds", id=number, value=name)
        sizes = {"gridX": 2112, "blockX": 256, "registersPerThread": 32} | dict.fromkeys(
            ("gridY", "gridZ", "blockY", "blockZ"), 1
        )
        made = [
            (step.start + 1, 9001, 0, 10),
            (attention.start + 1, 9002, 20, 120),
            (attention.end + 1, 9001, 110, 130),
        ]
        for number, (called, name, start_us, end_us) in enumerate(made):
            insert("CUPTI_ACTIVITY_KIND_RUNTIME", start=called, globalTid=step.thread, correlationId=number)
            when = {"start": 1000 * start_us, "end": 1000 * end_us, "correlationId": number, "globalPid": step.thread}
            insert("CUPTI_ACTIVITY_KIND_KERNEL", demangledName=name, mangledName=name, **when, **sizes)
        insert("CUPTI_ACTIVITY_KIND_MEMCPY", start=190_000, end=200_000, bytes=4096, copyKind=2)
        database.execute("DELETE FROM TARGET_INFO_GPU")
        card = {
            "smCount": 132,
            "clockRate": 1980 * 10**6,
            "memoryBandwidth": 3_352_320_000_000,
            "l2CacheSize": 50 * 2**20,
        }
        card |= {"maxWarpsPerSm": 64, "maxBlocksPerSm": 32, "maxShmemPerSm": 233472, "maxShmemPerBlockOptin": 232448}
        insert("TARGET_INFO_GPU", name="NVIDIA H100 80GB HBM3", computeMajor=9, computeMinor=0, isDiscrete=1, **card)
        yield database


def analysed(gpu, launches):
    return Analysis(programs.run_of("p", program_of("nsys", launches), gpu, launches))


def test_launches_are_grouped_by_their_ranges_and_gaps_are_idle(capture):
    gpu, named = nsys_program.launches_in(capture, None, "p")
    analysis = analysed(gpu, [launch for _, launch in named])
    table = analysis.table.fillna({"range": ""})
    assert table[["kernel", "range", "calls", "total_us"]].to_numpy().tolist() == [
        ["gemm", "step/attention", 1, 100],
        ["scale", "step", 2, 30],
        ["memcpy DtoH", "", 1, 10],
    ]
    assert (round(gpu.peak_gb_per_s), list(table.waves[:2]), table.flops.isna().all()) == (3352, [2, 2], True)
    assert program.answer(analysis).sentence.startswith(
        "The GPU is idle for 35% of the time, 70.0 µs. It is launch-bound"
    )


def test_a_processs_first_device_may_be_another_card(capture):
    with closing(sqlite3.connect(":memory:")) as database:
        capture.commit()
        capture.backup(database)
        (pid,) = database.execute("SELECT globalPid >> 24 & 0xFFFFFF FROM CUPTI_ACTIVITY_KIND_KERNEL").fetchone()
        database.executescript(f"""
            CREATE TEMP TABLE second AS SELECT * FROM TARGET_INFO_GPU;
            UPDATE second SET id = 3, name = 'NVIDIA H200';
            INSERT INTO TARGET_INFO_GPU SELECT * FROM second;
            INSERT INTO TARGET_INFO_CUDA_DEVICE (pid, cudaId, gpuId) VALUES ({pid}, 0, 3);
            """)
        gpu, named = nsys_program.launches_in(database, None, "p")
    # The copy is another process's, on the first card.
    assert ("H200" in gpu.name, len(named)) == (True, 3)


def test_constants_that_pass_through_the_tensor_pipe_are_no_work():
    """The counters are those of CUPY_PROGRAM on an H200, where CuPy's kernels load one constant a thread with HFMA2."""
    run = load_run(Path(__file__).with_name("cupy-h200.jsonl"))
    (metrics,) = (each.kernels[0].metrics for each in run.profiles.values() if "cupy_add" in each.kernels[0].name)
    add = Kind("add", shape=Shape((2**19, 1, 1), (128, 1, 1), 16, 0, 0))
    counted = with_counts(add, metrics)
    assert (counted.flops, counted.unit, counted.bytes) == (2**26, "fp32", pytest.approx(2**29, rel=0.05))
    assert with_counts(add, metrics | {counters.TENSOR_ACTIVE_PCT: 60}).flops is None


def test_one_range_alone(capture):
    assert [launch.kind.name for _, launch in nsys_program.launches_in(capture, "attention", "p")[1]] == [
        "gemm(float*)"
    ]
    with pytest.raises(BenchError, match="Did you mean 'attention'"):
        nsys_program.launches_in(capture, "atention", "p")


def test_counts_join_the_launches_that_took_about_as_long(capture, tmp_path):
    gpu, named = nsys_program.launches_in(capture, "step", "p")
    (fp16, *_), dram, ffma = counters.UNIT_COUNTERS["fp16"], counters.TRAFFIC["dram"], counters.UNIT_COUNTERS["fp32"][2]
    scale, gemm = named[0][1].kind, named[1][1].kind
    counted = [
        Launched(replace(scale, counters={dram: 3_352_320, ffma: 0}), None, 4),
        Launched(replace(gemm, counters={dram: 10**6, fp16: 49.47e9, ffma: 5}), None, 101),
    ]
    table = bench.load(programs.save(analysed(gpu, list(joined(named, counted))).run, tmp_path / "p.jsonl"))
    assert list(table.kernel) == ["gemm", "scale", "scale"]
    assert list(table.recoverable_us[:2]) == pytest.approx([50, 9])
    assert (table.unit[0], table.flops[1], table.total_us[2], table.bytes.isna()[2]) == ("fp16", 0, 20, True)


def test_data_that_was_in_l2_makes_no_impossible_rate(recorded):
    suite = recorded("saxpy")
    ceilings = list(suite.ceilings.values())
    launches = [
        Launched(Kind(name, bytes=mib * 2**20), None, us) for name, mib, us in (("in", 20, 4), ("part", 80, 20))
    ]
    conditions = programs.Conditions(device="cuda", gpu=suite.gpu)
    run = programs.run_of("p", program_of("nsys", launches), suite.gpu, launches, lambda *_: (conditions, ceilings))
    table = Analysis(run).table
    assert (set(table.cache), bool(table.roof_pct.between(45, 70).all())) == ({"warm"}, True)


@pytest.mark.parametrize(
    ("name", "short"),
    [
        ("void at::native::(anonymous namespace)::fill<4, at::Half>(int, char*)", "fill"),
        (
            "void cutlass::Kernel2<cutlass_80_simt_sgemm_256x128_8x4_nn_align1>(Params)",
            "cutlass_80_simt_sgemm_256x128_8x4_nn_align1",
        ),
        ("nvjet_tst_128x256_64x4_2x1_v_bz_coopA_TNT", "nvjet_tst_128x256_64x4_2x1_v_bz_coopA_TNT"),
        ("Memcpy DtoD (Device -> Device)", "Memcpy DtoD"),
    ],
)
def test_short_names(name, short):
    assert short_name(name) == short


def test_a_point_that_launches_several_kernels_shows_each(recorded, tmp_path):
    """One point is given the recorded kernels of them all."""
    run = recorded("transpose_ncu")
    (key, first), kernels = next(iter(run.profiles.items())), [each.kernels[0] for each in run.profiles.values()]
    assert programs.kernels_of(run) is None
    run = replace(run, profiles={key: replace(first, kernels=tuple(kernels))})
    table = Analysis(programs.kernels_of(run)).table
    assert (len(table), table.kernel[0], table.bound.iloc[-1]) == (len(kernels), "naive", "dram")
    assert "transpose by kernel" in results.report([Analysis(run)], tmp_path).read_text()


@pytest.mark.parametrize(
    ("words", "phrase"),
    [
        (["saxpy"], "add --tool"),
        (["--", "./absent", "x"], "no such program"),
        (["--", "false"], "exited with 1"),
        (["--", "true"], "launched nothing on a GPU"),
    ],
)
def test_a_command_that_gives_no_profile(command, tmp_path, words, phrase):
    tool("nsys")
    done = command("profile", *words)
    assert (done.returncode, phrase in done.stderr, list(tmp_path.iterdir())) == (2, True, []), done.stderr


@pytest.mark.gpu
def test_a_command_in_a_process_that_runs_alone(command, write, tmp_path):
    tool("nsys")
    line = ["--range", "one step", "--out", "p.jsonl", "--", sys.executable, write("p.py", CUPY_PROGRAM)]
    done = command("profile", *line, env={"MY_TOKEN": "zQ9xK7vW3jM1rB5t"})
    assert done.returncode == 0, done.stderr
    table = (
        bench.load(tmp_path / "p.jsonl")
        .sort_values("total_us")
        .drop_duplicates("range", keep="last")
        .set_index("range")
    )
    add, product = table.loc["one step/add"], table.loc["one step/product"]
    assert (add.calls, add.bound, product.calls, product.bound) == (3, "dram", 3, "compute"), done.stdout
    assert (add.bytes, product.flops) == (pytest.approx(2**29, rel=0.15), pytest.approx(2 * 2048**3, rel=0.05))
    assert not [file for file in tmp_path.rglob("*") if file.is_file() and b"K7vW3jM1" in file.read_bytes()]
