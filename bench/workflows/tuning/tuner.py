"""Searching each contest in turn, within one budget."""

import heapq
import math
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from bench.errors import BenchError, SuiteError
from bench.model.records import Dropped, Tuning
from bench.model.space import Space
from bench.runner.options import Options
from bench.runner.progress import Observer
from bench.runner.recording import recording
from bench.runner.runner import Runner
from bench.store.reader import load_run
from bench.workflows.tuning.contest import FULL_SHARE, Contest, Name, weight
from bench.workflows.tuning.resuming import take_over
from bench.workflows.tuning.tries import Limit, Tries

# How many of the nearest problems a search learns from, and tries the winners of.
NEIGHBOURS = 8
# Kept back from a budget for trying the winners on each other's problems.
EXCHANGE_SHARE = 0.08


def tune(runner: Runner, space: Space, options: Options, observe: Observer) -> Path:
    asked = options.searching
    assert asked
    limit = Limit(time.monotonic() + asked.seconds, asked.points)
    if runner.emulating or runner.conditions.profiler:
        raise BenchError("A search needs true times, so it runs on a GPU, and not as a dry run or under a profiler.")
    done_in = options.resume or options.done_in
    objective = asked.objective or (load_run(done_in).objective if done_in else "time")
    contests: dict[Name, Contest] = {}
    for tunable in space.tunables():
        name = space.info.contest(tunable.kernel, tunable.sizes, tunable.cache)
        contests.setdefault(name, Contest(objective)).tunables.append(tunable)
    if not any(contest.about.checked for contest in contests.values()):
        raise SuiteError(
            f"'{space.info.name}' has nothing to verify its kernels against, and no unverified point can win. "
            "Give it `expect`, or in Python a reference."
        )
    options = replace(options, keep_failures=True, energy=options.energy or objective == "energy")
    others = _of_other_shards(list(contests), options.shard)
    contests = {name: contest for name, contest in contests.items() if name not in others}
    with recording(runner, space, options, observe) as opened:
        if earlier := opened.earlier:
            for key in take_over(earlier, runner, space, contests, others):
                opened.add(Dropped(key=key))
            if asked.only_changed and earlier.run.suite == space.info:
                contests = {name: each for name, each in contests.items() if each.outdated or not each.winner}
        tuning = Tuning(objective=objective, seed=asked.seed)
        _search_all(Tries(runner, opened, space.info, tuning, limit, observe), list(contests.values()), limit)
        if contests and not any(contest.results for contest in contests.values()):
            if any(contest.stopped == "budget" for contest in contests.values()):
                raise BenchError("The budget ran out before the first point was measured. Give it more time.")
            raise SuiteError(f"no point of '{space.info.name}' passes `where`, so there is nothing to run.")
        if options.trace:
            opened.trace([each.points[each.winner.key] for each in contests.values() if each.winner])
    return opened.path


def _of_other_shards(names: list[Name], shard: tuple[int, int] | None) -> set[Name]:
    """A shard takes whole problems, so that a kernel and its baseline share a card."""
    index, count = shard or (0, 1)
    own = set(list(dict.fromkeys(name[1:] for name in names))[index::count])
    return {name for name in names if name[1:] not in own}


def _search_all(tries: Tries, contests: list[Contest], whole: Limit) -> None:
    """Each gets its share of what is left. Small grids come first, so that all that they leave goes to the large."""
    shares = {contest: sum(map(weight, contest.tunables)) for contest in contests}
    contests = sorted(contests, key=lambda contest: shares[contest] >= FULL_SHARE)
    by_kernel = defaultdict[str, list[Contest]](list)
    for contest in contests:
        by_kernel[contest.about.kernel].append(contest)

    def nearest(contest: Contest) -> list[Contest]:
        """The other problems on which the same kernel has been tried, if it has anything to tune."""
        others = by_kernel[contest.about.kernel] if shares[contest] > 1 else []
        return heapq.nsmallest(
            NEIGHBOURS, (each for each in others if each.leader and each is not contest), contest.distance
        )

    exchanges = sum(len(same) * min(len(same) - 1, NEIGHBOURS) for same in by_kernel.values() if shares[same[0]] > 1)
    kept = EXCHANGE_SHARE if exchanges else 0
    if math.isfinite(whole.tries):
        # A search starts from the winners of those before it, which leaves half of the exchanges.
        kept = min(kept, exchanges / 2 / whole.tries)
    searching, left = tries.part(whole, 1 - kept), sum(shares.values())
    for contest in contests:
        stops = []
        for tunable in contest.tunables:
            stops.append(
                tries.search(contest, tunable, nearest(contest), tries.part(searching, weight(tunable) / left))
            )
            left -= weight(tunable)
        contest.stopped = next((stop for stop in stops if stop != "all tried"), "all tried")
        tries.settle(contest, whole)
    for contest in contests:
        if contest.stopped not in ("all tried", "roof"):
            tries.exchange(contest, nearest(contest), whole)
