"""Every bundled kernel compiles for every card that can run it, and is right."""

import contextlib
import runpy
from concurrent.futures import ThreadPoolExecutor

import pytest

from bench.compiler.build import compile_variant
from bench.compiler.sources import Sources
from bench.compiler.toolkit import cuda_module
from bench.hardware.architectures import ARCHITECTURES
from bench.hardware.cards import named_gpu
from bench.hardware.occupancy import blocks_per_sm
from bench.model.status import PointError
from bench.suites.yaml.load import BUNDLED, load_suite
from bench.suites.yaml.space import YamlSpace

SUITES = {
    path.stem: path for each in ("suites", "benchmarks/targets") for path in sorted(BUNDLED.glob(f"{each}/*.yaml"))
}
# Rungs that no suite's shapes call for.
OTHER_SHAPES = {"gemm_skinny": "[[3, 4099, 4096]]", "tensor_gemm_shapes": "[[16, 4096, 4096], [128, 512, 8192]]"}
# Inline PTX, callables that need a GPU, and the empty kernel, which has no output.
BEYOND_THE_EMULATOR = (
    "cublas",
    "mma",
    "fitted",
    "padded",
    "clustered",
    "cub",
    "efficient",
    "cudnn",
    "sums",
    "host_to_device",
    "device_to_host",
    "upload",
    "download",
    "launch",
    "spin",
)


def supported(variant, capability):
    if variant.arch:
        return variant.arch == "sm_{}{}a".format(*capability)
    if variant.source.name == "clustered.cu":
        return capability >= (9, 0)
    if variant.source.parent.name == "tensor_gemm" and variant.entry != "padded":
        return capability >= ((8, 9) if ("E4M3", "1") in variant.defines else (8, 0))
    if variant.source.parent.name == "tensor_probe" and capability < (7, 5):
        return False
    least = {"Tf32": (8, 0), "Bf16": (8, 0), "Fp64": (8, 0), "Fp8": (8, 9), "Fp8HalfSums": (8, 9)}
    return all(capability >= needed for name, needed in least.items() if f"<{name}>" in variant.entry)


@pytest.mark.parametrize("capability", ARCHITECTURES, ids="sm_{0[0]}{0[1]}".format)
def test_every_variant_compiles_where_it_is_supported(capability):
    if 10 * capability[0] + capability[1] not in cuda_module("cuda.bindings.nvrtc").nvrtcGetSupportedArchs()[1]:
        pytest.skip("this CUDA does not compile for it")
    suites = [*map(load_suite, SUITES.values()), *(load_suite(s, [f"m,n,k={v}"]) for s, v in OTHER_SHAPES.items())]
    sweeps = [YamlSpace(suite, lambda: named_gpu("H100")) for suite in suites]
    variants = list({variant for sweep in sweeps for point in sweep.points() for variant in point.variants})

    def status(variant):
        try:
            compile_variant(variant, "sm_{}{}".format(*capability), Sources())
        except PointError as error:
            return error.status if error.status == "skipped" else error.reason
        return "compiled"

    with ThreadPoolExecutor(2) as pool:
        statuses = dict(zip(variants, pool.map(status, variants), strict=True))
    assert statuses == {variant: "compiled" if supported(variant, capability) else "skipped" for variant in variants}


@pytest.mark.parametrize("suite", SUITES)
def test_every_kernel_is_right_on_the_emulator(emulator, suite):
    for result in emulator.results(SUITES[suite]):
        beyond_tensor_maps = result.kernel == "wgmma" and result.params["k"] % 8
        assert result.status == ("skipped" if beyond_tensor_maps else "untimed"), result.reason
        without_torch = "No module named 'torch'" in (result.reason or "")
        assert result.checked_at or result.kernel.endswith(BEYOND_THE_EMULATOR) or without_torch, result.reason


RAGGED = {
    **dict.fromkeys(
        ["saxpy", "vector_add", "square", "gelu", "rgb2gray", "copy"], ("size=1,1023,70001", "block=256,1000")
    ),
    **dict.fromkeys(["reduce", "histogram", "divergence", "launch"], ("size=1,1023,70001", "block=32,1000")),
    **dict.fromkeys(["gemm", "transpose"], ("size=1,67,252",)),
    "gemm_exact": ("size=67",),
    "transfer": ("size=1,1023",),
    "occupancy": ("size=4,70004", "resident=1,32"),
    "intensity": ("size=4,70004", "count=1,96"),
}


@pytest.mark.gpu
@pytest.mark.parametrize("suite", RAGGED)
def test_ragged_sizes_on_a_gpu(gpu, suite):
    gpu.assert_right(*gpu.results(suite, RAGGED[suite]))


def test_every_tile_of_the_pipelined_gemm(device):
    suite = """
        use: gemm
        params: {alpha: 1.5}
        check: {size: 0.5}  # Not whole, so the points themselves are emulated.
        sweep:
          kernel: pipelined
          m, n, k, beta: [[1, 1, 1, 0], [130, 260, 75, 0.5], [131, 259, 200, 0.5]]
          pipelined_tile: [0, 1, 2, 3, 4]
        """
    device.assert_right(*device.results(suite))


def test_products_in_parts(device):
    suite = """
        use: gemm
        params: {alpha: 1.5, beta: 0.5}
        check: {size: 0.5}
        sweep:
          - kernel: split_k
            m, n, k, k_parts: [[1, 1, 1, 2], [70, 68, 200, 3], [35, 131, 130, 5]]
            pipelined_tile: [0, 2, 4]
          - kernel: few_rows
            m, n, k, k_parts: [[1, 1, 1, 1], [5, 516, 70, 2], [12, 131, 300, 3], [16, 128, 64, 4]]
        """
    device.assert_right(*device.results(suite))


def on_this_card(device, results):
    """Clusters need a GPU, and a recent one."""
    clusters = device.on_gpu and device.supervisor.conditions.gpu.compute_capability >= (9, 0)
    return [result for result in results if clusters or result.kernel != "clustered"]


@pytest.mark.parametrize("family", ["softmax", "rms_norm"])
def test_rows_of_any_length_and_type(device, family):
    suite = f"""
        use: {family}
        check: {{size: 0.5}}
        sweep:
          kernel: [two_passes, vectorised, in_registers, clustered]
          rows, columns, dtype: [[9, 3, float16], [5, 1032, float32], [3, 2055, bfloat16], [2, 20001, float16],
                                 [1, 40960, bfloat16]]
          block: 96
        """
    device.assert_right(*on_this_card(device, device.results(suite)))


def test_a_softmax_whose_rows_start_with_a_mask(device):
    suite = """
        use: softmax
        arrays: {x: {shape: [rows, columns], dtype: dtype, fill: "k.py:masked"}}
        check: {size: 0.5}
        sweep: {kernel: [two_passes, vectorised, in_registers], rows: 3, columns: 2001}
        """
    masked = """
        def masked(rng, shape):
            x = rng.normal(size=shape)
            x[:, :1990] = -float("inf")
            return x
        """
    device.assert_right(*device.results(suite, py=masked))


def test_a_scan_of_more_tiles_than_a_warp_looks_back_at(device):
    suite = """
        use: scan
        check: {size: 0.5}
        sweep: {kernel: [three_steps, chained, look_back], size: 20003, block: 32, loads: 1, dtype: [int32, float32]}
        """
    device.assert_right(*device.results(suite))


def test_attention_at_other_widths_and_types(device):
    suite = """
        use: attention
        params: {batch: 2, heads: 3, length: 35}
        check: {length: 0.5}
        sweep:
          kernel: [plain, tiled]
          width, group, causal, dtype: [[32, 3, 0, float16], [64, 1, 1, float32], [64, 3, 1, bfloat16]]
        """
    device.assert_right(*device.results(suite))


@pytest.mark.torch
def test_grouped_heads_as_views_give_the_same_attention(monkeypatch):
    torch = pytest.importorskip("torch")
    library = runpy.run_path(str(BUNDLED / "kernels/attention/library.py"))
    # The CPU has no memory-efficient backend.
    monkeypatch.setitem(library["efficient"].__globals__, "sdpa_kernel", lambda _: contextlib.nullcontext())
    q, k, v = (
        torch.randn(2, heads, 9, 8, generator=torch.Generator().manual_seed(i)) for i, heads in enumerate((6, 2, 2))
    )
    assert torch.allclose(
        library["efficient"](q, k, v, 1, 0.3).reshape(q.shape), library["math"](q, k, v, 1, 0.3), atol=1e-5
    )


@pytest.mark.gpu
@pytest.mark.torch
def test_a_backend_that_lacks_the_dtype_is_skipped(gpu):
    (result,) = gpu.results(SUITES["attention"], ["kernel=flash", "length=64", "dtype=float32"])
    gpu.assert_fails(result, "skipped", "No available kernel")


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("suite", "settings"),
    [
        ("softmax", ["size=2^22"]),
        ("rms_norm", ["size=2^22"]),
        ("scan", ["size=1,1023,3000001"]),
        ("attention", ["length=1,333", "heads=8"]),
    ],
)
def test_ladders_and_their_baselines_on_a_gpu(gpu, suite, settings):
    gpu.assert_right(*(result for result in gpu.results(SUITES[suite], settings) if result.status != "skipped"))


def test_a_dry_run_checks_the_tile_that_the_point_uses(emulator):
    (result,) = emulator.results("gemm", ["kernel=pipelined", "size=4096"])
    assert result.params["pipelined_tile"] == 4
    assert any(check["pipelined_tile"] == 4 and check["n"] % 4 == 0 for check in result.checked_at)


@pytest.mark.gpu
def test_fused_multiply_adds_are_what_breaks_bit_exactness(gpu):
    suite = f"""
        use: gemm
        expect: {{c: "{BUNDLED}/kernels/gemm/in_order.py:product"}}
        tolerance: exact
        sweep: {{kernel: naive, size: 67}}
        """
    gpu.assert_fails(*gpu.results(suite), "wrong_result")


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["Fp16", "Int8", "Fp64", "Fp16HalfSums"])
def test_the_instruction_shapes_of_older_cards(gpu, name):
    folder = BUNDLED / "kernels/tensor_probe"
    suite = f"""
        use: tensor_probe
        kernels:
          k:
            <<: {{source: "{folder}/mma.cu", entry: repeat_mma<{name}>, args: [9, a, b, warp_d], block: 64, grid: 2}}
            defines: {{SMALL_SHAPES: 1}}
            expect: {{warp_d: "{folder}/reference.py:{"coarse_" if "Sums" in name else ""}warp_product"}}
        sweep: {{kernel: k}}
        """
    gpu.assert_right(*gpu.results(suite))


@pytest.mark.parametrize("card", ["T4", "A100", "RTX 3090", "RTX 4090", "H100", "B200", "RTX 5090"])
def test_the_occupancy_suite_holds_as_many_blocks_as_it_says(card):
    gpu = named_gpu(card)
    points = list(YamlSpace(load_suite("occupancy", ["depth=1"]), lambda: gpu).points())
    resources = compile_variant(points[0].variants[0], gpu.arch, Sources()).resources
    held = [blocks_per_sm(gpu, resources, 64, point.work[0].shared_bytes) for point in points]
    assert held == [point.params["resident"] for point in points]
    assert held[-1] == gpu.blocks_per_sm
