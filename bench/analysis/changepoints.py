"""Where a series steps from one level to another."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

SHORTEST_LEVEL = 3
# A step is measured over this many values on each side, so that a slow drift is not taken for one.
NEARBY = 10
# The best of many possible splits has a large t by chance alone.
LEAST_T = 5
WORTH_A_LOOK_T = 2


def change_points(values: Sequence[float], floor: float) -> list[int]:
    """The index of the first value of each new level. `floor` is the least relative step; a lone spike is none."""
    logs = np.log(np.asarray(values, float))
    if len(logs) < 2 * SHORTEST_LEVEL or np.ptp(logs) < floor:
        return []
    # A median of three removes a spike, and leaves a step where it is.
    smooth = np.pad(np.median([logs[:-2], logs[1:-1], logs[2:]], axis=0), 1, mode="edge")
    edges = [0, *_splits(smooth, 0), len(logs)]
    while len(edges) > 2:
        steps = [
            abs(np.median(logs[edge : min(end, edge + NEARBY)]) - np.median(logs[max(start, edge - NEARBY) : edge]))
            for start, edge, end in zip(edges, edges[1:], edges[2:], strict=False)
        ]
        if min(steps) >= floor:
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
