"""The array library's own transpose: CuPy on a GPU, NumPy on the emulator."""

from typing import Any


def transpose(xp: Any, x: Any, y: Any) -> None:
    xp.copyto(y, x.T)
