"""What the probes compute. Functions run in NumPy, which spares `bench device` the compiling of CuPy's kernels."""

from typing import Any


def product(a: Any, b: Any) -> Any:
    return a @ b.T


def coarse_product(a: Any, b: Any) -> Any:
    """fp8 holds only the top four bits exactly."""
    return product(a >> 4, b >> 4)


def warp_product(a: Any, b: Any) -> Any:
    return product(a[:16], b[:64])


def coarse_warp_product(a: Any, b: Any) -> Any:
    return coarse_product(a[:16], b[:64])
