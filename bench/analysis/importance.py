"""Which axes matter to a kernel, judged from the points that a search has tried."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bench.model.records import Result, Value
from bench.model.run import Run

# A longer axis is cut into this many ranges, so that each has enough points.
MOST_LEVELS = 8
# Holds an effect near zero unless its points bear it out. It weighs as much as this many points that show none.
RIDGE = 0.3


@dataclass(frozen=True)
class Effect:
    """With all else equal, the cost at an axis's `worst` values is `ratio` times that at its `best`."""

    axis: str
    ratio: float
    best: str
    worst: str


def effects(run: Run, kernel: str) -> list[Effect]:
    """Largest first. The log of the cost is fitted as a sum: a term for the problem, and one for each axis's value."""
    results = [result for result in run.results if result.kernel == kernel and result.cost(run.objective)]
    tuned = dict.fromkeys(axis for result in results for axis in run.suite.tuning(result.params))
    levels = {axis: each for axis in tuned if len(set(each := _levels(axis, results))) > 1}
    terms = [(axis, level) for axis, each in levels.items() for level in dict.fromkeys(each)]
    if not terms:
        return []
    columns = [[each == level for each in levels[axis]] for axis, level in terms]
    data = np.array([*columns, np.log([result.cost(run.objective) or 0 for result in results])], dtype=float).T
    numbers: dict[object, int] = {}
    problems = np.array([numbers.setdefault(run.contest(result), len(numbers)) for result in results])
    for problem in numbers.values():
        data[problems == problem] -= data[problems == problem].mean(axis=0)
    design, logs = data[:, :-1], data[:, -1]
    fitted = dict(
        zip(terms, np.linalg.solve(design.T @ design + RIDGE * np.eye(len(terms)), design.T @ logs), strict=True)
    )
    found = []
    for axis in levels:
        best, *_, worst = sorted((term for term in terms if term[0] == axis), key=fitted.__getitem__)
        found.append(Effect(axis, float(np.exp(fitted[worst] - fitted[best])), best[1], worst[1]))
    return sorted(found, key=lambda effect: -effect.ratio)


def _levels(axis: str, results: Sequence[Result]) -> list[str]:
    values: list[Value] = [result.params.get(axis, "") for result in results]
    distinct = Counter(values)
    if len(distinct) <= MOST_LEVELS or any(isinstance(value, str) for value in distinct):
        return list(map(str, values))
    ordered = sorted(distinct)
    ranges = [[ordered[index] for index in each] for each in np.array_split(range(len(ordered)), MOST_LEVELS)]
    names = {value: f"{each[0]} to {each[-1]}" if each[1:] else str(value) for each in ranges for value in each}
    return [names[value] for value in values]
