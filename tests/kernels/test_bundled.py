"""Every bundled kernel compiles for every card that can run it, and is right."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from bench.compiler.build import compile_variant
from bench.compiler.sources import Sources
from bench.errors import PointError
from bench.hardware.architectures import ARCHITECTURES
from bench.hardware.cards import named_gpu
from bench.suite.load import BUNDLED, load_suite
from bench.suite.sweep import Sweep

SUITES = sorted(path.stem for path in BUNDLED.glob("suites/*.yaml"))
# Inline PTX, callables that need a GPU, and the empty kernel, which has no output.
BEYOND_THE_EMULATOR = ("cublas", "mma", "host_to_device", "device_to_host", "launch")


def supported(variant, capability):
    if variant.arch:
        return variant.arch == "sm_{}{}a".format(*capability)
    least = {"Tf32": (8, 0), "Bf16": (8, 0), "Fp64": (8, 0), "Fp8": (8, 9)}
    return all(capability >= needed for name, needed in least.items() if f"<{name}>" in variant.entry)


@pytest.mark.parametrize("capability", ARCHITECTURES, ids="sm_{0[0]}{0[1]}".format)
def test_every_variant_compiles_where_it_is_supported(capability):
    sweeps = [Sweep(load_suite(name), named_gpu("H100")) for name in SUITES]
    variants = list({variant for sweep in sweeps for point in sweep.points for variant in point.variants})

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
    for result in emulator.results(suite):
        assert result.status == "untimed", result.reason
        assert result.verified or result.kernel.endswith(BEYOND_THE_EMULATOR), result.reason


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("suite", "sizes"),
    [
        ("saxpy", "size=1,1023,70001"),
        ("vector_add", "size=1,1023,70001"),
        ("gemm", "size=1,67,250"),
        ("copy", "size=1,1023,70001"),
        ("transpose", "size=1,67,250"),
    ],
)
def test_ragged_sizes_on_a_gpu(gpu, suite, sizes):
    gpu.assert_right(*gpu.results(suite, [sizes]))


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["Fp16", "Int8", "Fp64"])
def test_the_instruction_shapes_of_older_cards(gpu, name):
    folder = BUNDLED / "kernels/tensor_probe"
    suite = f"""
        use: tensor_probe
        kernels:
          k:
            <<: {{source: "{folder}/mma.cu", entry: repeat_mma<{name}>, args: [9, a, b, warp_d], block: 64, grid: 2}}
            defines: {{SMALL_SHAPES: 1}}
            expect: {{warp_d: "{folder}/reference.py:warp_product"}}
        sweep: {{kernel: k}}
        """
    gpu.assert_right(*gpu.results(suite))
