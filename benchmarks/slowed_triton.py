"""A chain of dependent steps, whose time follows its length."""

import torch
import triton
import triton.language as tl


@triton.jit(do_not_specialize=["turns"])  # type: ignore[untyped-decorator]
def steps(sums: tl.tensor, turns: tl.tensor) -> None:
    lanes = tl.arange(0, 32)
    x = lanes.to(tl.float32)
    for _ in range(turns):
        x = (((x * 0.999 + 1) * 0.998 + 1) * 0.997 + 1) * 0.996 + 1
    tl.store(sums + lanes, x)


def chain(sums: torch.Tensor, turns: int) -> None:
    steps[(1,)](sums, turns, num_warps=1)
