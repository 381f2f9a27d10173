"""CuPy's saxpy, fused so that it is one kernel with no temporary."""

from typing import Any

import cupy


def _update(a: Any, x: Any, y: Any) -> None:
    y += a * x


_fused = cupy.fuse(_update)


def saxpy(a: float, x: Any, y: Any) -> None:
    _fused(x.dtype.type(a), x, y)
