"""The time that one point is expected to keep on one card, and how much it moves from night to night."""

import math
import statistics
from collections import deque
from functools import cache

from bench.analysis.verdicts import Observed

LEVEL_NIGHTS = 5
NOISE_NIGHTS = 30
# Noise is not learnt from fewer differences between nights.
LEAST_DIFFERENCES = 4
# In standard deviations of a difference: one that is larger is noise only if a neighbour takes it back.
ORDINARY = 3
# With unchanged code, a gain up to this size may be luck, and has to last for a second night.
LUCK = 0.15


class Level:
    """`log` is the best median that the point has held over several nights, so a slow creep adds up until it shows.

    `latest` is the last night that entered it. Every night on the card, red or not, shows something of the noise.
    """

    def __init__(self, night: Observed) -> None:
        self._seen = night
        # Each with whether the code stayed the same.
        self._differences: deque[tuple[float, bool]] = deque(maxlen=NOISE_NIGHTS - 1)
        self._start(night, night.log_time)

    def _start(self, night: Observed, log: float) -> None:
        self.latest, self.log, self.nights = night, log, 1
        self._logs = deque([log], maxlen=LEVEL_NIGHTS)
        self._own_noises = deque([night.noise], maxlen=LEVEL_NIGHTS)
        self._gain: float | None = None

    def see(self, night: Observed) -> None:
        if not night.result.host_delayed and not self._seen.result.host_delayed:
            self._differences.append((night.log_time - self._seen.log_time, night.result.same_code(self._seen.result)))
        self._seen = night

    def admit(self, night: Observed) -> None:
        """A night that agrees with the level."""
        if self.latest.result.host_delayed:
            self._start(night, night.log_time)
            return
        self.latest, self.nights, self._gain = night, self.nights + 1, None
        self._logs.append(night.log_time)
        self._own_noises.append(night.noise)
        recent = statistics.median(self._logs)
        self.log = recent if self.nights <= LEVEL_NIGHTS else min(self.log, recent)

    def gain(self, night: Observed) -> None:
        """A night that is clearly faster."""
        if self.log - night.log_time > LUCK or not night.result.same_code(self.latest.result):
            self._start(night, night.log_time)
        elif self._gain is not None:
            self._start(night, max(self._gain, night.log_time))
        else:
            self._gain = night.log_time

    @property
    def noise(self) -> float:
        """The standard deviation of a night's log time: by the nights' own intervals, or more if they moved more."""
        own = statistics.median(self._own_noises)
        limit = ORDINARY * math.sqrt(2) * own
        sizes = [0.0, *(difference for difference, _ in self._differences), 0.0]
        squares = sorted(
            size**2 / 2
            for (size, same_code), previous, following in zip(self._differences, sizes, sizes[2:], strict=False)
            if abs(size) <= limit or (same_code and min(size * previous, size * following) < -(size**2) / 2)
        )
        # One odd night makes two large differences.
        kept = squares[: -max(2, len(squares) // 10)]
        if len(kept) < LEAST_DIFFERENCES:
            return own
        learnt = math.sqrt(statistics.fmean(kept) / _kept_variance(len(kept) / len(squares)))
        return max(own, learnt) if math.isfinite(own) else learnt


@cache
def _kept_variance(share: float) -> float:
    """The variance of the middle `share` of a standard normal distribution."""
    normal = statistics.NormalDist()
    edge = normal.inv_cdf((1 + share) / 2)
    return 1 - 2 * edge * normal.pdf(edge) / share
