"""How a workflow tells its caller where it is."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

NEWS_EVERY_S = 1.0


@dataclass(frozen=True)
class Progress:
    """`path` is the run file that is being written, if any. `news` is the best that a search has found so far."""

    stage: str
    done: int
    total: int
    path: Path | None = None
    news: str = ""


Observer = Callable[[Progress], None]


def quietly(_: Progress) -> None:
    """The observer of a caller that does not ask."""


class NewsLines:
    """An observer for a log or a notebook: a line when a search has a new best, and one a second at most."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say
        self._said, self._when = "", -math.inf

    def __call__(self, now: Progress) -> None:
        if now.news not in ("", self._said) and time.monotonic() >= self._when + NEWS_EVERY_S:
            self._said, self._when = now.news, time.monotonic()
            self._say(f"{now.stage}: best so far {now.news}; {now.done:,} tried in all")
