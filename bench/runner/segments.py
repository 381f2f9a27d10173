"""A run's segments, which say where, when and from which commit its points were measured."""

import platform
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib import metadata
from pathlib import Path

from bench.model.records import Conditions, Segment
from bench.model.run import Run
from bench.model.space import Space
from bench.runner.git import GitError, git
from bench.store.writer import RunWriter, now


class Segments:
    """Starts a new segment for each card, and whenever the conditions on one have changed."""

    def __init__(self, writer: RunWriter, space: Space, earlier: Run | None) -> None:
        self._writer = writer
        self._folder = space.folder
        self._changed = space.info if earlier and earlier.suite != space.info else None
        self._next = earlier.next_segment_index if earlier else 0
        self._current: dict[str | None, tuple[Conditions, int]] = {}

    def index(self, conditions: Conditions) -> int:
        if conditions != self._current.get(conditions.card_id, (None, 0))[0]:
            self._writer.append(self._segment(conditions))
            self._current[conditions.card_id] = conditions, self._next
            self._changed, self._next = None, self._next + 1
        return self._current[conditions.card_id][1]

    def _segment(self, conditions: Conditions) -> Segment:
        commit = _ask_git(self._folder, "rev-parse", "HEAD")
        edits = commit and _ask_git(self._folder, "status", "--porcelain", "--untracked-files=no")
        return Segment(
            **vars(replace(conditions, versions=own_versions() | conditions.versions)),
            index=self._next,
            started=now(),
            git_commit=commit,
            git_dirty=None if edits is None else bool(edits),
            suite=self._changed,
        )


@cache
def own_versions() -> dict[str, str]:
    python = {"python": platform.python_version()}
    try:
        return {"bench": metadata.version("roofbench")} | python
    except metadata.PackageNotFoundError:
        return python


def _ask_git(folder: Path, *arguments: str) -> str | None:
    with suppress(GitError):
        return git(folder, *arguments, limit_s=10)
    return None
