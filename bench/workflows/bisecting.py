"""Finding the commit at which each red point turned so, by timing commits beside its last good one."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from bench.analysis.verdicts import COMPARED, Row
from bench.model.records import Bisection
from bench.runner.git import Repository

# Given a commit and keys, each of those points' verdicts there, against the good commit.
Trial = Callable[[str, Sequence[str]], Iterable[tuple[str, Row]]]


@dataclass
class Search:
    """The first bad commit is among `commits`, which follow `good`. The last of them is bad; None is the working tree.

    `tonight` is the verdict that made the point red.
    """

    tonight: Row
    good: str
    commits: list[str | None]
    untestable: set[str] = field(default_factory=set)

    @property
    def next_commit(self) -> str | None:
        """The one nearest to the middle that is not known to be untestable."""
        middle = (len(self.commits) - 2) / 2
        places = sorted(range(len(self.commits) - 1), key=lambda place: abs(place - middle))
        return next((self.commits[place] for place in places if self.commits[place] not in self.untestable), None)

    def learn(self, commit: str, row: Row | None) -> None:
        bad, place = row and self._is_bad(row), self.commits.index(commit)
        if bad is None:
            self.untestable.add(commit)
        elif bad:
            del self.commits[place + 1 :]
        else:
            self.good, self.commits = commit, self.commits[place + 1 :]

    def _is_bad(self, row: Row) -> bool | None:
        """A commit is bad once it has half of tonight's slowdown, so that a small, earlier loss is not blamed."""
        verdict = row["verdict"]
        if self.tonight["verdict"] == "broken":
            if verdict == "broken":
                return row["status"] == self.tonight["status"] or None
            return False if verdict in COMPARED else None
        half = self.tonight["change_pct"] / 2
        if verdict in ("same", "faster", "slower"):
            return bool(row.get("change_pct", 0) > half)
        if (
            verdict == "unsure"
            and "change_low_pct" in row
            and not row["change_low_pct"] <= half <= row["change_high_pct"]
        ):
            return bool(row["change_pct"] > half)
        return None


def bisect(
    searches: Mapping[str, Search], repository: Repository, trial: Trial, deadline: float
) -> Iterator[Bisection]:
    """Points whose searches need the same commit share its checkout. `deadline` is by time.monotonic."""
    while time.monotonic() < deadline:
        if not (commit := next(filter(None, (search.next_commit for search in searches.values())), None)):
            break
        waiting = [key for key, search in searches.items() if search.next_commit == commit]
        for key, row in trial(commit, list(waiting)):
            searches[key].learn(commit, row)
            waiting.remove(key)
            if time.monotonic() >= deadline:
                break
        else:
            for key in waiting:
                searches[key].learn(commit, None)
    for key, search in searches.items():
        bad, reason = search.commits[-1], None
        if len(search.commits) > 1:
            reason = "the time for bisecting ran out" if search.next_commit else "those between could not be timed"
        yield Bisection(
            key=key,
            verdict=search.tonight["verdict"],
            good=search.good,
            bad=bad,
            subject=bad and repository.subject(bad),
            reason=reason,
        )
