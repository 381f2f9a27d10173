"""The energy of one launch, from the card's power while a sample is repeated without a pause."""

import statistics
from collections.abc import Sequence
from dataclasses import replace

from bench.devices.interface import Load
from bench.engine.nvtx_ranges import nvtx_range
from bench.engine.timing.stopwatch import Stopwatch
from bench.model.records import Measurement

# The counter is updated every 20 to 100 ms, and the time of an update is known to a few ms.
WINDOW_S = 0.5
# Where preparing the launches takes most of a sample, their energy is a small difference, and needs longer.
LONGEST_WINDOW_S = 2.0

# Joules a launch, and the watts meanwhile.
Energy = tuple[float, float]


def with_energy(measurement: Measurement, energies: Sequence[Energy]) -> Measurement:
    joules, watts = map(statistics.fmean, zip(*energies, strict=True))
    return replace(measurement, joules=float(f"{joules:.5g}"), watts=round(watts, 1))


def energy_of(stopwatch: Stopwatch) -> Energy:
    """What evicting and renewing cost is measured alone, and taken off."""
    timer, layout = stopwatch.timer, stopwatch.layout
    with nvtx_range("energy"):
        sample, preparing = stopwatch.repeatable()
        both, alone = timer.load(sample, WINDOW_S), Load(0, 0)
        if preparing:
            share = stopwatch.kernel_us * layout.total / both.period_us
            window_s = min(WINDOW_S / 2 / share, LONGEST_WINDOW_S)
            both = timer.load(sample, window_s) if window_s > WINDOW_S else both
            alone = timer.load(preparing, window_s)
    microjoules = max(both.watts * both.period_us - alone.watts * alone.period_us, 0)
    return microjoules / 1e6 / layout.total, microjoules / max(both.period_us - alone.period_us, 1)
