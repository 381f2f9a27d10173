import torch


def eager(x: torch.Tensor) -> torch.Tensor:
    return x * x


@torch.compile(dynamic=False)
def compiled(x: torch.Tensor) -> torch.Tensor:
    return x * x
