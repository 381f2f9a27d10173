"""Finding the choices that a grid's conditions allow, while calling the conditions as seldom as possible."""

import math
import random
from collections.abc import Iterable, Iterator

from bench.model.grid import Choice, Condition, Grid

# Effort is counted in look-ups of about 1 µs, and not by a clock, so that a seed repeats. A call takes about 100 µs.
CALL_EFFORT = 100
# A draw that has met this many dead ends starts again, since one of its first rows is probably to blame.
DEAD_ENDS = 64


class Allowed:
    """The choices that a grid allows. Remembers each condition's answers, and counts the effort spent."""

    def __init__(self, grid: Grid, seed: int) -> None:
        self.effort = 0
        self._sizes = grid.sizes
        self._random = random.Random(seed)
        self._conditions = sorted(grid.conditions, key=self._combinations)
        self._answers: list[dict[Choice, bool]] = [{} for _ in self._conditions]
        # A walk sets the axes of the narrowest conditions first, and asks each condition as soon as its axes are set.
        named = [axis for condition in self._conditions for axis in condition.axes]
        self._order = list(dict.fromkeys([*named, *range(len(self._sizes))]))
        self._due: list[list[int]] = [[] for _ in range(len(self._sizes) + 1)]
        for number, condition in enumerate(self._conditions):
            self._due[max((self._order.index(axis) + 1 for axis in condition.axes), default=0)].append(number)

    def __contains__(self, choice: Choice) -> bool:
        return self._meets(choice, range(len(self._conditions)))

    def walk(self) -> Iterator[Choice | None]:
        """Every allowed choice once, depth first in a random order. None marks a dead end, so a caller can give up."""
        return self._descend([0] * len(self._sizes), 0)

    def draws(self) -> Iterator[Choice | None]:
        """Allowed choices at random, without end. None marks a draw that found nothing."""
        while True:
            steps = zip(range(DEAD_ENDS), self.walk(), strict=False)
            yield next((choice for _, choice in steps if choice is not None), None)

    def within(self, effort: int, choices: Iterable[Choice | None]) -> Iterator[Choice]:
        """Those of `choices` that come before `effort` more is spent."""
        limit = self.effort + effort
        for choice in choices:
            if choice is not None:
                yield choice
            if self.effort >= limit:
                return

    def _descend(self, indices: list[int], depth: int) -> Iterator[Choice | None]:
        if not self._meets(tuple(indices), self._due[depth]):
            yield None
        elif depth == len(indices):
            yield tuple(indices)
        else:
            axis = self._order[depth]
            for index in self._shuffled(self._sizes[axis]):
                indices[axis] = index
                yield from self._descend(indices, depth + 1)

    def _shuffled(self, size: int) -> Iterator[int]:
        """Fisher and Yates's shuffle of range(size), made lazy for the sake of long axes."""
        moved: dict[int, int] = {}
        for last in reversed(range(size)):
            self.effort += 1
            picked = self._random.randint(0, last)
            yield moved.get(picked, picked)
            moved[picked] = moved.pop(last, last)

    def _meets(self, choice: Choice, numbers: Iterable[int]) -> bool:
        self.effort += 1
        for number in numbers:
            condition, answers = self._conditions[number], self._answers[number]
            key = tuple([choice[axis] for axis in condition.axes])
            self.effort += 1
            if key not in answers:
                self.effort += CALL_EFFORT
                answers[key] = condition.holds(choice)
            if not answers[key]:
                return False
        return True

    def _combinations(self, condition: Condition) -> int:
        return math.prod(self._sizes[axis] for axis in condition.axes)
