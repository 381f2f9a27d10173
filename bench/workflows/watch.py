"""Staying up, and measuring what each save has changed. Every round resumes one run file."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from bench.compiler.sources import Stamp, stamp_of
from bench.errors import BenchError
from bench.model.records import Result
from bench.model.space import Space
from bench.runner.executor import Executor
from bench.runner.options import Options
from bench.runner.progress import Observer, quietly
from bench.runner.recording import recording
from bench.runner.runner import Runner
from bench.workflows.run import load_suites, space_on

# The files are few and known, and polling them also works over NFS and under WSL, where inotify does not.
POLL_S = 0.02
# After a failure, the remedy may be in a file that nothing has read yet.
SOURCE_SUFFIXES = (".cu", ".cuh", ".h", ".hpp", ".inc", ".inl", ".py", ".npy", ".yaml", ".yml")


@dataclass(frozen=True)
class Round:
    """The points that one round ran, each with its result before; or the `error` that stopped it."""

    changes: list[tuple[Result, Result | None]]
    error: str | None = None


class Watch:
    def __init__(self, executor: Executor, suite: str, options: Options) -> None:
        self.path = options.resume
        self._executor = executor
        self._suite = suite
        self._options = options
        self._files: set[Path] = set()
        self._failing = False

    def first_round(self, observe: Observer) -> None:
        """Bad input raises here. Later it is only reported."""
        self._round({}, observe)
        self._options = replace(self._options, out=None, resume=self.path, keep_failures=True)

    def later_rounds(self, wait: Callable[[float], None] = time.sleep) -> Iterator[Round]:
        """Each round that has news."""
        stamps: dict[Path, Stamp] = {}
        last = Round([])
        while True:
            # A file that the last round was the first to read counts as saved: it may have been, since.
            while (now := self._stamps()) == stamps:
                wait(POLL_S)
            # An editor may save in several steps.
            while now != stamps:
                wait(POLL_S)
                stamps, now = now, self._stamps()
            try:
                this = self._round(stamps, quietly)
            except (BenchError, OSError) as error:
                this, self._failing = Round([], str(error)), True
            if this.changes or this.error != last.error:
                yield this
            last = this

    def _round(self, stamps: dict[Path, Stamp], observe: Observer) -> Round:
        """Ends early if one of `stamps` changes."""
        (suite,) = load_suites([self._suite], self._options)
        self._files.update(suite.files)
        space = space_on(self._executor, suite, searched=bool(self._options.searching))
        with Runner(self._executor) as runner:
            this = self._measure(runner, space, stamps, observe)
            self._files |= runner.sources.paths
        return this

    def _measure(self, runner: Runner, space: Space, stamps: dict[Path, Stamp], observe: Observer) -> Round:
        changes, self._failing = [], False
        with recording(runner, space, self._options, observe) as opened, closing(opened.sweep()) as results:
            self.path, before = opened.path, opened.earlier.results if opened.earlier else {}
            for finished in results:
                self._files.update(finished.point.files, (read.path for read in self._executor.reads))
                self._failing |= finished.result.status not in ("ok", "untimed")
                if finished.conditions:
                    changes.append((finished.result, before.get(finished.result.key)))
                    if self._saved_since(stamps):
                        break
        return Round(changes)

    @staticmethod
    def _saved_since(stamps: dict[Path, Stamp]) -> bool:
        return any(stamp_of(path) != stamp for path, stamp in stamps.items())

    def _stamps(self) -> dict[Path, Stamp]:
        nearby = _sources_in({file.parent for file in self._files}) if self._failing else ()
        return {path: stamp_of(path) for path in (*self._files, *nearby)}


def _sources_in(folders: Iterable[Path]) -> Iterator[Path]:
    for folder in folders:
        with suppress(OSError):
            yield from (path for path in folder.iterdir() if path.suffix in SOURCE_SUFFIXES and path.name[0] != ".")
