"""How large an array's values are, leaving aside zeros, infinities and masks."""

import math
from dataclasses import dataclass

import numpy as np

from bench.devices.interface import Device, NDArray

SAMPLE = 4096
# Values that stand this many times above all the smaller ones, and above 1, are a mask such as -1e9.
MASK_GAP = 100


@dataclass(frozen=True)
class Magnitudes:
    """All zero for an array that has no values to go by."""

    median: float = 0
    rms: float = 0
    largest: float = 0

    def typical(self, medians: float) -> float:
        """The root mean square, but no more than this many medians, however large a few values are."""
        return min(self.rms, medians * self.median)


def sample_of(device: Device, values: NDArray) -> NDArray:
    """On the host: the first value, the last, and others at a step that no row's length divides."""
    flat = device.xp.asarray(values).reshape(-1)
    step = max(flat.size // SAMPLE, 1)
    while math.gcd(step, flat.size) > 1:
        step += 1
    parts = [flat] if step == 1 else [flat[::step], flat[-1:]]
    return np.concatenate([device.to_numpy(part) for part in parts]).astype(np.float64)


def magnitudes(device: Device, values: NDArray) -> Magnitudes:
    sizes = np.abs(sample_of(device, values))
    sizes = np.sort(sizes[np.isfinite(sizes) & (sizes > 0)])
    if gaps := np.flatnonzero(sizes[1:] / MASK_GAP > np.maximum(sizes[:-1], 1)).tolist():
        sizes = sizes[: gaps[0] + 1]
    if not sizes.size:
        return Magnitudes()
    largest = float(sizes[-1])
    return Magnitudes(float(sizes[sizes.size // 2]), largest * math.sqrt(np.mean((sizes / largest) ** 2)), largest)
