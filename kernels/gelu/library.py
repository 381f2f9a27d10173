"""GELU as an array library's user writes it."""

import math
from typing import Any

import cupy
import numpy as np

SCALE = math.sqrt(2 / math.pi)


def _gelu(x: Any) -> Any:
    tanh = np.tanh if isinstance(x, np.ndarray) else cupy.tanh
    return 0.5 * x * (1 + tanh(SCALE * (x + 0.044715 * x**3)))


_fused = cupy.fuse(_gelu)


def separate(x: Any) -> Any:
    """Eight kernels, each of which writes a whole array."""
    return _gelu(x)


def fuse(x: Any) -> Any:
    return _fused(x)
