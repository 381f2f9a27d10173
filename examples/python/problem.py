"""A problem in KernelBench's form."""

import torch


class Model(torch.nn.Module):
    def __init__(self, features):
        super().__init__()
        self.bias = torch.nn.Parameter(torch.randn(features))

    def forward(self, x):
        return torch.nn.functional.silu(x + self.bias)


def get_inputs():
    return [torch.randn(512, 1000)]


def get_init_inputs():
    return [1000]
