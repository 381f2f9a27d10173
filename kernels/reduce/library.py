"""The array library's own sum: CuPy on a GPU, NumPy on the emulator."""

from typing import Any


def add_up(x: Any) -> Any:
    return x.sum()
