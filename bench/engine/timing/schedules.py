"""Samples in which something untimed comes between the launches, so that each part needs events of its own.

A schedule is a list of named parts, which is queued as one piece. `Times` has each name's durations, in order.
"""

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean, median

from bench.devices.interface import Action

Schedule = list[tuple[str, Action]]
Times = Mapping[str, Sequence[float]]

UNTIMED = "untimed"
# How many groups of launches there are for each empty kernel that measures the events' own cost.
GROUPS_PER_EMPTY = 4
# Write-backs that take less than this in all find DRAM idle, and delay nothing.
IDLE_WRITE_BACK_US = 1.0
SHARING_TRIES = 3
# A launch finds its code in the caches too, which gains less than this.
SHARING_US = 0.7
SHARING_SHARE = 0.05


def renewing(renew: Action, work: Action, empty: Action, groups: int) -> Schedule:
    """Groups of launches, with their inputs put back before each. The first of each kind is a warm-up."""
    empties = [UNTIMED] + ["empty"] * (groups // GROUPS_PER_EMPTY + 1)
    parts = [(name, empty) for name in empties] + [(name, work) for name in [UNTIMED] + ["work"] * groups]
    return [part for timed in parts for part in ((UNTIMED, renew), timed)]


def read_renewing(times: Times) -> tuple[list[float], float]:
    """One sample, which is the mean of the groups; and the empty kernel's time."""
    return [fmean(times["work"])], fmean(times["empty"])


def flushing(renew: Action | None, evict: Callable[[bool], None], work: Action, empty: Action, count: int) -> Schedule:
    """Launches after an eviction that leaves L2 clean, and as many after one that leaves it all to be written back."""
    parts: Schedule = []
    for state, dirty in (("clean", False), ("dirty", True)):

        def flush(dirty: bool = dirty) -> None:
            evict(dirty)

        start: Schedule = [(UNTIMED, renew), (UNTIMED, flush)] if renew else []
        timed = [("empty", empty), ("flush after empty", flush), ("work", work), ("flush after work", flush)]
        parts += [] if renew else [(UNTIMED, flush)]
        parts += (start + [(f"{state} {name}", action) for name, action in timed]) * count
    return parts


def read_flushing(times: Times) -> tuple[list[float], float]:
    """Each launch's time in the steady state, where it leaves as much to be written back as it finds.

    The next flush shows that difference: after a clean L2 the launch adds to it, and after a dirty one it takes away.
    """

    def more_to_flush_us(state: str) -> float:
        return median(times[f"{state} flush after work"]) - median(times[f"{state} flush after empty"])

    added_us, taken_us = max(more_to_flush_us("clean"), 0), max(-more_to_flush_us("dirty"), 0)
    dirty_share = added_us / (added_us + taken_us) if added_us > IDLE_WRITE_BACK_US else 0

    def mixed(name: str) -> list[float]:
        pairs = zip(times[f"clean {name}"], times[f"dirty {name}"], strict=True)
        return [clean + dirty_share * (dirty - clean) for clean, dirty in pairs]

    return mixed("work"), fmean(mixed("empty"))


def sharing(prepare: Action, first: Action, second: Action) -> Schedule:
    """Two launches on different copies of the arrays, of which only the first follows an eviction."""
    return [(UNTIMED, prepare), ("first", first), ("second", second)] * SHARING_TRIES


def shares_data(times: Times) -> bool:
    """Whether the second launch gains from what the first has left in L2."""
    first_us = min(times["first"])
    return first_us - min(times["second"]) > max(SHARING_US, SHARING_SHARE * first_us)
