"""The array library's own histogram: CuPy on a GPU, NumPy on the emulator."""

from typing import Any


def count(xp: Any, x: Any) -> Any:
    """CuPy's bincount takes nearly three times as long."""
    return xp.histogram(x, 256, (0, 256))[0]
