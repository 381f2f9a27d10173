"""One kernel in the place of two."""

import problem
import torch
import triton
import triton.language as tl


@triton.jit
def bias_and_silu(x, bias, y, size, features, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    z = tl.load(x + at, at < size) + tl.load(bias + at % features)
    tl.store(y + at, z * tl.sigmoid(z), at < size)


class ModelNew(problem.Model):
    def forward(self, x):
        y = torch.empty_like(x)
        bias_and_silu[(triton.cdiv(x.numel(), 1024),)](x, self.bias, y, x.numel(), x.shape[-1], 1024)
        return y
