"""How one sample is laid out: how many launches, over how many copies of the arrays."""

import math
from dataclasses import dataclass

from bench.model.records import Gpu

SAMPLE_US = 400
# In a sample shorter than this, the events' own jitter shows.
SHORT_SAMPLE_US = 100
# What a pair of events adds to a single launch.
EVENT_US = 2.5
MAX_LAUNCHES = 128
MAX_GROUPS = 16
# A launch this long needs nothing to come before it: what it finds in the caches is lost in its time.
VERY_LONG_US = 5000
# In multiples of L2: what has to pass through it before write-backs are steady, and what is timed after that.
LEAD_TURNOVERS = 2
TIMED_TURNOVERS = 10
# Below this share of DRAM's bandwidth, write-backs find it idle and cost nothing.
BUSY_SHARE = 0.1
# The share of L2 that surely stays in it.
WARM_SHARE = 0.25
# For a card whose bandwidth is unknown. Too low a guess only makes more copies.
GUESSED_GB_PER_S = 200


@dataclass(frozen=True)
class Layout:
    """A sample is `lead` launches that do not count, and then `launches` that do.

    If it is `cold`, L2 is emptied first, and no two launches share an array. The `renewed` arrays have a copy for each
    launch in any case, and are put back before each sample. If only a few launches fit between two renewals, a sample
    has several such `groups`. Where work also touches what has no copies, L2 is `flushed` before every launch.
    If a point `fits_l2`, a renewal takes as long after a launch as after another renewal.
    """

    launches: int
    lead: int
    cold: bool
    renewed: tuple[str, ...] = ()
    groups: int = 1
    flushed: bool = False
    fits_l2: bool = False

    @property
    def scheduled(self) -> bool:
        """Whether what prepares a launch is inside the sample, and not before it."""
        return self.flushed or self.groups > 1

    @property
    def total(self) -> int:
        return self.lead + self.launches

    @property
    def distinct(self) -> int:
        """How many different sets of arguments the launches have."""
        return self.total if self.cold or self.renewed else 1

    def copies(self, name: str) -> int:
        return self.total if self.cold or name in self.renewed else 1


def _power_of_two(value: float) -> int:
    """The nearest, so that noise in a pilot seldom changes a layout."""
    return 1 << max(round(math.log2(value)), 0)


def warm_layout(kernel_us: float, renewed: dict[str, int], gpu: Gpu, most_launches: int, grouping: bool) -> Layout:
    """`renewed` gives the sizes of the arrays that a launch uses up. All their copies must fit in L2."""
    fitting = int(WARM_SHARE * gpu.l2_bytes) // sum(renewed.values()) if renewed else most_launches
    wanted = min(_power_of_two(SAMPLE_US / kernel_us), most_launches)
    launches = max(min(wanted, fitting), 1)
    groups = min(wanted // launches // 2 * 2, MAX_GROUPS) if grouping else 1
    return Layout(launches, 0, False, tuple(renewed), groups=max(groups, 1))


def flushed_layout(kernel_us: float, renewed: tuple[str, ...], queued: bool) -> Layout:
    """Write-backs are lost in the time of a very long launch, and in that of one which waits for the host."""
    return Layout(1, 0, True, renewed, flushed=queued and kernel_us <= VERY_LONG_US)


def cold_layout(
    kernel_us: float, footprint_bytes: int, renewed: tuple[str, ...], gpu: Gpu, most_launches: int, queued: bool
) -> Layout:
    """The eviction makes launches cold, whatever they touch. Bytes only size the lead, which fills L2 with writes."""
    launches = _power_of_two(SAMPLE_US / kernel_us)
    if not queued or kernel_us > VERY_LONG_US:
        return Layout(min(launches, most_launches), 0, True, renewed)
    # A launch cannot touch more than DRAM delivers in its time, however large its arrays are.
    deliverable = kernel_us * 1e3 * (gpu.peak_gb_per_s or GUESSED_GB_PER_S)
    touched = footprint_bytes if footprint_bytes <= 2 * deliverable else _power_of_two(deliverable)
    lead = math.ceil(LEAD_TURNOVERS * gpu.l2_bytes / touched)
    if touched < BUSY_SHARE * deliverable or lead > MAX_LAUNCHES // 2:
        lead = int(kernel_us < SAMPLE_US)  # Only to bring the code into the SMs' caches.
    lead = min(lead, most_launches // 2)
    launches = min(launches, math.ceil(TIMED_TURNOVERS * gpu.l2_bytes / touched), most_launches - lead)
    return Layout(max(launches, 1), lead, True, renewed)
