"""Each problem's winner, and the fewest configurations that serve all the problems."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bench.errors import BenchError
from bench.model.records import Result
from bench.model.run import Run

# The fewest configurations keep every problem within this share of its best.
MARGIN = 0.02


@dataclass(frozen=True)
class Pick:
    """A row of the run, and by what share its cost is over that of its problem's winner."""

    row: int
    excess: float


def costs_of(run: Run) -> dict[int, float]:
    """The cost of each row that was timed in full. A race has overruled what its points measured apart."""
    rows = {result.key: row for row, result in enumerate(run.results) if result.status == "ok"}
    costs = {row: cost for row in rows.values() if (cost := run.results[row].cost(run.objective))}
    floors = {}
    for winner in run.winners.values():
        if (row := rows.get(winner.key)) in costs:
            floors[run.contest(run.results[row])] = least = costs[row]
            raced = {rows[key]: over for key, over in winner.rivals.items() if key in rows}
            costs |= {rival: least * (1 + over / 100) for rival, over in raced.items()}
    for row, cost in costs.items():
        result = run.results[row]
        if result.key not in run.winners and (least := floors.get(run.contest(result), 0)) >= cost:
            costs[row] = float(np.nextafter(least, np.inf))
    return costs


def contenders(run: Run, kernel: str | None = None) -> list[list[Pick]]:
    """For each problem, its verified points from best to worst. The baseline competes only where it is alone."""
    costs, problems = costs_of(run), defaultdict[object, list[int]](list)
    for row in costs:
        if (result := run.results[row]).verified and kernel in (None, result.kernel):
            problems[run.problem(result)].append(row)
    if not problems:
        raise BenchError(f"The run of '{run.suite.name}' has no point that is verified and timed, so none can win.")
    found = []
    for rows in problems.values():
        ranked = sorted([r for r in rows if run.results[r].kernel != run.suite.baseline] or rows, key=costs.__getitem__)
        found.append([Pick(row, costs[row] / costs[ranked[0]] - 1) for row in ranked])
    return found


def best(run: Run, kernel: str | None = None) -> list[Pick]:
    return [picks[0] for picks in contenders(run, kernel)]


def fewest(run: Run, kernel: str | None = None) -> list[Pick]:
    """For each problem, the best of the smallest set of configurations that keeps all within the margin."""
    close = [
        {configuration(run, run.results[pick.row]): pick for pick in reversed(picks) if pick.excess <= MARGIN}
        for picks in contenders(run, kernel)
    ]
    kept = _smallest_cover([{name: pick.excess for name, pick in each.items()} for each in close])
    return [min((each[name] for name in each if name in kept), key=lambda pick: pick.excess) for each in close]


def configuration(run: Run, result: Result) -> tuple[object, ...]:
    return result.kernel, *run.suite.tuning(result.params).items()


def _smallest_cover(problems: Sequence[dict[tuple[object, ...], float]]) -> set[tuple[object, ...]]:
    """Exact. Among sets of one size, it prefers configurations that lose little where they serve."""
    from scipy import optimize

    names = list(dict.fromkeys(name for problem in problems for name in problem))
    excesses = np.array([[problem.get(name, np.nan) for name in names] for problem in problems])
    prices = 1 + np.nanmean(excesses, axis=0) / MARGIN / (len(problems) + 1)
    served = optimize.LinearConstraint(np.isfinite(excesses).astype(float), lb=1)
    taken = optimize.milp(prices, constraints=served, integrality=1, bounds=(0, 1), options={"mip_rel_gap": 0}).x
    return {name for name, share in zip(names, taken, strict=True) if share > 0.5}
