"""The tensor-core rungs: on a GPU, and on the emulator with plain C++ in the place of their PTX."""

import shutil
from pathlib import Path

import pytest
import yaml

from bench.hardware.cards import named_gpu
from bench.suites.yaml.load import BUNDLED, load_suite
from bench.suites.yaml.space import YamlSpace

SWEEPS = {
    "mma": """
        m, n, k: [[70, 67, 150], [33, 70, 144]]
        mma_rows, mma_columns, dtype: [[64, 64, float16], [64, 128, bfloat16], [128, 128, e4m3]]
        """,
    "wgmma": """
        m, n, k: [[1, 8, 16], [130, 136, 144]]
        wgmma_tile, wgmma_cluster, dtype: [[0, 1, float16], [1, 1, e5m2], [3, 1, bfloat16]]
        """,
    "fitted": """
        m, n, k, fitted_cluster: [[66, 264, 80, 1]]
        fitted_rows, fitted_columns, dtype: [[64, 96, bfloat16], [128, 160, e4m3], [64, 192, float16], [64, 224, e4m3]]
        """,
    "split_k": """
        m, n, k, k_parts: [[1, 1, 16, 1], [17, 131, 400, 3], [70, 24, 2064, 2]]
        dtype: [bfloat16, e4m3]
        """,
    "padded": """
        m, n, k, k_parts: [[1, 1, 1, 1], [17, 131, 77, 1], [70, 24, 301, 2], [2, 3, 2053, 4]]
        dtype: [float16, e4m3]
        """,
    "few_rows": """
        m, n, k, rung: [[1, 1, 16, few_rows], [9, 35, 2576, few_rows], [16, 48, 272, few_rows]]
        dtype: [bfloat16, e4m3]
        """,
}


def suite_of(rung, family="tensor_gemm"):
    sweep = {"kernel": rung} | yaml.safe_load(SWEEPS[rung])
    # A size that is not whole leaves no check, so the points themselves are emulated.
    return yaml.safe_dump({"use": family, "check": {"size": 0.5}, "sweep": sweep}, sort_keys=False)


@pytest.fixture
def modelled(tmp_path):
    """A copy of the family with the model's headers, whose tensor maps are plain structs."""
    folder = shutil.copytree(BUNDLED / "kernels", tmp_path / "kernels") / "tensor_gemm"
    shutil.copytree(Path(__file__).with_name("tensor_model"), folder, dirs_exist_ok=True)
    family = yaml.safe_load((folder / "tensor_gemm.yaml").read_text())

    def struct(array, box, **_):
        rows, columns = family["arrays"][array]["shape"]
        fields = {"data": array, "rows": rows, "columns": columns, "box_rows": box[0], "box_columns": box[1]}
        return fields | {"element_bytes": 2 if array == "c" else "sizeof(dtype)"}

    for kernel in family["kernels"].values():
        for step in kernel.get("steps", [kernel]):
            if maps := step.pop("tensor_maps", None):
                step["args"] = [struct(**maps[each]) if each in maps else each for each in step["args"]]
    (folder / "tensor_gemm.yaml").write_text(yaml.safe_dump(family, sort_keys=False))
    return str(folder / "tensor_gemm.yaml")


@pytest.mark.parametrize("rung", SWEEPS)
def test_on_the_model(emulator, modelled, rung):
    results = emulator.results(suite_of(rung, modelled))
    emulator.assert_right(*results)
    assert all(result.verified for result in results)


@pytest.mark.gpu
@pytest.mark.parametrize("rung", SWEEPS)
def test_on_a_gpu(gpu, rung):
    if gpu.supervisor.conditions.gpu.compute_capability != (9, 0):
        pytest.skip("needs Hopper")
    gpu.assert_right(*gpu.results(suite_of(rung)))


@pytest.mark.gpu
def test_many_tiles_clusters_and_cublas(gpu):
    suite = """
        use: tensor_gemm
        sweep:
          - kernel: mma
            m, n, k: [[1, 1, 1], [130, 259, 75], [131, 70, 130], [65, 129, 204], [300, 131, 328]]
            mma_rows, mma_columns, dtype: [[64, 64, float16], [64, 128, bfloat16], [128, 128, bfloat16]]
          - kernel: wgmma
            m, n, k: [[1, 8, 8], [130, 264, 72], [4500, 2056, 1000]]
            wgmma_tile, dtype: [[0, float16], [1, bfloat16], [2, float16], [3, bfloat16]]
            wgmma_cluster: [1, 2]
          - kernel: [fitted, split_k, padded, few_rows, cublas]
            m, n, k: [[768, 3072, 1040], [128, 512, 8192], [16, 4096, 4096]]
            dtype: [bfloat16, e4m3]
          - {kernel: [split_k, padded], "m, n, k": [[2000, 2049, 1024], [2000, 2049, 1025]]}
        """
    hopper = gpu.supervisor.conditions.gpu.compute_capability == (9, 0)
    gpu.assert_right(*(result for result in gpu.results(suite) if hopper or result.kernel == "mma"))


@pytest.mark.parametrize(
    ("shape", "rung", "chosen"),
    [
        ((768, 3072, 12288), "fitted", {"fitted_rows": 128, "fitted_columns": 160}),
        ((4096, 4096, 4096), "fitted", {"fitted_rows": 128, "fitted_columns": 256}),
        ((128, 1024, 32768), "split_k", {"k_parts": 16}),
        ((64, 50257, 768), "split_k", {"k_parts": 1}),
        ((1537, 2049, 1025), "padded", {"padded_k": 1088}),
        ((16, 4096, 4096), "few_rows", {}),
    ],
)
def test_one_of_the_last_rungs_takes_each_shape(write, shape, rung, chosen):
    suite = f"use: tensor_gemm\nsweep: {{kernel: [fitted, split_k, padded, few_rows], 'm, n, k': [{list(shape)}]}}"
    (point,) = YamlSpace(load_suite(write("s.yaml", suite)), lambda: named_gpu("H100")).points()
    assert (point.kernel, point.params | chosen) == (rung, point.params)
