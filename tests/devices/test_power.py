import itertools
import time

import pytest

from bench.devices.cuda.power import updates_of, watts_of


def test_only_changes_count_and_not_the_first():
    readings = itertools.chain([5, 5, 7, 7, None, 9, 9, 12], itertools.repeat(12))
    with updates_of(readings.__next__) as updates:
        deadline = time.monotonic() + 30
        while len(updates) < 2 and time.monotonic() < deadline:
            time.sleep(0.001)
    assert [millijoules for _, millijoules in updates] == [9, 12]


def test_an_update_that_is_seen_late_hardly_moves_the_power():
    updates = [(0.1 * index + 0.004 * (index == 5), 40_000 * index) for index in range(6)]
    assert watts_of(updates) == pytest.approx(400, rel=0.007)
