"""Staying up, and searching again where a save has changed a kernel or its problem."""

from dataclasses import replace
from pathlib import Path

from bench.compiler.sources import Stamp
from bench.model.records import Result
from bench.model.run import Run
from bench.model.space import Space
from bench.model.status import FAILURES
from bench.runner.progress import Observer, Progress
from bench.runner.resuming import EarlierRun
from bench.runner.runner import Runner
from bench.store.reader import load_run
from bench.workflows.tuning.tuner import tune
from bench.workflows.watch import Round, Watch


class _SavedAgainError(Exception):
    pass


class TuningWatch(Watch):
    """A round's changes are the winners that it has found, each with the winner before it."""

    def _measure(self, runner: Runner, space: Space, stamps: dict[Path, Stamp], observe: Observer) -> Round:
        options, before = self._options, {}
        assert options.searching
        if stamps and self.path:
            earlier = EarlierRun(self.path, runner, space, replace(options, keep_failures=True))
            before = _winners(earlier.run)
            if broken := self._broken(runner, space, earlier):
                self._failing = True
                return Round([], f"{broken.kernel}: {broken.status}: {broken.reason}")
            options = replace(options, searching=replace(options.searching, only_changed=True))

        def after_each_try(progress: Progress) -> None:
            self._files.update(read.path for read in self._executor.reads)
            observe(progress)
            if self._saved_since(stamps):
                raise _SavedAgainError

        try:
            self.path = tune(runner, space, options, after_each_try)
        except _SavedAgainError:
            return Round([])
        run = load_run(self.path)
        self._failing = not run.passed
        found = _winners(run)
        # A kernel that has no winner is shown by its last try.
        shown = {run.contest(result): result for result in run.results} | found
        return Round([(now, before.get(contest)) for contest, now in shown.items() if now != before.get(contest)])

    def _broken(self, runner: Runner, space: Space, earlier: EarlierRun) -> Result | None:
        """A typo would fail every try, and those failures would replace all that says where to look."""
        winners = (space.point_of(each, earlier.run.suite.axes) for each in _winners(earlier.run).values())
        tried = (each.result for each in runner.results(space, filter(None, winners), earlier.current))
        return next((result for result in tried if result.status in FAILURES), None)


def _winners(run: Run) -> dict[object, Result]:
    return {run.contest(result): result for result in run.results if result.key in run.winners}
