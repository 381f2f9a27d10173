"""The errors that stop a command."""

import difflib
from collections.abc import Iterable


class BenchError(Exception):
    """Bad input or an unusable machine. The message gives the place, the cause and the remedy."""


class SuiteError(BenchError):
    """A mistake in a suite. If only a later point shows it, that point is `invalid` and the run goes on."""


def suggest(name: str, choices: Iterable[str]) -> str:
    """The sentence that follows an unknown name: the nearest valid one, or else the first few."""
    known = list(dict.fromkeys(choices))
    folded = {choice.casefold(): choice for choice in known}
    if nearest := difflib.get_close_matches(name.casefold(), folded, n=1):
        return f"Did you mean '{folded[nearest[0]]}'?"
    return f"Choose from: {', '.join(known[:24])}." if known else ""
