"""What a search is asked for: how long it may go on, its seed, and what it makes least."""

import math
import re
from dataclasses import dataclass
from typing import cast, get_args

from bench.errors import BenchError
from bench.model.records import Objective

SECONDS = {"s": 1, "sec": 1, "second": 1, "m": 60, "min": 60, "minute": 60, "h": 3600, "hour": 3600}
_TIME = re.compile(rf"(\d+\.?\d*|\.\d+)\s*({'|'.join(SECONDS)})(?:(?<=[a-z]{{3}})s)?")


@dataclass(frozen=True)
class Searching:
    """With no `objective` it is a resumed search's, or else time. `only_changed` leaves standing winners alone."""

    seconds: float = math.inf
    points: float = math.inf
    seed: int = 0
    objective: Objective | None = None
    only_changed: bool = False

    @classmethod
    def of(cls, budget: str | int | None, seed: int, objective: str | None) -> "Searching":
        if not isinstance(seed, int) or seed < 0:
            raise BenchError(f"The seed is {seed!r}. Give a whole number, from 0 up.")
        if objective not in (None, *get_args(Objective)):
            raise BenchError(f"The objective is {objective!r}. Choose time or energy.")
        return cls(*_limits(budget), seed, cast(Objective | None, objective))


def _limits(budget: str | int | None) -> tuple[float, float]:
    """A whole number counts points, and a time has a unit."""
    if budget is None:
        return math.inf, math.inf
    text = str(budget).strip().lower()
    if re.fullmatch(r"\d{1,18}(_\d{3}){0,5}", text) and int(text):
        return math.inf, int(text)
    if (match := _TIME.fullmatch(text)) and float(match[1]):
        return float(match[1]) * SECONDS[match[2]], math.inf
    raise BenchError(f"The budget is '{budget}'. Give a time, as in 90s, 5m or 1h; or a number of points, as in 500.")
