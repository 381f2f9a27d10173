"""A Triton kernel against eager and compiled PyTorch: `bench run rms_norm.py`, or `python rms_norm.py`."""

import torch
import triton
import triton.language as tl

import bench

EPSILON = 1e-6


@bench.suite(sweep={"tokens": [16, 1024, 8192], "hidden": [4096, 8192]})
def rms_norm(tokens, hidden):
    x = torch.randn(tokens, hidden, device="cuda", dtype=torch.bfloat16)
    return {"x": x, "w": torch.randn_like(x[0])}


@rms_norm.reference
def eager(x, w):
    wide = x.float()
    return (wide * torch.rsqrt(wide.square().mean(-1, keepdim=True) + EPSILON) * w).to(x.dtype)


rms_norm.kernel("compiled")(torch.compile(eager))


@triton.jit
def one_row(x, w, y, hidden, epsilon, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    at, inside = tl.program_id(0).to(tl.int64) * hidden + columns, columns < hidden
    row = tl.load(x + at, inside, 0).to(tl.float32)
    scale = tl.rsqrt(tl.sum(row * row) / hidden + epsilon)
    tl.store(y + at, row * scale * tl.load(w + columns, inside), inside)


@rms_norm.kernel(sweep={"warps": [4, 8, 16]})
def fused(x, w, warps):
    y, (tokens, hidden) = torch.empty_like(x), x.shape
    one_row[(tokens,)](x, w, y, hidden, EPSILON, triton.next_power_of_2(hidden), num_warps=warps)
    return y


if __name__ == "__main__":
    print(rms_norm.run()[["kernel", "tokens", "hidden", "warps", "time_us", "gb_per_s", "speedup"]])
