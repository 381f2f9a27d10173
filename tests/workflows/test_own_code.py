"""Users' own code: the examples, structs and symbols, frameworks, `init`, `--debug` and `bench.time`."""

import importlib.util
import os
import shlex

import pytest

import bench


def needs(*modules):
    missing = [module for module in modules if not importlib.util.find_spec(module)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {', '.join(missing)}")


@pytest.mark.parametrize("name", ["layer_norm", "convolution", "csr", "softmax", "stencil", "attention"])
def test_examples(device, root, name):
    device.assert_right(*device.results(root / f"examples/{name}/{name}.yaml"))


def test_a_cooperative_launch(device, root):
    results = device.run(root / "examples/scan/scan.yaml", ["n=1e5"])
    device.assert_right(results["one_block"], *[results["whole_grid"]] * device.on_gpu)
    assert results["whole_grid"].launches[0].cooperative
    too_many = "kernels:\n  k: {source: k.cu, block: 256, grid: resident_blocks + 1, cooperative: true}"
    device.assert_fails(*device.results(too_many, cu="__global__ void k() {}"), "skipped", "in a cooperative launch")


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("softmax", "total = cg::reduce(warp, total, cg::plus<float>());", "total *= 32;"),
        ("softmax", "i < columns; i += 32) total", "i < columns - 1; i += 32) total"),
        ("attention", "key < length;", "key < length - 1;"),
        ("attention", "total * keep + weight", "total + weight"),
        ("stencil", "u[i + 1]", "u[i]"),
    ],
)
def test_slips_in_the_examples_are_caught(device, root, write, name, right, wrong):
    folder = root / "examples" / name
    write(f"{name}.cu", (folder / f"{name}.cu").read_text().replace(right, wrong))
    assert device.results((folder / f"{name}.yaml").read_text())[-1].status == "wrong_result"


def test_a_cub_launcher(device, root):
    for result in device.results(root / "examples/cub_reduce/cub_reduce.yaml"):
        assert (result.status, result.verified) == (device.passing, device.on_gpu), result.reason
        assert result.method == "graph" if device.on_gpu else "launcher" in result.reason


@pytest.mark.gpu
@needs("torch", "triton", "numba")
def test_square_in_every_framework(gpu, root):
    results = gpu.results(root / "examples/square/square.yaml")
    gpu.assert_right(*results)
    assert [result.method for result in results] == ["graph"] * 14


@pytest.mark.gpu
@needs("torch")
def test_torch_in_bfloat16_with_cublas_and_with_a_wait(gpu):
    results = gpu.run(
        """
        arrays: {a: {shape: [256, 256], dtype: bf16}, c: {shape: [256, 256], dtype: bf16}}
        expect: {c: a @ a.T}
        kernels:
          waits: {call: "k.py:waits"}
          returns: {call: "k.py:returns"}
          in_place: {call: "k.py:in_place"}
        """,
        py="""
        import torch
        def waits(a): a[0, 0].item(); return a @ a.T
        def returns(a): return (a @ a.T).T
        def in_place(a, c): torch.mm(a, a.T, out=c)
        """,
    )
    gpu.assert_right(*results.values())
    assert [result.method for result in results.values()] == ["synchronous", "graph", "graph"]


def test_structs_symbols_and_launchers_that_do_not_fit(device):
    results = device.run(
        """
        arrays: {y: {shape: 3, dtype: double}, w: {shape: 2, dtype: float}, big: {shape: 9, dtype: float}}
        kernels:
          right:
            <<: &k {source: k.cu, entry: k, block: 1, grid: 1}
            args: [{flag: 1, out: y, steps: [2, 3], scale: 0.5}]
            symbols: {"mine::table": w}
            expect: {y: "k.py:expected"}
          no_field: {<<: *k, args: [{outt: y}]}
          wrong_field: {<<: *k, args: [{out: w}]}
          no_symbol: {<<: *k, args: [{out: y}], symbols: {tabel: w}}
          too_big: {<<: *k, args: [{out: y}], symbols: {"mine::table": big}}
          no_stream: {source: k.cu, launcher: host, args: [y], compiler: nvcc}
        """,
        cu="""
        namespace mine { static __constant__ float table[4]; }
        struct Options { char flag; double scale; short steps[2]; double* out; };
        __global__ void k(Options o) {
            for (int i = 0; i < 3; ++i) o.out[i] = mine::table[o.flag] * o.steps[0] + o.steps[1] - o.scale;
        }
        void host(double* y) {}
        """,
        py="def expected(w): return [w[1] * 2 + 2.5] * 3",
    )
    device.assert_right(results["right"])
    device.assert_fails(results["no_field"], "compile_error", "`args`", "outt")
    device.assert_fails(results["wrong_field"], "compile_error", "field out in argument 1", "w is float32")
    device.assert_fails(results["no_symbol"], "compile_error", "`symbols`", "tabel")
    device.assert_fails(results["too_big"], "skipped", "36 bytes", "holds 16")
    device.assert_fails(results["no_stream"], "compile_error", "cudaStream_t")


def test_init_writes_a_suite_that_runs_as_it_is(command, write, tmp_path):
    write(
        "my kernels/my.cu",
        """
        #include <cstdio>
        // __global__ void commented_out(int n) {}
        __global__ void __launch_bounds__(512) axpy(const float* __restrict__ in, float out[], float a, size_t count) {
            size_t i = blockIdx.x * blockDim.x + threadIdx.x;
            if (i < count) out[i] += a * in[i];
        }
        template <typename T, int Block> __global__ void shift(int by, int N, T* in, int* out) {
            int i = blockIdx.x * Block + threadIdx.x;
            if (i < N) out[i] = in[i] + by;
        }
        """,
    )
    assert command("init", "my kernels/my.cu").stdout.strip() == "my kernels/my.yaml"
    text = (tmp_path / "my kernels/my.yaml").read_text()
    assert all(part in text for part in ("[in, out, a, n]", "[by, n, in, out_]", "shift<float, {block}>", "# guessed"))
    assert command("check", "my kernels/my.yaml", "--out", "r.jsonl", "--no-report").returncode == 0
    table = bench.load(tmp_path / "r.jsonl")
    assert (len(table), set(table.status), table.reason.isna().all()) == (18, {"untimed"}, True)
    assert [command("init", name).returncode for name in ("my kernels/my.cu", "missing.cu")] == [2, 2]


def test_init_always_writes_a_suite_which_says_what_is_missing(command, write, tmp_path):
    write("inc/k.h", "#define K 2")
    write("inc.cu", '#include "k.h"\n__global__ void f(int n, float* y) { if (threadIdx.x < n) y[threadIdx.x] = K; }')
    assert command("init", "inc.cu").returncode == 0
    text = (tmp_path / "inc.yaml").read_text()
    assert all(part in text for part in ("k.h", "include: []", "args: [n, y]", "y: {shape: n, dtype: float32}"))
    assert "compile_error" in command("check", "inc.yaml", "--no-report").stdout
    (tmp_path / "suites").mkdir()
    command("init", "inc.cu", "-I", "inc", "--out", "suites/s.yaml")
    assert command("check", "suites/s.yaml", "--no-report").returncode == 0


def test_init_guesses_templates_and_lists_constants(command, write, tmp_path):
    write(
        "t.cu",
        """
        #define TAPS 3  // Odd.
        constexpr int Rows = 2;
        __constant__ float taps[Rows][TAPS];
        __constant__ int fixed[2] = {1, 2};
        template <int Long, int Short> __global__ void tile(float* y) {
            __shared__ float s[Long / (Long - Short)];
            s[0] = taps[1][2]; y[0] = s[0];
        }
        template <typename T, bool Add, const int Block> __global__ void flag(T* y) { y[0] = Add + fixed[1]; }
        """,
    )
    command("init", "t.cu")
    text = (tmp_path / "t.yaml").read_text()
    parts = "tile<64, 32>", "flag<float, false, {block}>", "symbols: {taps: taps}", "taps: {shape: [2, 3]"
    assert (all(part in text for part in parts), "fixed" in text, "not compile" in text) == (True, False, False), text
    done = command("check", "t.yaml", "--no-report", "--set", "n=8")
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("verb", ["check", pytest.param("run", marks=pytest.mark.gpu)])
def test_a_failure_prints_the_command_that_repeats_it(command, root, verb):
    done = command(verb, root / "tests/cases/faults.yaml", "--set", "kernel=good,skips_last", "--no-report")
    (line,) = [line for line in done.stdout.splitlines() if "repeat: " in line]
    again = command(*shlex.split(line.partition("repeat: bench ")[2]))
    assert (again.returncode, "y[1022]" in again.stdout, "good" in again.stdout.split("repeat")[0]) == (1, True, False)


def test_debug_launches_once_in_this_process(command, write, tmp_path):
    write("k.cu", '__global__ void k(float* y) { printf("from thread %d\\n", threadIdx.x); *y = 1; }')
    write("k.py", "import os\ndef parent(y): print('started by', os.getppid()); y[:] = 2")
    write(
        "s.yaml",
        """
        arrays: {y: {shape: 1, dtype: float}}
        expect: {y: 1}
        kernels: {k: {source: k.cu, args: [y], block: 1, grid: 1}, parent: {call: "k.py:parent"}}
        """,
    )
    done = command("run", "s.yaml", "--debug", "--device", "auto")
    assert (done.returncode, done.stdout.count("from thread 0"), "k: verified" in done.stdout) == (1, 1, True)
    assert f"started by {os.getpid()}" in done.stdout
    assert not (tmp_path / "results").exists()
