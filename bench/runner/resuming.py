"""What a resumed run keeps, measures again and drops, so that it ends as a fresh run would."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from bench.errors import BenchError, SuiteError
from bench.model.point import Point
from bench.model.records import Result, SuiteInfo
from bench.model.run import Run
from bench.model.space import Space, size_of
from bench.model.status import FAILURES
from bench.runner.identity import Identity
from bench.runner.options import Options
from bench.runner.runner import Runner
from bench.runner.segments import own_versions
from bench.store.reader import load_run

# A point is measured again under another version of these, which make or check its code.
TOOLS = ("bench", "nvrtc", "cupy")


class EarlierRun:
    """Refuses a run that this one cannot be added to. `dropped` is filled as `with_others` comes to its end."""

    def __init__(self, path: Path, runner: Runner, space: Space, options: Options) -> None:
        self.run: Run = load_run(path)
        self.results = {result.key: result for result in self.run.results}
        self.dropped: list[str] = []
        self._runner = runner
        self._space = space
        self._options = options
        self._identity = Identity(runner.sources, space.folder)
        self._versions = own_versions() | runner.conditions.versions
        run, name = self.run, space.info.name
        if run.suite.name != name:
            raise BenchError(f"{path} is a run of '{run.suite.name}', not of '{name}'. Start a new run.")
        if run.header.against:
            raise BenchError(f"{path} compares two revisions, and cannot be added to. Start a new run.")
        if run.timed == runner.emulating:
            kind = "timed run" if run.timed else "dry run"
            raise BenchError(f"{path} is a {kind}, and a file cannot hold both kinds. Start a new run.")
        if run.gpu.name != runner.gpu.name:
            raise BenchError(f"{path} was run on {run.gpu.name}, and this is {runner.gpu.name}. Start a new run.")

    def current(self, unmeasured: Result) -> Result | None:
        """The stored result, if running the point again would add nothing."""
        stored = self.results.get(unmeasured.key)
        if not stored or self._options.again or not (self._options.keep_failures or self._complete(stored)):
            return None
        if self._options.energy and stored.status == "ok" and stored.joules is None:
            return None
        versions = self.run.segment_of(stored).versions
        same = (stored.problem_hash, stored.code_hash) == (unmeasured.problem_hash, unmeasured.code_hash)
        same &= all(versions.get(tool) == self._versions.get(tool) for tool in TOOLS)
        return stored if same and self._identity.files_unchanged(stored) else None

    def with_others(self, points: Iterable[Point]) -> Iterator[Point]:
        """Today's sweep, and then the stored points that the suite still gives under earlier --set options."""
        space, left, sizes = self._space, dict(self.results), set()
        for point in points:
            left.pop(point.key, None)
            sizes.add(size_of(space, point))
            yield point
        other_settings = {suite.settings for suite in self.run.suites} - {space.info.settings}
        for point in self._among(left, (replace(space.info, settings=each) for each in sorted(other_settings))):
            status = left.pop(point.key).status
            # A failure gives way to the same size with other params, which is how a setting is corrected.
            if status == "invalid" or (status in FAILURES and size_of(space, point) in sizes):
                self.dropped.append(point.key)
            else:
                yield point
        # What was edited out of the sweep is never run. It stays for as long as it is a true pass.
        for point in self._among(left, self.run.suites):
            if self._complete(left[point.key]) and self.current(self._runner.identify(space, point)):
                del left[point.key]
        self.dropped += left

    def _complete(self, result: Result) -> bool:
        """Anything else may have been the machine's fault: a missing compiler, a damaged cache, too little memory."""
        if self._runner.emulating:
            return result.status == "untimed" and (bool(result.checked_at) or not result.reason)
        return result.status == "ok" and not self.run.segment_of(result).profiler

    def _among(self, keys: dict[str, Result], sweeps: Iterable[SuiteInfo]) -> Iterator[Point]:
        for sweep in sweeps:
            if not keys:
                return
            with suppress(SuiteError):
                yield from (point for point in self._space.swept_as(sweep).points() if point.key in keys)
