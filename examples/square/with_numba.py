from typing import Any

from numba import cuda


@cuda.jit
def square_kernel(x: Any, y: Any) -> None:
    i = cuda.grid(1)
    if i < x.size:
        y[i] = x[i] * x[i]


def square(n: int, x: Any, y: Any, stream: Any) -> None:
    """Numba has no current stream, so the launch names the one that is being timed."""
    square_kernel[(n + 255) // 256, 256, stream](x, y)
