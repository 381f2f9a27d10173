"""The array library's own addition: CuPy on a GPU, NumPy on the emulator."""

from typing import Any


def add(xp: Any, a: Any, b: Any, c: Any) -> None:
    xp.add(a, b, out=c)
