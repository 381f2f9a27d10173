"""A search for the cheapest choice of a grid: when to propose, how many, and when to stop."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from bench.model.grid import Choice, Grid
from bench.search.allowed import Allowed

if TYPE_CHECKING:
    from bench.search.guide import Guide

FEW = 128
MIN_WINDOW = 8
MAX_WINDOW = 64
WINDOW_PER_TRY = 32 / 150
MIN_TOLD = 4
LISTING_EFFORT = 100_000
DRAW_EFFORT = 15_000
LAST_EFFORT = 50_000_000
GAIN = 0.01
PATIENCE = 150


class Search:
    """Proposes choices in batches, and learns from the costs that it is told."""

    def __init__(self, grid: Grid, seed: int, earlier: Sequence[Mapping[Choice, float | None]] = ()) -> None:
        self.costs: dict[Choice, float | None] = {}
        self._grid, self._seed, self._earlier = grid, seed, earlier
        self._allowed = Allowed(grid, seed)
        self._pending: dict[Choice, None] = {}
        self._walk = self._allowed.walk()
        self._exhausted = False
        self._mark, self._gained_at = math.inf, 0

    def propose(self) -> list[Choice]:
        if self._exhausted:
            return []
        if self._few is not None:
            self._exhausted = True
            return self._take(FEW, [*self._favourites(), *self._few])
        window = min(max(int(len(self.costs) * WINDOW_PER_TRY), MIN_WINDOW), MAX_WINDOW)
        if len(self._pending) >= window:
            return []
        count = window + window // 4 - 1 - len(self._pending)
        batch = []
        if len(self.costs) >= MIN_TOLD:
            batch += self._take(count, self._guide.pick(count, self.costs, self._pending))
        else:
            batch += self._take(count // 2, self._favourites())
        batch += self._take(count - len(batch), self._allowed.within(DRAW_EFFORT, self._allowed.draws()))
        batch += self._take(count - len(batch), self._allowed.within(DRAW_EFFORT, self._walk))
        if not self._pending:
            batch += self._take(1, self._allowed.within(LAST_EFFORT, itertools.chain(self._walk, self._allowed.walk())))
            self._exhausted = not batch
        return batch

    def tell(self, choice: Choice, cost: float | None) -> None:
        self._pending.pop(choice, None)
        self.costs[choice] = cost
        if cost is not None and cost < self._mark * (1 - GAIN):
            self._mark, self._gained_at = cost, len(self.costs)

    @property
    def gaining(self) -> bool:
        if self._exhausted:
            return bool(self._pending)
        return len(self.costs) - self._gained_at < max(PATIENCE, self._gained_at)

    @cached_property
    def _few(self) -> list[Choice] | None:
        walk = self._allowed.walk()
        found = list(itertools.islice(self._allowed.within(LISTING_EFFORT, walk), FEW + 1))
        return found if len(found) <= FEW and not list(itertools.islice(walk, 1)) else None

    @cached_property
    def _guide(self) -> "Guide":
        from bench.search.guide import Guide

        return Guide(self._grid, self._allowed, self._seed)

    def _favourites(self) -> Iterator[Choice]:
        rankings = [sorted((c for c in costs if costs[c]), key=lambda c: costs[c] or 0) for costs in self._earlier]
        turns = itertools.chain.from_iterable(itertools.zip_longest(*rankings))
        return (choice for choice in turns if choice is not None and choice in self._allowed)

    def _take(self, count: int, choices: Iterable[Choice]) -> list[Choice]:
        batch = []
        for choice in itertools.islice((c for c in choices if c not in self.costs and c not in self._pending), count):
            self._pending[choice] = None
            batch.append(choice)
        return batch
