"""The stopping rule and the verdict, on made-up rounds. They are inputs, and no measurement."""

import math
import random
from collections import Counter
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from bench.devices.interface import Batch
from bench.engine.timing.layout import Layout
from bench.engine.timing.turns import Turns
from bench.model.interval import STUDENT_T
from bench.model.point import Timing
from bench.model.records import Measurement
from bench.model.turns import FLOOR, Z_INTERVAL, change_between, student_t


class Watch:
    """`time_us` gives a batch's time from the number of batches that both sides have taken."""

    layout = Layout(1, 0, False)
    point = SimpleNamespace(timing=Timing())
    needs_warm_up = False
    kernel_us = sample_us = 2000

    def __init__(self, time_us, taken):
        self.time_us, self.taken = time_us, taken

    def start(self):
        pass

    def take(self, allocation, warmups, samples):
        self.taken.append(allocation)
        return allocation, Batch([self.time_us(len(self.taken))] * samples, 0, False, 1980)

    def measurement(self, samples):
        return Measurement(samples_us=tuple(samples.times_us), sample_allocations=tuple(samples.allocations))

    def follow(self, other):
        pass

    def close(self):
        pass


def compared(new, base):
    taken = []
    (after, before), rounds = Turns([Watch(new, taken), Watch(base, taken)], lambda _: nullcontext()).sample(FLOOR)
    return change_between(before, after, rounds)


def tally(tries, factor, noise, spikes=0, us=20):
    chance = random.Random(0)

    def batch(_):
        return us * chance.gauss(1, noise) * (2 if chance.random() < spikes else 1)

    return Counter(compared(lambda n: factor * batch(n), batch).verdict(FLOOR) for _ in range(tries))


@pytest.mark.parametrize(("noise", "spikes"), [(0.0005, 0), (0.003, 0), (0.002, 0.02)])
def test_no_alarm_in_2000_points_and_half_a_percent_is_caught(noise, spikes):
    assert tally(2000, 1, noise, spikes).keys() <= {"same", "unsure"}
    assert tally(200, 1.005, noise, spikes)["slower"] >= 190


def test_the_interval_holds_the_true_change_19_times_in_20():
    chance = random.Random(0)
    changes = [compared(lambda _: chance.gauss(20.1, 0.04), lambda _: chance.gauss(20, 0.04)) for _ in range(1000)]
    assert 935 < sum(abs(each.log - math.log(1.005)) <= each.half_width(Z_INTERVAL) for each in changes) < 975


def test_a_point_that_is_too_noisy_ends_as_unsure():
    assert tally(20, 1, 0.05) == {"unsure": 20}


def test_a_few_nanoseconds_are_no_change():
    assert (tally(5, 1.008, 0, us=1), tally(5, 1.02, 0, us=1)) == ({"same": 5}, {"slower": 5})


def test_a_drifting_card_and_the_order_of_the_sides_cancel():
    def drifting(taken):
        return 20 * 1.01**taken * (1.05 if taken % 4 == 1 else 1)

    assert compared(drifting, drifting).log == pytest.approx(0, abs=1e-9)


def test_students_t_against_the_table():
    assert [student_t(1.96, degrees) for degrees in range(3, 13)] == pytest.approx(STUDENT_T[2:], rel=0.03)


@pytest.mark.parametrize("noise", [0.005, 0.008])
def test_a_noisy_point_is_seldom_called_the_same_just_short_of_half_a_percent(noise):
    assert tally(200, 1.0045, noise)["slower"] >= 190
