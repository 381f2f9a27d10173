"""Settling a contest: its finalists are timed in turns, and the winner is then measured afresh."""

import math
import time
from dataclasses import replace

from bench.engine.task import Outcome, Task
from bench.model.records import Result, Winner
from bench.model.turns import change_between
from bench.runner.pairing import OWN_FAILURES
from bench.runner.recording import Recording
from bench.runner.runner import Runner, with_outcome
from bench.workflows.tuning.contest import Contest

# Within this share of the leader, a point may owe its place to luck; and within twice it, to its card.
FINALIST = 0.03
MOST_FINALISTS = 4
# A race of two ends when a difference of this share is clearly there, or clearly not.
FLOOR = 0.004
# A whole race takes about this many times as long as timing one point.
RACE_TIMINGS = 24
# And one heat for energy takes about this long.
ENERGY_RACE_S = 5


class Race:
    """Between the finalists of one contest, on the first card. No heat starts after the `deadline`."""

    def __init__(self, runner: Runner, recording: Recording, suite: str, contest: Contest, deadline: float) -> None:
        self._runner = runner
        self._recording = recording
        self._suite = suite
        self._contest = contest
        self._deadline = deadline
        self._executor = runner.executors[0]

    def run(self) -> Winner | None:
        contest = self._contest
        # Each time round, a point has failed a later check, and is out.
        while finalists := self._finalists():
            champion, *challengers = finalists
            logs = {champion: 0.0}
            for challenger in challengers:
                if time.monotonic() < self._deadline and (log := self._heat(challenger, champion)) is not None:
                    logs[challenger] = logs[champion] + log
                    champion = challenger if log < 0 else champion
            # The least of several times is too low, and a race loads the card more than one point does.
            # An earlier run's time may be another card's.
            if len(logs) > 1 or self._recording.earlier:
                self._measure(champion)
            if contest.results[champion].verified:
                contest.winner = contest.results[champion]
                over = {key: round(100 * math.expm1(log - logs[champion]), 2) for key, log in logs.items()}
                return Winner(key=champion, stopped=contest.stopped, rivals={k: over[k] for k in over if k != champion})
        contest.winner = None
        return None

    def _finalists(self) -> list[str]:
        """A brief look comes to be among them only where those that it lost to have failed since."""
        contest, margin = self._contest, 1 + FINALIST * min(len(self._runner.executors), 2)
        while True:
            able = (each for each in contest.results.values() if each.verified or each.status == "brief")
            ranked = sorted(filter(contest.cost, able), key=contest.rank)[:MOST_FINALISTS]
            close = [each for each in ranked if contest.rank(each) <= margin * contest.rank(ranked[0])]
            if not (brief := next((each for each in close if each.status == "brief"), None)):
                return [each.key for each in close]
            self._measure(brief.key)

    def _heat(self, challenger: str, champion: str) -> float | None:
        """The log of the challenger's cost over the champion's. None if either has failed."""
        contest, objective = self._contest, self._contest.objective
        if not (contest.results[challenger].verified and contest.results[champion].verified):
            return None
        new, base = contest.points[challenger], contest.points[champion]
        if new.set_up == base.set_up:
            binaries = {**self._runner.binaries(new, "run"), **self._runner.binaries(base, "run")}
            task = Task(self._suite, new, binaries, "run", base=base, floor=FLOOR, energy=objective == "energy")
            both = self._executor.run(task)
            if both.status in OWN_FAILURES:
                self._fail(champion if both.base else challenger, both)
                return None
            if both.measurement and both.base and both.base.measurement:
                if objective == "time":
                    return change_between(both.base.measurement, both.measurement, both.rounds).log
                return math.log((both.measurement.joules or math.inf) / (both.base.measurement.joules or math.inf))
        # They cannot share their arrays, or a process.
        first, second = self._measure(challenger), self._measure(champion)
        return math.log(contest.rank(first) / contest.rank(second)) if first.verified and second.verified else None

    def _measure(self, key: str) -> Result:
        (finished,) = self._recording.measure_on(0, [self._contest.points[key]])
        self._contest.note(finished.point, finished.result)
        return finished.result

    def _fail(self, key: str, outcome: Outcome) -> None:
        result = with_outcome(self._contest.results[key], replace(outcome, counts=None))
        self._recording.store(result, self._executor.conditions)
        self._contest.note(self._contest.points[key], result)


def race_s(contest: Contest) -> float:
    """About how long its race will take."""
    return RACE_TIMINGS * ((contest.leader and contest.leader.timing_wall_s) or 0) + ENERGY_RACE_S * (
        contest.objective == "energy"
    )
