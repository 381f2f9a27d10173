"""Loading the CuPy kernels that nearly every check uses.

CuPy compiles each form of each operation on first use, which takes 65 ms. On an empty cache that is two seconds, one
after another. Here they compile on all cores. A form that is missing from this list still works, and only comes later.
"""

from collections.abc import Callable

import cupy


def first_uses() -> list[Callable[[], object]]:
    x, single, mask = (cupy.empty(2, dtype) for dtype in ("float64", "float32", "bool"))
    return [
        # Fills and cases.
        lambda: x * 1.0,
        lambda: x + 1.0,
        lambda: x / 2.0,
        lambda: cupy.copyto(single, x),
        lambda: cupy.arange(2, dtype="float64"),
        lambda: cupy.floor(x),
        lambda: cupy.exp2(x),
        lambda: cupy.clip(x, 0.0, 1.0),
        lambda: cupy.copyto(x[::-1], cupy.empty_like(x)),
        lambda: cupy.empty(2, "uint8").fill(0xFF),
        # References and their bounds.
        lambda: single.astype("float64"),
        lambda: 1.0 * x,
        lambda: x * x,
        lambda: x + x,
        lambda: x - x,
        lambda: x <= 1.0,
        lambda: abs(x),
        lambda: cupy.sqrt(x),
        lambda: cupy.isfinite(x),
        lambda: cupy.fmin(x, 1.0),
        lambda: cupy.where(mask, x, 0.0),
        lambda: ~mask,
    ]
