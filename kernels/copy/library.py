"""The array library's own copy: CuPy on a GPU, NumPy on the emulator."""

from typing import Any


def copy(xp: Any, x: Any, y: Any) -> None:
    """On a GPU this is cudaMemcpyAsync."""
    xp.copyto(y, x)
