"""PyTorch's own operators, each with the same operator in float64 as its reference."""

import torch
import torch.nn.functional as F


def exactly(function, *arrays):
    return function(*(torch.from_dlpack(array) for array in arrays))


def softmax(x):
    return F.softmax(x, -1)


def softmax_64(xp, x):
    return exactly(softmax, x)


def layer_norm(x, gain, bias):
    return F.layer_norm(x, gain.shape, gain, bias)


def layer_norm_64(xp, x, gain, bias):
    return exactly(layer_norm, x, gain, bias)


def rms_norm(x, gain):
    return F.rms_norm(x, gain.shape, gain, 1e-6)


def rms_norm_64(xp, x, gain):
    return exactly(rms_norm, x, gain)


def gelu(x):
    return F.gelu(x)


def gelu_64(xp, x):
    return exactly(gelu, x)


def gelu_tanh(x):
    return F.gelu(x, approximate="tanh")


def matmul(x, weight):
    return x @ weight


def matmul_64(xp, x, weight):
    return x @ weight


def convolution(image, filters):
    return F.conv2d(image, filters, padding=1)


def convolution_64(xp, image, filters):
    return exactly(convolution, image, filters)


def cross_entropy(x, labels):
    return F.cross_entropy(x, labels, reduction="none")


def cross_entropy_64(xp, x, labels):
    return exactly(cross_entropy, x, labels)


def mean_cross_entropy(x, labels):
    return F.cross_entropy(x, labels)


def mean_cross_entropy_64(xp, x, labels):
    return exactly(mean_cross_entropy, x, labels)


def attention(q, k, v):
    return F.scaled_dot_product_attention(q, k, v)


def eager_attention(q, k, v):
    return torch.softmax(q @ k.mT * q.shape[-1] ** -0.5, -1) @ v


def attention_64(xp, q, k, v):
    return exactly(eager_attention, q, k, v)
