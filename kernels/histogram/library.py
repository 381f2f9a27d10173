"""The array library's own histogram: CuPy on a GPU, NumPy on the emulator."""

from typing import Any


def count(xp: Any, x: Any) -> Any:
    return xp.bincount(x, minlength=256)
