"""Where a series steps from one level to another."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

SHORTEST_LEVEL = 2
# A step is measured over this many values on each side, so that a slow drift is not taken for one.
NEARBY = 10
# The best of many possible splits has a large t by chance alone.
LEAST_T = 5
WORTH_A_LOOK_T = 2
LEAST_DEVIATIONS = 4


def change_points(values: Sequence[float], floor: float) -> list[int]:
    """The index of the first value of each new level. `floor` is the least relative step; a lone spike is none."""
    logs = np.log(np.asarray(values, float))
    if len(logs) < 2 * SHORTEST_LEVEL or np.ptp(logs) < floor:
        return []
    # A median of three removes a spike, and leaves a step where it is.
    smooth = np.pad(np.median([logs[:-2], logs[1:-1], logs[2:]], axis=0), 1, mode="edge")
    edges = [0, *_splits(smooth, 0), len(logs)]
    # For normal noise, the median difference between neighbours is 0.95 standard deviations. Steps hardly move it.
    noise = float(np.median(np.abs(np.diff(logs))))

    @cache  # Taking out one edge changes only its neighbours'.
    def clearness(start: int, edge: int, end: int) -> float:
        """From 1 up, a step is past both the floor and the noise."""
        before, after = logs[max(start, edge - NEARBY) : edge], logs[edge : min(end, edge + NEARBY)]
        least = max(floor, LEAST_DEVIATIONS * noise * math.sqrt(1 / len(before) + 1 / len(after)))
        return float(abs(np.median(after) - np.median(before))) / least

    while len(edges) > 2:
        steps = list(map(clearness, edges, edges[1:], edges[2:]))
        if min(steps) >= 1:
            break
        del edges[1 + int(np.argmin(steps))]
    return edges[1:-1]


def _splits(values: NDArray[np.float64], offset: int) -> list[int]:
    """Binary segmentation."""
    if (count := len(values)) < 2 * SHORTEST_LEVEL:
        return []
    centred, left = values - values.mean(), np.arange(SHORTEST_LEVEL, count - SHORTEST_LEVEL + 1)
    explained = np.cumsum(centred)[left - 1] ** 2 * count / (left * (count - left))
    split = int(left[explained.argmax()])
    t = np.sqrt(explained.max() / max((centred @ centred - explained.max()) / (count - 2), 1e-18))
    if t < WORTH_A_LOOK_T:
        return []
    before, after = _splits(values[:split], offset), _splits(values[split:], offset + split)
    # A level that comes and goes hides from one split, and shows in the next.
    return [*before, offset + split, *after] if t >= LEAST_T or before or after else []
