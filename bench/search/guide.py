"""Picking the most promising choices, by a model of the costs so far."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from bench.model.grid import Choice, Grid
from bench.search.allowed import Allowed
from bench.search.features import Features, Floats, Indices
from bench.search.process import BLAS, Process

# A fit takes the cube of its points, so it gets the best and the latest up to this many.
MAX_POINTS = 128
# The candidates: each leader with one axis changed, to up to MAX_STEPS other rows; parents with about CHANGES axes
# changed; and choices at random.
LEADERS = 4
MAX_STEPS = 24
PARENTS = 16
CHANGES = 2.5
MUTANTS = 600
STRANGERS = 400
# For asking the grid's conditions about one batch, in `Allowed`'s units.
CHECK_EFFORT = 15_000


class Guide:
    def __init__(self, grid: Grid, allowed: Allowed, seed: int) -> None:
        self._sizes = np.array(grid.sizes)
        self._allowed = allowed
        self._random = np.random.default_rng(seed)
        self._features = Features(grid)
        self._process = Process(self._features.traits)

    def pick(self, count: int, costs: Mapping[Choice, float | None], pending: Collection[Choice]) -> list[Choice]:
        """Up to `count` allowed choices that are neither told nor `pending`, the most promising first."""
        ranked = sorted(costs, key=lambda choice: costs[choice] or np.inf)
        studied = ranked
        if len(ranked) > MAX_POINTS:
            studied = list(dict.fromkeys([*ranked[: MAX_POINTS // 2], *reversed(list(costs))]))[:MAX_POINTS]
        found = dict.fromkeys(map(tuple, self._candidates(np.array(ranked[:PARENTS])).tolist()))
        candidates = [choice for choice in found if choice not in costs and choice not in pending]
        if not candidates:
            return []
        points = self._features.of(np.array([*studied, *pending, *candidates]))
        measured, waiting, fresh = np.split(points, [len(studied), len(studied) + len(pending)])
        with BLAS.limit(limits=1):
            self._process.fit(measured, _scores([costs[choice] for choice in studied]))
            forecast = self._process.forecast(fresh, waiting)
            picked: list[Choice] = []
            unseen = np.ones(len(candidates), dtype=bool)
            limit = self._allowed.effort + CHECK_EFFORT
            for _ in range(count):
                order = np.argsort(-forecast.gains())
                for index in order[unseen[order]].tolist():
                    if self._allowed.effort > limit:
                        break
                    unseen[index] = False
                    if candidates[index] in self._allowed:
                        picked.append(candidates[index])
                        forecast.take(index)
                        break
        return picked

    def _candidates(self, best: Indices) -> Indices:
        random, sizes = self._random, self._sizes
        parts = [random.integers(sizes, size=(STRANGERS, len(sizes)))]
        for leader in best[:LEADERS]:
            for axis, size in enumerate(sizes):
                rows = np.arange(size) if size <= MAX_STEPS else random.integers(size, size=MAX_STEPS)
                near = np.tile(leader, (len(rows), 1))
                near[:, axis] = rows
                parts.append(near)
        parents = best[random.integers(len(best), size=MUTANTS)]
        changed = random.random(parents.shape) < CHANGES / (sizes > 1).sum()
        parts.append(np.where(changed, random.integers(sizes, size=parents.shape), parents))
        return np.vstack(parts)


def _scores(costs: Sequence[float | None]) -> Floats:
    """Ranks, so that a very slow point does not flatten the rest. Failures share the lowest."""
    speeds = np.array([1 / cost if cost else 0.0 for cost in costs])
    return np.asarray(np.searchsorted(np.sort(speeds), speeds) / len(speeds))
