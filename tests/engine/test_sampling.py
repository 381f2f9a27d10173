"""Layouts and the stopping rule, on a scripted clock."""

import itertools
from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from bench.devices.interface import Batch
from bench.engine.sampling import MAX_ALLOCATIONS, MIN_ALLOCATIONS, Sampler
from bench.engine.schedule import gentler, lay_out, renewing
from bench.estimate import clock_share, rerun_interval
from bench.suite.plan import Timing

L2 = 50 * 2**20
TIMING = Timing("cold", "graph", timeout=60, precision=0.01, sustain=0, warmup=None, repeats=None)


def scripted(times, clocks=(2000,)):
    times, clocks = itertools.cycle(times), itertools.chain(clocks, itertools.repeat(clocks[-1]))

    def take(turn, warmups, samples):
        clock = next(clocks)
        return turn, Batch([next(times) * 2000 / clock] * samples, 1, False, clock)

    return take


@given(st.floats(1, 1e6), st.integers(1, 2**34), st.integers(1, 10**4))
def test_a_cold_launch_never_finds_its_data_in_l2(pilot_us, touched, most_copies):
    layout = lay_out(pilot_us, True, touched, L2, most_copies)
    assert layout.copies <= most_copies
    assert layout.launches % layout.copies == 0
    assert layout.launches == layout.copies if layout.evict else layout.copies * touched >= 3 * L2


@given(st.floats(1, 1e4), st.booleans(), st.integers(1, 2**30))
def test_renewed_copies_fit_in_l2_when_warm_and_leave_it_when_cold(pilot_us, cold, nbytes):
    layout = renewing(lay_out(pilot_us, cold, nbytes, L2, 1000), {"x": nbytes}, cold, L2, 2**34)
    assert layout.launches % layout.copies == 0
    assert layout.evict or layout.launches * nbytes < L2 / 10 if cold else not layout.evict
    assert cold or layout.launches == 1 or layout.launches * nbytes < L2 / 2


def test_a_warm_point_has_one_copy_and_overflow_shortens_its_samples():
    layout, launches = lay_out(3.5, False, 4096, L2, 1000), []
    assert (layout.copies, layout.evict) == (1, False)
    while layout := gentler(layout, cold=False):
        launches.append((layout.launches, layout.refresh))
    assert launches == [(2**power, True) for power in range(7, -1, -1)]


def test_sampling_stops_when_allocations_agree_and_is_bounded_when_they_do_not():
    steady = Sampler(2000).sample(scripted([400, 400.4]), TIMING, 400)
    noisy = Sampler(2000).sample(scripted([400, 440]), TIMING, 400)
    assert (len(set(steady.allocations)), len(set(noisy.allocations))) == (MIN_ALLOCATIONS, MAX_ALLOCATIONS)


@given(st.integers(1, 100))
def test_fixed_repeats(repeats):
    assert len(Sampler(2000).sample(scripted([400, 440]), replace(TIMING, repeats=repeats), 400).times_us) == repeats


def test_a_passing_drop_of_the_clock_is_measured_again():
    rests = []
    samples = Sampler(2000, rests.append).sample(scripted([400], [2000, 2000, 1600, 2000]), TIMING, 400)
    assert (set(samples.times_us), len(rests)) == ({400}, 1)


def test_a_lasting_drop_is_kept_with_its_clock_and_not_waited_for_again():
    rests = []
    sampler = Sampler(2000, rests.append)
    sampler.sample(scripted([400]), TIMING, 400)
    for _ in range(3):
        assert {batch.sm_clock_mhz for batch in sampler.sample(scripted([400], [1200]), TIMING, 400).batches} == {1200}
    assert len(rests) == 2


def test_the_interval_follows_allocations_and_not_the_count_of_samples():
    def width(repeats):
        low, high = rerun_interval(100, [99, 100, 100, 101] * repeats, [0, 1, 2, 3] * repeats)
        return high - low

    assert width(1) == width(50) > 4
    assert rerun_interval(100, [100], [0]) is None


def test_the_interval_allows_for_a_clock_step_and_for_allocations_that_fall_together():
    steady, scattered = ([100] * 12, range(12)), ([99, 101] * 6, range(12))
    assert clock_share(1977, 1980) == clock_share(None, 1980) == 0
    assert (
        rerun_interval(100, *steady)[1] < 100 * 1995 / 1980 < rerun_interval(100, *steady, clock_share(1995, 1980))[1]
    )
    assert rerun_interval(100, *scattered)[1] > 102
