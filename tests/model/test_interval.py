from bench.model.interval import rerun_interval
from bench.model.records import Measurement


def interval(samples, allocations, clock_mhz=None, limit="clock"):
    found = Measurement(time_us=100, samples_us=samples, sample_allocations=allocations, sm_clock_mhz=clock_mhz)
    return rerun_interval(found, 1980, limit)


def test_the_interval_follows_allocations_and_not_the_count_of_samples():
    def width(repeats):
        low, high = interval([99, 100, 100, 101] * repeats, [0, 1, 2, 3] * repeats)
        return high - low

    assert width(1) == width(50) > 4
    assert interval([100], [0]) is None


def test_the_interval_allows_for_a_clock_step_and_for_allocations_that_fall_together():
    steady, scattered = ([100] * 12, range(12)), ([99, 101] * 6, range(12))
    assert interval(*steady, 1977) == interval(*steady) == interval(*steady, 1995, "memory")
    assert interval(*steady).high_us < 100 * 1995 / 1980 < interval(*steady, 1995).high_us
    assert interval(*steady, limit="l2").high_us > 103
    assert interval(*scattered).high_us > 102
