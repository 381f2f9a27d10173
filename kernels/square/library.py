"""The array library's own square: CuPy on a GPU, NumPy on the emulator."""

from typing import Any


def square(xp: Any, x: Any, y: Any) -> None:
    xp.square(x, out=y)
