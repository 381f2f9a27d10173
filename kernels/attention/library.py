"""PyTorch's scaled_dot_product_attention, on each of its backends."""

from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention


def _on(backend: SDPBackend, q: Tensor, k: Tensor, v: Tensor, causal: int, scale: float) -> Tensor:
    with sdpa_kernel(backend):
        grouped = q.shape[1] != k.shape[1]
        return scaled_dot_product_attention(q, k, v, is_causal=bool(causal), scale=scale, enable_gqa=grouped)


def math(q: Tensor, k: Tensor, v: Tensor, causal: int, scale: float) -> Tensor:
    return _on(SDPBackend.MATH, q, k, v, causal, scale)


def efficient(q: Tensor, k: Tensor, v: Tensor, causal: int, scale: float) -> Tensor:
    """It knows no grouped heads. So each group goes as a sequence, whose heads are views of the same k and v."""
    groups = q.view(k.shape[0] * k.shape[1], -1, *q.shape[2:])
    k, v = (each.flatten(0, 1).unsqueeze(1).expand_as(groups) for each in (k, v))
    return _on(SDPBackend.EFFICIENT_ATTENTION, groups, k, v, causal, scale)


def flash(q: Tensor, k: Tensor, v: Tensor, causal: int, scale: float) -> Tensor:
    return _on(SDPBackend.FLASH_ATTENTION, q, k, v, causal, scale)


def cudnn(q: Tensor, k: Tensor, v: Tensor, causal: int, scale: float) -> Tensor:
    return _on(SDPBackend.CUDNN_ATTENTION, q, k, v, causal, scale)
