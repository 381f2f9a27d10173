import torch
import triton
import triton.language as tl


@triton.jit
def square_kernel(x: tl.tensor, y: tl.tensor, n: tl.tensor, block: tl.constexpr) -> None:
    i = tl.program_id(0) * block + tl.arange(0, block)
    values = tl.load(x + i, mask=i < n)
    tl.store(y + i, values * values, mask=i < n)


def square(n: int, x: torch.Tensor, y: torch.Tensor) -> None:
    square_kernel[(triton.cdiv(n, 1024),)](x, y, n, block=1024)
