from typing import Any


def correlate(xp: Any, image: Any, weights: Any, height: int, width: int, taps: int) -> Any:
    """Naming `xp` keeps the arrays on the GPU."""
    result = xp.zeros((height, width))
    for dy in range(taps):
        for dx in range(taps):
            result += weights[dy, dx] * image[dy : dy + height, dx : dx + width]
    return result
