"""The options of a run, and the points that they choose."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bench.errors import BenchError
from bench.model.point import Point
from bench.model.space import Space
from bench.runner.searching import Searching


@dataclass(frozen=True)
class Options:
    """`emit` names the kinds of code to write beside the run file: ptx, sass. `points` are ids; none means all.

    With `again`, resuming measures even what the run already holds; with `keep_failures`, it tries a point that failed
    only if that has changed. `shard` is (index, count) of a share of the problems, and `done_in` another run, whose
    points are left out as resuming would. With `searching`, only the points that a search chooses are run.
    """

    settings: Sequence[str] = ()
    out: Path | None = None
    resume: Path | None = None
    trace: bool = False
    emit: Sequence[str] = ()
    points: Sequence[str] = ()
    again: bool = False
    keep_failures: bool = False
    shard: tuple[int, int] | None = None
    done_in: Path | None = None
    energy: bool = False
    searching: Searching | None = None
    file: str | None = None

    @classmethod
    def given(
        cls, settings: str | Sequence[str], out: str | Path | None, resume: str | Path | None, **others: Any
    ) -> "Options":
        """From the arguments of a call in Python."""
        listed = [settings] if isinstance(settings, str) else settings
        return cls(listed, Path(out) if out else None, Path(resume) if resume else None, **others)

    def naming(self, suite: str | Path) -> "Options":
        """With the suite's `file`, for the commands that its report suggests."""
        return replace(self, file=Path(suite).name if Path(suite).is_absolute() else str(suite))


def chosen_points(space: Space, ids: Sequence[str]) -> Iterator[Point]:
    """The whole sweep; or the points with these ids, in the order in which they were asked for."""
    if not ids:
        return space.points()
    found: dict[str, Point | None] = dict.fromkeys(ids)
    missing = set(ids)
    for point in space.points():
        if point.id in missing:
            found[point.id] = point
            missing.remove(point.id)
        if not missing:
            return filter(None, found.values())
    raise BenchError(f"'{space.info.name}' has no point {min(missing)}. Use the --set options that it was run with.")
