"""108 configurations of a Triton matmul on three shapes. `bench run` verifies and times them.

Run as a script, it tunes the same ones with `triton.autotune`, and prints each shape's pick as JSON.
"""

import itertools
import json
from typing import Any

import torch
import triton
import triton.language as tl

import bench

SHAPES = [(1024, 1024, 1024), (2048, 4096, 1024), (4096, 4096, 4096)]
AXES = {"TILE_M": [32, 64, 128], "TILE_N": [64, 128, 256], "TILE_K": [32, 64], "warps": [4, 8], "stages": [2, 3, 4]}


@triton.jit  # type: ignore[untyped-decorator]
def tiles(
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    m: tl.tensor,
    n: tl.tensor,
    k: tl.tensor,
    TILE_M: tl.constexpr,
    TILE_N: tl.constexpr,
    TILE_K: tl.constexpr,
) -> None:
    rows, columns = tl.program_id(0) * TILE_M + tl.arange(0, TILE_M), tl.program_id(1) * TILE_N + tl.arange(0, TILE_N)
    total = tl.zeros((TILE_M, TILE_N), tl.float32)
    for start in range(0, k, TILE_K):
        inner = start + tl.arange(0, TILE_K)
        left = tl.load(a + rows[:, None] * k + inner[None, :])
        total = tl.dot(left, tl.load(b + inner[:, None] * n + columns[None, :]), total)
    tl.store(c + rows[:, None] * n + columns[None, :], total)


def launch(kernel: Any, a: Any, b: Any, **options: int) -> Any:
    (m, k), n = a.shape, b.shape[1]
    c = a.new_empty(m, n)
    kernel[lambda tile: (m // tile["TILE_M"], n // tile["TILE_N"])](a, b, c, m, n, k, **options)
    return c


@bench.suite(sweep={"m, n, k": SHAPES})
def matmul(m: int, n: int, k: int) -> dict[str, Any]:
    shapes = {"a": (m, k), "b": (k, n)}
    return {name: torch.randn(shape, device="cuda", dtype=torch.float16) for name, shape in shapes.items()}


def cublas(a: Any, b: Any) -> Any:
    return a @ b


def tiled(a: Any, b: Any, TILE_M: int, TILE_N: int, TILE_K: int, warps: int, stages: int) -> Any:
    return launch(tiles, a, b, TILE_M=TILE_M, TILE_N=TILE_N, TILE_K=TILE_K, num_warps=warps, num_stages=stages)


matmul.reference(cublas)
matmul.kernel(tiled, sweep=AXES)

if __name__ == "__main__":
    rows = [dict(zip(AXES, values, strict=True)) for values in itertools.product(*AXES.values())]
    tuned = triton.autotune(
        [triton.Config({key: row[key] for key in list(AXES)[:3]}, row["warps"], row["stages"]) for row in rows],
        key=["m", "n", "k"],
    )(tiles)
    picks = []
    for shape in SHAPES:
        launch(tuned, **matmul(*shape))
        best = tuned.best_config
        picks.append({"m": shape[0], **best.kwargs, "warps": best.num_warps, "stages": best.num_stages})
    print(json.dumps(picks))
