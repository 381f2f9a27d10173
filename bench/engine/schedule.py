"""How one sample is laid out: how many launches, over how many copies of the arrays."""

import math
from dataclasses import dataclass, replace

from bench.hardware.architectures import L2_TURNOVERS

# A pair of events costs about 3 µs, which is under 1% of a sample this long.
SAMPLE_US = 400
EVENT_US = 2.5
MAX_LAUNCHES = 128
# Past this, one turn through all the copies takes too long. The kernel is then so slow for its bytes that the
# write-backs which an eviction spares it are lost in its time.
ROTATION_US = 2000
# Shares of L2: what surely stays in it, and what is too little to matter.
WARM_SHARE = 0.25
NEGLIGIBLE_SHARE = 0.02


@dataclass(frozen=True)
class Layout:
    """`evict` empties L2 before each sample; `refresh` puts the inputs back before each.

    The `renewed` arrays have a copy for every launch, put back before each sample.
    """

    launches: int
    copies: int
    evict: bool
    refresh: bool = False
    renewed: tuple[str, ...] = ()


def lay_out(
    pilot_us: float, cold: bool, touched_bytes: int, l2_bytes: int, most_copies: int, most_launches: int = MAX_LAUNCHES
) -> Layout:
    """`pilot_us` is one launch between events."""
    kernel_us = max(pilot_us - EVENT_US, 1)
    # A power of two, so that noise in the pilot seldom changes the layout.
    launches = min(2 ** max(round(math.log2(SAMPLE_US / kernel_us)), 0), most_launches)
    if not cold or not touched_bytes:
        return Layout(launches, 1, evict=False)
    copies = max(math.ceil(L2_TURNOVERS * l2_bytes / touched_bytes), 1)
    if copies == 1 or (copies <= min(most_launches, most_copies) and copies * kernel_us <= ROTATION_US):
        return Layout(copies * max(round(launches / copies), 1), copies, evict=False)
    launches = min(launches, most_copies)
    return Layout(launches, launches, evict=True)


def renewing(layout: Layout, spent: dict[str, int], cold: bool, l2_bytes: int, room_bytes: int) -> Layout:
    """For a launch that uses up arrays of these sizes. Warm, their copies must fit in L2; cold, they must leave it."""
    nbytes = sum(spent.values())
    fitting = (room_bytes if cold else int(WARM_SHARE * l2_bytes)) // nbytes
    launches = layout.copies * max(min(layout.launches, fitting) // layout.copies, 1)
    evict = layout.evict or (cold and launches * nbytes > NEGLIGIBLE_SHARE * l2_bytes)
    return replace(layout, launches=launches, evict=evict, renewed=tuple(spent))


def gentler(layout: Layout, cold: bool) -> Layout | None:
    """The next layout to try for a kernel that works in place and drives its data to infinity."""
    if not layout.refresh:
        return replace(layout, refresh=True, evict=cold)
    turns = layout.launches // layout.copies
    return replace(layout, launches=turns // 2 * layout.copies) if turns > 1 else None
