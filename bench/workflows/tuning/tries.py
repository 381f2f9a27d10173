"""Trying configurations: what a search proposes goes to the cards, and what they measure goes back to it."""

import math
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

from bench.analysis.numbers import cost_text
from bench.analysis.roofs import IMPOSSIBLE, Roofs
from bench.model.grid import Choice
from bench.model.point import Point
from bench.model.records import Stop, SuiteInfo, Tuning
from bench.model.tunable import Tunable
from bench.runner.ceilings import needed_by
from bench.runner.progress import Observer, Progress
from bench.runner.recording import Recording
from bench.runner.runner import Runner
from bench.search.search import Search
from bench.workflows.tuning.cards import Cards
from bench.workflows.tuning.contest import Contest
from bench.workflows.tuning.race import Race, race_s

# From this share of the measured roof, no configuration can gain more than the roof is uncertain by.
ROOF_SHARE = 0.99
# The most of a contest's time that is kept back for its race.
RACE_SHARE = 0.25


@dataclass(frozen=True)
class Limit:
    """A time on the monotonic clock, and a count of the points that have been tried."""

    deadline: float
    tries: float


@dataclass(frozen=True)
class Proposal:
    """Two choices are one point if they differ only in what the kernel does not use. Only the first is `new`."""

    choice: Choice
    point: Point | None
    new: bool


class Tries:
    def __init__(
        self, runner: Runner, opened: Recording, suite: SuiteInfo, tuning: Tuning, whole: Limit, observe: Observer
    ) -> None:
        self._runner = runner
        self._recording = opened
        self._suite = suite
        self._tuning = tuning
        self._most = 0 if math.isinf(whole.tries) else int(whole.tries)
        self._whole_deadline = whole.deadline
        self._observe = observe
        self._count = 0
        opened.add(tuning)
        observe(Progress(suite.name, 0, self._most, opened.path))

    def part(self, limit: Limit, share: float) -> Limit:
        """A share of what is left."""
        now, tries = time.monotonic(), share * (limit.tries - self._count)
        return Limit(now + share * (limit.deadline - now), self._count + (math.ceil(tries) if self._most else tries))

    def search(self, contest: Contest, tunable: Tunable, neighbours: Sequence[Contest], limit: Limit) -> Stop:
        sources = [(contest, contest.outdated), *((other, [*other.results.values()]) for other in neighbours)]
        earlier = [costs for other, results in sources if (costs := other.costs_on(tunable, results))]
        search = Search(tunable.grid, self._tuning.seed, earlier, limit.tries - self._count)
        for choice, cost in contest.costs_on(tunable, [*contest.results.values()]).items():
            search.tell(choice, cost)
        started, proposed, keys = time.monotonic(), deque[Proposal](), set(contest.results)
        with Cards(self._runner, self._recording, contest) as cards:
            while not self._at_roof(contest):
                room = limit.tries - self._count - len(cards)
                batch = _proposals(search.propose() if room > 0 else [], tunable, keys, room)
                proposed += batch
                if not proposed:
                    return "all tried" if search.exhausted else "budget"
                if not search.gaining:
                    return "no gain"
                points = [each.point for each in batch if each.point and each.new]
                if points and not contest.results and not len(cards):
                    self._recording.add_ceilings(needed_by(points), points)
                cards.deadline = self._deadline(contest, limit, started)
                cards.start(points)
                due = proposed.popleft()
                if due.new and not self._finish(cards, contest):
                    return "budget"
                search.tell(due.choice, contest.cost(contest.results[due.point.key]) if due.point else None)
        return "roof"

    def exchange(self, contest: Contest, neighbours: Sequence[Contest], limit: Limit) -> None:
        """Try the neighbours' winners, which a search that came before theirs has not seen."""
        winners = [other.winner.params for other in neighbours if other.winner]
        before, keys = self._count, set(contest.results)
        with Cards(self._runner, self._recording, contest) as cards:
            cards.deadline = limit.deadline
            for tunable in contest.tunables:
                choices = [choice for params in winners if (choice := tunable.choice_of(params)) is not None]
                batch = _proposals(choices, tunable, keys, limit.tries - self._count - len(cards))
                cards.start([each.point for each in batch if each.point and each.new])
            while len(cards) and self._finish(cards, contest):
                pass
        if self._count > before:
            self.settle(contest, limit)

    def settle(self, contest: Contest, limit: Limit) -> None:
        if winner := Race(self._runner, self._recording, self._suite.name, contest, limit.deadline).run():
            self._recording.add(winner)
        if contest.results:
            self._recording.add_ceilings(needed_by([*contest.results.values()]), [])

    def _deadline(self, contest: Contest, limit: Limit, started: float) -> float:
        """Until it has a leader, a contest may borrow the time of those that follow."""
        if not contest.leader:
            return self._whole_deadline
        return limit.deadline - min(race_s(contest), RACE_SHARE * max(limit.deadline - started, 0))

    def _finish(self, cards: Cards, contest: Contest) -> bool:
        if finished := cards.finish():
            self._count += 1
            about, suite, leader = contest.about, self._suite, contest.leader
            stage = ", ".join(filter(None, [about.kernel, suite.label(about.sizes, about.cache)]))
            where = leader and suite.label(suite.tuning(leader.params))
            news = cost_text(leader, contest.objective) + (f" at {where}" if where else "") if leader else ""
            self._observe(Progress(stage, self._count, self._most, self._recording.path, news))
        return finished

    def _at_roof(self, contest: Contest) -> bool:
        leader = contest.leader
        if contest.objective != "time" or not leader or not leader.time_us or not leader.verified:
            return False
        floor = Roofs.measured(self._runner.gpu, self._recording.ceilings).floor(leader)
        return bool(floor and ROOF_SHARE <= floor.time_us / leader.time_us <= IMPOSSIBLE)


def _proposals(choices: Sequence[Choice], tunable: Tunable, keys: set[str], room: float) -> list[Proposal]:
    """As many as give `room` new points at most. Their keys are added to `keys`."""
    found = []
    for choice in choices:
        point = tunable.point(choice)
        new = point is not None and point.key not in keys
        if point and new:
            if (room := room - 1) < 0:
                break
            keys.add(point.key)
        found.append(Proposal(choice, point, new))
    return found
