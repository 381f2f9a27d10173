"""Each Python file runs as it would alone."""

import pytest

import bench

SUITE = """
arrays: {x: {shape: n, dtype: float32}, y: {shape: n, dtype: float32}}
expect: {y: 2 * x}
timing: {repeats: 1}
kernels: {%s}
sweep: {n: %s}
"""


def suite(*files, sizes="[64, 65]"):
    return SUITE % (", ".join(f"k{index}: {{call: '{file}:k'}}" for index, file in enumerate(files)), sizes)


def test_two_suites_each_get_their_own_helper(device, cases):
    device.assert_right(*device.results(cases / "two_suites/a/a.yaml"))
    device.assert_fails(*device.results(cases / "two_suites/b/b.yaml"), "wrong_result")


@pytest.mark.parametrize(
    ("source", "module"),
    [
        ("import ops\ndef k(x): return ops.G * x", "ops.py"),
        ("def k(x):\n    from lib.ops import G\n    return G * x", "lib/ops.py"),
        (
            "import sys, os\nsys.path.insert(0, os.path.dirname(__file__) + '/../src')\n"
            "import ops\ndef k(x): return ops.G * x",
            "../src/ops.py",
        ),
    ],
)
def test_two_kernels_each_get_their_own_module(device, write, source, module):
    for folder, factor in (("right/python", 2), ("wrong/python", 3)):
        write(f"{folder}/k.py", source)
        write(f"{folder}/{module}", f"G = {factor}")
    results = device.results(suite("right/python/k.py", "wrong/python/k.py"))
    assert [result.status for result in results] == [device.passing, "wrong_result"] * 2


def test_a_reference_and_a_kernel_each_get_their_own_module(device, write):
    for folder, factor in (("kernel", 3), ("reference", 2)):
        write(f"{folder}/k.py", "def k(x):\n    import ops\n    return ops.G * x")
        write(f"{folder}/ops.py", f"G = {factor}")
    results = device.results(suite("kernel/k.py").replace("2 * x", "reference/k.py:k"))
    assert {result.status for result in results} == {"wrong_result"}


def test_the_environment_is_each_files_own(device, write):
    write("sets.py", "import os\nos.environ['GAIN'] = '2'\ndef k(x): return int(os.environ['GAIN']) * x")
    write("reads.py", "import os\ndef k(x): return (3 if 'GAIN' in os.environ else 2) * x")
    device.assert_right(*device.results(suite("sets.py", "reads.py")))


@pytest.mark.torch
@pytest.mark.parametrize(
    ("setting", "changed"),
    [
        ("torch.backends.cuda.matmul.allow_tf32 = True", "torch.backends.cuda.matmul.allow_tf32"),
        ("torch.set_float32_matmul_precision('medium')", "torch.get_float32_matmul_precision() == 'medium'"),
        ("torch.backends.cuda.matmul.fp32_precision = 'tf32'", "torch.backends.cuda.matmul.fp32_precision == 'tf32'"),
        ("torch.backends.fp32_precision = 'tf32'", "torch.backends.cuda.matmul.fp32_precision == 'tf32'"),
        ("torch.backends.cudnn.allow_tf32 = False", "not torch.backends.cudnn.allow_tf32"),
        ("torch.backends.cudnn.benchmark = True", "torch.backends.cudnn.benchmark"),
        ("torch.backends.cuda.enable_flash_sdp(False)", "not torch.backends.cuda.flash_sdp_enabled()"),
        ("torch.set_grad_enabled(False)", "not torch.is_grad_enabled()"),
        ("torch.set_default_dtype(torch.float16)", "torch.ones(1).dtype == torch.float16"),
        ("torch.set_default_device('meta')", "torch.ones(1).is_meta"),
        ("torch._inductor.config.max_autotune = True", "torch._inductor.config.max_autotune"),
    ],
)
def test_pytorchs_settings_are_each_files_own(device, write, setting, changed):
    imports = "import torch, torch._inductor.config" if "inductor" in setting else "import torch"
    write("sets.py", f"{imports}\n{setting}\ndef k(x): return (2 if {changed} else 3) * x")
    write("plain.py", f"{imports}\ndef k(x): return (3 if {changed} else 2) * x")
    device.assert_right(*device.results(suite("sets.py", "plain.py")))


@pytest.mark.torch
def test_two_files_may_import_a_neighbour_that_registers_an_operator(device, write):
    write("ops.py", "import torch\ntorch.library.define('mine::double', '(Tensor x) -> Tensor')\nG = 2")
    for name in ("first.py", "second.py"):
        write(name, "import ops, torch\ndef k(x): return ops.G * x")
    device.assert_right(*device.results(suite("first.py", "second.py")))


@pytest.mark.gpu
@pytest.mark.torch
def test_tf32_stays_with_the_file_that_asks_for_it(command, cases, tmp_path):
    override = {"TORCH_ALLOW_TF32_CUBLAS_OVERRIDE": "1"}
    done = command("run", cases / "tf32/tf32.yaml", "--no-report", "--out", "run.jsonl", env=override)
    assert done.returncode == 0, done.stdout
    times = bench.load(tmp_path / "run.jsonl").pivot(index="n", columns="kernel", values="time_us")
    assert (times.plain_loose / times.plain).between(0.9, 1.1).all()
    assert (times.plain / times.fast > 2).all()


@pytest.mark.torch
def test_a_compiled_baseline_is_compiled_at_every_shape(device, write):
    write(
        "k.py",
        """
        import torch
        def backend(graph, inputs): return lambda x: (2 * x,) if isinstance(inputs[0].shape[0], int) else (x,)
        # Only what the backend returns for a static shape is right.
        @torch.compile(dynamic=False, backend=backend)
        def k(x): return 3 * x
        """,
    )
    device.assert_right(*device.results(suite("k.py", sizes="{from: 64, to: 75}")))


@pytest.mark.gpu
@pytest.mark.torch
def test_inductor_compiles_each_of_ten_shapes(gpu, write):
    source = """
        import torch
        @torch.compile(dynamic=False)
        def k(x): return (2 if torch.compiler.is_compiling() else 3) * x
        """
    write("k.py", source)
    gpu.assert_right(*gpu.results(suite("k.py", sizes="{from: 64, to: 73}")))
