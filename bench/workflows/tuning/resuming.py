"""Giving a search what an earlier run holds, without walking the sweep."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from bench.model.records import Result
from bench.model.space import Space
from bench.runner.resuming import EarlierRun
from bench.runner.runner import Runner
from bench.workflows.tuning.contest import Contest, Name


def take_over(
    earlier: EarlierRun, runner: Runner, space: Space, contests: Mapping[Name, Contest], others: Collection[Name]
) -> Iterator[str]:
    """Each contest gets its results that still hold. Yields the keys of those that do not, but leaves the `others`."""
    run, stored = earlier.run, defaultdict[Name, list[Result]](list)
    axes = {axis for suite in (*run.suites, space.info) for axis in suite.axes}
    for result in run.results:
        if (name := space.info.contest(result.kernel, result.params, result.cache)) not in others:
            stored[name].append(result)
    for name, results in stored.items():
        contest = contests.get(name)
        points = {result.key: point for result in results if (point := space.point_of(result, axes))}
        # After an edit, finding out that each is outdated would take compiling them all.
        probe = next((each.key for each in results if each.verified and each.key in points), None)
        if probe and not earlier.current(runner.identify(space, points[probe])):
            points = {}
        runner.builds.start(points.values(), "plan")
        for result in results:
            point = points.get(result.key)
            # A loser by time may not be one by energy.
            unsettled = result.status == "brief" and contest and contest.objective != run.objective
            if not point or unsettled or not earlier.current(runner.identify(space, point)):
                yield result.key
                if contest:
                    contest.outdated.append(result)
            elif contest:
                contest.note(point, result)
                contest.winner = result if result.key in run.winners else contest.winner
