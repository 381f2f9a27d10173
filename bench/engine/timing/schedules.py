"""Samples in which something untimed comes between the launches, so that each part needs events of its own.

A schedule is a list of named parts, which is queued as one piece. `Times` has each name's durations, in order.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from statistics import fmean, median

from bench.devices.interface import Action

Schedule = list[tuple[str, Action]]
Times = Mapping[str, Sequence[float]]

UNTIMED = "untimed"
# How much of the longest that write-backs could delay a launch they do, where launches follow each other on rotating
# copies. Fitted on an H200.
WRITE_BACK_SHARE = 0.75
SHARING_TRIES = 3
# A second launch finds its code in the caches too, which gains less than this.
SHARING_US = 1.2
SHARING_SHARE = 0.08


def renewing(renew: Action, work: Action, empty: Action, groups: int) -> Schedule:
    """Groups of launches, with their inputs put back before each.

    What a pair of events costs changes by 0.6 µs along a graph, so the empty kernels stand among the groups.
    """
    timed = [(UNTIMED, work)] + [("work", work), ("empty", empty), ("work", work)] * (groups // 2)
    return [part for each in timed for part in ((UNTIMED, renew), each)]


def read_renewing(times: Times, groups: int) -> list[float]:
    """A sample for each replay, which is the mean of its groups."""
    count, work, empty = groups // 2, times["work"], times["empty"]
    starts = range(0, len(empty), count)
    return [fmean(work[2 * start : 2 * (start + count)]) - fmean(empty[start : start + count]) for start in starts]


def flushing(renew: Action | None, evict: Callable[[bool], None], work: Action, empty: Action, count: int) -> Schedule:
    """Launches after an eviction that leaves L2 clean, and as many after one that leaves it all to be written back."""
    parts: Schedule = []
    for state, dirty in (("clean", False), ("dirty", True)):
        flush: Action = partial(evict, dirty)
        start: Schedule = [(UNTIMED, renew), (UNTIMED, flush)] if renew else []
        timed = [("empty", empty), ("flush after empty", flush), ("work", work), ("flush after work", flush)]
        parts += [] if renew else [(UNTIMED, flush)]
        parts += (start + [(f"{state} {name}", action) for name, action in timed]) * count
    return parts


def read_flushing(times: Times) -> list[float]:
    """Each launch's time in the steady state, where it pays for the write-backs of one like itself.

    Those delay it no more than a wholly dirty L2 does, and no more than its own writes delay the next flush.
    """

    def differences(first: str, second: str) -> list[float]:
        return [one - other for one, other in zip(times[first], times[second], strict=True)]

    clean, dirty = (differences(f"{state} work", f"{state} empty") for state in ("clean", "dirty"))
    own_us = median(differences("clean flush after work", "clean flush after empty"))
    most_us = median(dirty) - median(clean)
    share = WRITE_BACK_SHARE * min(max(own_us, 0) / most_us, 1) if most_us > 0 else 0
    return [each + share * (other - each) for each, other in zip(clean, dirty, strict=True)]


def sharing(prepare: Action, first: Action, second: Action) -> Schedule:
    """Two launches on different copies of the arrays, of which only the first follows an eviction."""
    return [(UNTIMED, prepare), ("first", first), ("second", second)] * SHARING_TRIES


def shares_data(times: Times) -> bool:
    """Whether the second launch gains from what the first has left in L2."""
    first_us = min(times["first"])
    return first_us - min(times["second"]) > max(SHARING_US, SHARING_SHARE * first_us)
