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

# A grid of up to this many choices is tried whole, if the budget allows. A search would hardly stop sooner.
FEW = 128
# How many choices are out at a time. A wider window keeps more compilers busy, but picks from staler knowledge, so it
# grows with what is known. It does not follow the number of cores, so that a seed repeats on any machine.
MIN_WINDOW = 4
MAX_WINDOW = 64
WINDOW_PER_TRY = 1 / 8
# The model takes over once it has this many costs.
MIN_TOLD = 4
# In `Allowed`'s units of about 1 µs: for finding out if a grid is small, for a batch's random choices, and for finding
# any choice at all where the conditions allow very few.
LISTING_EFFORT = 100_000
DRAW_EFFORT = 15_000
LAST_EFFORT = 50_000_000
# A search no longer gains after this many tries without gaining this share, or after as many as its last gain took.
GAIN = 0.01
PATIENCE = 150


class Search:
    """Proposes choices in batches, and learns from the costs that it is told. None is the cost of a failure.

    `earlier` has the costs on similar problems, the most alike first. `tries` is the most that the caller will make.
    """

    def __init__(
        self, grid: Grid, seed: int, earlier: Sequence[Mapping[Choice, float | None]] = (), tries: float = math.inf
    ) -> None:
        self.costs: dict[Choice, float | None] = {}
        self._grid, self._seed, self._earlier, self._tries = grid, seed, earlier, tries
        self._allowed = Allowed(grid, seed)
        self._pending: dict[Choice, None] = {}
        self._walk = self._allowed.walk()
        self._all_proposed = False
        self._mark, self._gained_at = math.inf, 0

    def propose(self) -> list[Choice]:
        """Empty while enough choices are waiting for their costs, and when there are no more."""
        if self._all_proposed:
            return []
        if self._few is not None and sum(choice not in self.costs for choice in self._few) <= self._tries:
            self._all_proposed = True
            return self._take(FEW, [*self._favourites(), *self._few])
        window = min(max(int(len(self.costs) * WINDOW_PER_TRY), MIN_WINDOW), MAX_WINDOW)
        if len(self._pending) >= window:
            return []
        count = window + window // 4 - 1 - len(self._pending)
        batch = []
        if len(self.costs) >= MIN_TOLD:
            batch += self._take(count, self._guide.pick(count, self.costs, self._pending))
        else:
            batch += self._take((count + 1) // 2, self._favourites())
        batch += self._take(count - len(batch), self._allowed.within(DRAW_EFFORT, self._allowed.draws()))
        batch += self._take(count - len(batch), self._allowed.within(DRAW_EFFORT, self._walk))
        if not self._pending:
            batch += self._take(1, self._allowed.within(LAST_EFFORT, itertools.chain(self._walk, self._allowed.walk())))
            self._all_proposed = not batch
        return batch

    def tell(self, choice: Choice, cost: float | None) -> None:
        self._pending.pop(choice, None)
        self.costs[choice] = cost
        if cost is not None and cost < self._mark * (1 - GAIN):
            self._mark, self._gained_at = cost, len(self.costs)

    @property
    def exhausted(self) -> bool:
        """Whether it has been told the cost of every choice that it can find."""
        return self._all_proposed and not self._pending

    @property
    def gaining(self) -> bool:
        if self._all_proposed:
            return bool(self._pending)
        return len(self.costs) - self._gained_at < max(PATIENCE, self._gained_at)

    @cached_property
    def _few(self) -> list[Choice] | None:
        walk = self._allowed.walk()
        found = list(itertools.islice(self._allowed.within(LISTING_EFFORT, walk), FEW + 1))
        return found if len(found) <= FEW and not list(itertools.islice(walk, 1)) else None

    @cached_property
    def _guide(self) -> "Guide":
        from bench.search.guide import Guide  # scipy takes a while to load.

        return Guide(self._grid, self._allowed, self._seed)

    def _favourites(self) -> Iterator[Choice]:
        """The best on each earlier problem, then the second best, and so on."""
        rankings = [sorted((c for c in costs if costs[c]), key=lambda c: costs[c] or 0) for costs in self._earlier]
        turns = itertools.chain.from_iterable(itertools.zip_longest(*rankings))
        return (choice for choice in turns if choice is not None and choice in self._allowed)

    def _take(self, count: int, choices: Iterable[Choice]) -> list[Choice]:
        batch = []
        for choice in itertools.islice((c for c in choices if c not in self.costs and c not in self._pending), count):
            self._pending[choice] = None
            batch.append(choice)
        return batch
