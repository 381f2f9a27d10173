"""CuPy's conversion, fused so that it is one kernel with no temporaries."""

from typing import Any

import cupy


def _gray(r: Any, g: Any, b: Any) -> Any:
    return (0.2989 * r.astype("float32") + 0.587 * g.astype("float32") + 0.114 * b.astype("float32")).astype("uint8")


_fused = cupy.fuse(_gray)


def convert(r: Any, g: Any, b: Any) -> Any:
    return _fused(r, g, b)
