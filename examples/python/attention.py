"""Causal attention in PyTorch's backends: `bench run attention.py:forward`, and `attention.py:backward`."""

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

import bench

BACKENDS = {"flash": SDPBackend.FLASH_ATTENTION, "cudnn": SDPBackend.CUDNN_ATTENTION, "math": SDPBackend.MATH}
SIZES = {"sweep": {"length": [512, 2048]}, "params": {"heads": 16, "width": 128}}


def attend(q, k, v, backend):
    with sdpa_kernel(BACKENDS[backend]):
        return torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)


# Two products over half of the scores. The reference computes all of them, so its count would be double.
@bench.suite(**SIZES, flops="2 * heads * length^2 * width")
def forward(heads, length, width):
    return {name: torch.randn(1, heads, length, width, device="cuda", dtype=torch.bfloat16) for name in "qkv"}


@forward.reference
def plain(q, k, v):
    return attend(q, k, v, "math")


@forward.kernel(sweep={"backend": ["flash", "cudnn"]})
def fused(q, k, v, backend):
    return attend(q, k, v, backend)


# The forward passes are made here, so each kernel's time is its backward pass alone.
@bench.suite(**SIZES, flops="5 * heads * length^2 * width")
def backward(heads, length, width):
    qkv = [each.requires_grad_() for each in forward(heads, length, width).values()]
    return {"qkv": qkv, "gradient": torch.randn_like(qkv[0]), **{name: attend(*qkv, name) for name in BACKENDS}}


@backward.reference("plain")
def plain_backward(math, qkv, gradient):
    return torch.autograd.grad(math, qkv, gradient, retain_graph=True)


@backward.kernel("flash")
def flash_backward(flash, qkv, gradient):
    return torch.autograd.grad(flash, qkv, gradient, retain_graph=True)


@backward.kernel("cudnn")
def cudnn_backward(cudnn, qkv, gradient):
    return torch.autograd.grad(cudnn, qkv, gradient, retain_graph=True)
