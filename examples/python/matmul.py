"""A Triton matmul's configurations, in fp8 beside cuBLASLt: `bench run matmul.py`. It needs sm_89 or later."""

import torch
import triton
import triton.language as tl

import bench

# Neighbouring programs work on this many rows of tiles, and so share their operands in L2.
GROUP = tl.constexpr(8)


@triton.jit
def tiles(a, b, c, m, n, k, TILE_M: tl.constexpr, TILE_N: tl.constexpr, TILE_K: tl.constexpr):
    """`a` is row-major and `b` column-major, and k is a multiple of TILE_K."""
    across = tl.cdiv(n, TILE_N)
    row, column = tl.swizzle2d(tl.program_id(0) // across, tl.program_id(0) % across, tl.cdiv(m, TILE_M), across, GROUP)
    rows, columns = row * TILE_M + tl.arange(0, TILE_M), column * TILE_N + tl.arange(0, TILE_N)
    left = a + rows[:, None] % m * k + tl.arange(0, TILE_K)[None, :]
    right = b + columns[None, :] % n * k + tl.arange(0, TILE_K)[:, None]
    total = tl.zeros((TILE_M, TILE_N), tl.float32)
    for start in range(0, k, TILE_K):
        total = tl.dot(tl.load(left + start), tl.load(right + start), total)
    tl.store(c + rows[:, None] * n + columns[None, :], total, (rows[:, None] < m) & (columns[None, :] < n))


@bench.suite(sweep={"m, n, k": [(128, 8192, 4096), (4096, 4096, 4096)]})
def fp8_matmul(m, n, k):
    a, b = (torch.randn(rows, k, device="cuda").to(torch.float8_e4m3fn) for rows in (m, n))
    return {"a": a, "b": b.T, "scale": torch.ones((), device="cuda")}


@fp8_matmul.reference
def cublaslt(a, b, scale):
    return torch._scaled_mm(a, b, scale, scale, out_dtype=torch.bfloat16)


@fp8_matmul.kernel(sweep={"tile_m": [64, 128], "tile_n": [128, 256], "stages": [3, 4, 6]})
def tiled(a, b, m, n, k, tile_m, tile_n, stages):
    c = torch.empty(m, n, device="cuda", dtype=torch.bfloat16)
    grid = (triton.cdiv(m, tile_m) * triton.cdiv(n, tile_n),)
    tiles[grid](a, b, c, m, n, k, tile_m, tile_n, 128, num_warps=tile_m // 16, num_stages=stages)
    return c
