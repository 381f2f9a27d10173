import torch
import torch.nn.functional as F
from torch.nn.attention import SDPBackend as B
from torch.nn.attention import sdpa_kernel


def _f(b, q, k, v):
    with sdpa_kernel(b):
        return F.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True)


def flash(q, k, v):
    return _f(B.FLASH_ATTENTION, q, k, v)


def cudnn(q, k, v):
    return _f(B.CUDNN_ATTENTION, q, k, v)


def efficient(q, k, v):
    return _f(B.EFFICIENT_ATTENTION, q, k, v)


def math(q, k, v):
    return _f(B.MATH, q, k, v)


def _fb(b, q, k, v, do):
    q, k, v = (t.detach().requires_grad_() for t in (q, k, v))
    return torch.autograd.grad(_f(b, q, k, v), (q, k, v), do)


def flash_fb(q, k, v, do):
    return _fb(B.FLASH_ATTENTION, q, k, v, do)


def cudnn_fb(q, k, v, do):
    return _fb(B.CUDNN_ATTENTION, q, k, v, do)


def math_fb(q, k, v, do):
    return _fb(B.MATH, q, k, v, do)
