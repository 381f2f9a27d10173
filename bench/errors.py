"""The two ways in which things go wrong: the whole command stops, or one point does."""

import difflib
from collections.abc import Iterable


class BenchError(Exception):
    """Bad input or an unusable machine. The message gives the place, the cause and the remedy."""


class PointError(Exception):
    """One point cannot be timed. The sweep goes on."""

    def __init__(self, status: str, reason: str) -> None:
        super().__init__(status, reason)
        self.status = status
        self.reason = reason


def suggest(name: str, choices: Iterable[str]) -> str:
    """The sentence that follows an unknown name: the nearest valid one, or else the first few."""
    known = list(dict.fromkeys(choices))
    folded = {choice.casefold(): choice for choice in known}
    if nearest := difflib.get_close_matches(name.casefold(), folded, n=1):
        return f"Did you mean '{folded[nearest[0]]}'?"
    return f"Choose from: {', '.join(known[:24])}." if known else ""
