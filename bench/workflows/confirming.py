"""Timing a night's suspects beside their last good commits, on tonight's card, and bisecting those that are red."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from bench.analysis.history import History, Judged
from bench.analysis.verdicts import Row, judge_pair
from bench.model import turns
from bench.model.records import Bisection, Pair, Result, short_commit
from bench.model.run import Run
from bench.model.status import FAILURES
from bench.runner.executor import Executor
from bench.runner.git import GitError, Repository
from bench.runner.identity import PACKAGE
from bench.runner.options import Options
from bench.runner.pairing import Pairing, Revision
from bench.runner.progress import Observer, Progress
from bench.runner.recording import recording
from bench.runner.runner import Runner
from bench.store.reader import load_run
from bench.suites.load import SuiteFile
from bench.workflows.against import suite_at
from bench.workflows.bisecting import Search, bisect
from bench.workflows.run import space_on


class Confirmation:
    """Adds its findings to the night's run file, so that a history gives the same verdicts whenever it is read."""

    def __init__(self, suite: SuiteFile, draft: Path, nights: History, executor: Executor, observe: Observer) -> None:
        self._suite = suite
        self._draft = draft
        self._nights = nights
        self._executor = executor
        self._observe = observe
        self._tree = Revision(space_on(executor, suite))

    def confirmed(self, run: Run, bisecting_s: float) -> Run:
        """The night with what was found. One with no suspects is left as it is."""
        if not self._pair_suspects(run):
            return run
        run = load_run(self._draft)
        return load_run(self._draft) if self._bisect_red(run, bisecting_s) else run

    def _pair_suspects(self, run: Run) -> bool:
        """Says whether there were any."""
        by_commit: dict[str | None, list[str]] = {}
        for key, judged in self._nights.judge(run).items():
            if self._is_suspect(key, judged):
                by_commit.setdefault(self._nights.expected[key].good.segment.git_commit, []).append(key)
        for commit, keys in by_commit.items():
            self._store(list(self._beside(commit, keys)))
        return bool(by_commit)

    def _bisect_red(self, run: Run, limit_s: float) -> bool:
        """Says whether there were any that their code had made so."""
        deadline, by_commit = time.monotonic() + limit_s, dict[str, dict[str, Row]]()
        for key, judged in self._nights.judge(run).items():
            pair, paired = run.pairs.get(key), judged.paired
            if judged.red and pair and pair.commit and paired and _is_from_code(pair, paired):
                by_commit.setdefault(pair.commit, {})[key] = _with_status(pair, paired)
        for good, rows in by_commit.items():
            with suppress(GitError):
                self._store(self._bisect(run, good, rows, deadline))
        return bool(by_commit)

    def _is_suspect(self, key: str, judged: Judged) -> bool:
        """Any change of code is one: a faster card would hide its cost."""
        expected = self._nights.expected.get(key)
        if not expected or not judged.night or judged.night.segment.profiler:
            return False
        changed = not judged.result.same_code(expected.good.result)
        return changed or judged.red or bool(judged.row.get("moved"))

    def _beside(self, commit: str | None, keys: Sequence[str]) -> Iterator[Pair]:
        try:
            repository = Repository.holding(self._suite.files[0])
            if not commit:
                raise GitError("its last good night has no commit")
            with suite_at(repository.commit(commit), repository, self._suite, self._executor) as base:
                yield from map(
                    self._if_as_it_was, self._pairs(self._tree, base, keys, f"beside {short_commit(commit)}")
                )
        except GitError as error:
            yield from (Pair(key=key, commit=commit, reason=str(error)) for key in keys)

    def _if_as_it_was(self, pair: Pair) -> Pair:
        good, before = self._nights.expected[pair.key].good, pair.before
        if pair.reason:
            return pair
        if not before:
            return replace(pair, reason="its last good commit has no such point")
        if before.status in (*FAILURES, "skipped"):
            verb = "builds" if before.status == "compile_error" else "runs"
            return replace(pair, reason=f"its last good commit no longer {verb}: {before.reason}")
        # Whether the files that Python read were committed is not known, so they count as changes.
        if good.segment.git_dirty and (before.code_hash != good.result.code_hash or _own_files(good.result)):
            return replace(pair, reason="its last good night had changes that were not committed")
        return pair

    def _pairs(self, new: Revision, base: Revision, keys: Sequence[str], stage: str) -> Iterator[Pair]:
        # A loss that is under the night's floor must still be seen, or it could not add up with later ones.
        wanted, floor = set(keys), min(self._nights.floor, turns.FLOOR)
        with Runner(self._executor) as runner:
            points = (point for point in new.space.points() if point.key in wanted)
            for done, pair in enumerate(Pairing(runner, new, base, floor).pairs(points), 1):
                self._observe(Progress(stage, done, len(keys)))
                yield pair

    def _bisect(self, run: Run, good: str, rows: dict[str, Row], deadline: float) -> list[Bisection]:
        repository, tonight = Repository.holding(self._suite.files[0]), run.segments[-1]
        commits: list[str | None] = [*repository.commits_after(good, head := tonight.git_commit or "HEAD")]
        if not commits and good != head:
            reason = "its last good commit is no ancestor of tonight's"
            return [
                Bisection(key=key, verdict=row["verdict"], good=good, bad=head, reason=reason)
                for key, row in rows.items()
            ]
        commits += [None] if tonight.git_dirty or not commits else []
        searches = {key: self._search(key, row, good, commits) for key, row in rows.items()}
        with suite_at(good, repository, self._suite, self._executor) as base:
            return list(bisect(searches, repository, partial(self._trial, run, repository, base), deadline))

    def _search(self, key: str, tonight: Row, good: str, commits: list[str | None]) -> Search:
        """It goes on from where an earlier night's stopped, and so has nothing to do if that one found the commit."""
        earlier = self._nights.expected[key].bisection_of(tonight["verdict"])
        if earlier and earlier.bad and earlier.bad in commits and earlier.good in (good, *commits):
            start = 0 if earlier.good == good else commits.index(earlier.good) + 1
            return Search(tonight, earlier.good, commits[start : commits.index(earlier.bad) + 1])
        return Search(tonight, good, list(commits))

    def _trial(
        self, run: Run, repository: Repository, base: Revision, commit: str, keys: Sequence[str]
    ) -> Iterator[tuple[str, Row]]:
        """Nothing for a commit whose suite cannot be run."""
        with suppress(GitError), suite_at(commit, repository, self._suite, self._executor) as tried:
            for pair in self._pairs(tried, base, keys, f"bisecting at {short_commit(commit)}"):
                yield pair.key, _with_status(pair, judge_pair(run, pair, self._nights.floor))

    def _store(self, records: Sequence[Pair | Bisection]) -> None:
        options = Options(self._suite.settings, resume=self._draft)
        with Runner(self._executor) as runner, recording(runner, self._tree.space, options, self._observe) as opened:
            for record in records:
                opened.add(record)


def _own_files(result: Result) -> bool:
    return any(not name.startswith(PACKAGE) for name in result.code_files or ())


def _is_from_code(pair: Pair, paired: Row) -> bool:
    return not pair.reason and paired["verdict"] in ("slower", "broken") and not pair.identical


def _with_status(pair: Pair, row: Row) -> Row:
    return row | {"status": pair.after and pair.after.status}
