"""The product as a plain C loop makes it: in fp32, along k in order, and rounded after every operation."""

from typing import Any

import numpy as np


def product(alpha: float, a: Any, b: Any, beta: float, c: Any) -> Any:
    a, b, c = (matrix.astype(np.float32) for matrix in (a, b, c))
    sums = np.zeros_like(c)
    for column, row in zip(a.T, b, strict=True):
        sums += np.outer(column, row)
    return np.float32(alpha) * sums + np.float32(beta) * c
