"""The strategy alone, on grids whose costs are a formula."""

import itertools
import math
import statistics
from collections import deque

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.model.grid import Condition, Grid
from bench.search.allowed import Allowed
from bench.search.search import Search


def grid_of(*axes, conditions=()):
    return Grid([[(value,) for value in axis] for axis in axes], conditions)


def tries(search, cost, most):
    """The choices, in the order in which they are told."""
    queue, told = deque(), []
    while len(told) < most:
        queue += search.propose()
        if not queue:
            break
        told.append(queue.popleft())
        search.tell(told[-1], cost(told[-1]))
    return told


def bowl(choice):
    """Least at 5, 1, 6, 2, with two axes that act together and two that do nothing."""
    a, b, c, d, *_ = choice
    return 1 + 0.1 * abs(a - 5) + 0.2 * abs(a + b - 6) + 0.05 * (c - 6) ** 2 + 0.3 * (d != 2)


BOWL = grid_of(*[range(1, 9)] * 3, "pqrstuvw", [0, 1], [0.5, 1.5, 2.5])


def test_the_best_of_4096_takes_a_few_dozen_tries():
    found = [[*map(bowl, tries(Search(BOWL, seed), bowl, 90)), 1].index(1) for seed in range(5)]
    assert statistics.median(found) < 70


def test_it_learns_where_configurations_fail():
    def cost(choice):
        return None if choice[2] < 5 else bowl(choice)

    told = tries(Search(BOWL, 0), cost, 80)
    assert statistics.fmean(cost(choice) is None for choice in told[20:]) < 0.3


def test_it_starts_from_the_best_of_similar_problems():
    earlier = [{(0,) * 6: None, (1,) * 6: 9.0, (5, 1, 6, 2, 0, 0): 2.0}, {(2, 2, 2, 2, 0, 0): 1.0}]
    assert Search(BOWL, 0, earlier).propose()[:2] == [(5, 1, 6, 2, 0, 0), (2, 2, 2, 2, 0, 0)]


@pytest.mark.parametrize("cost", [lambda _: None, lambda _: 1.0])
def test_costs_that_teach_nothing_end_it(cost):
    search = Search(BOWL, 0)
    assert (len(set(tries(search, cost, 152))), search.gaining) == (152, False)


@settings(max_examples=25)
@given(st.lists(st.integers(1, 6), max_size=3), st.integers(1, 4), st.integers(0, 9), st.sampled_from([1, math.inf]))
def test_every_allowed_choice_is_proposed_once_and_no_other(sizes, modulus, seed, planned):
    condition = Condition(tuple(range(len(sizes))), lambda choice: sum(choice) % modulus == 0)
    search = Search(grid_of(*map(range, sizes), conditions=[condition]), seed, tries=planned)
    told = tries(search, lambda choice: 1 + sum(choice), 999)
    assert sorted(told) == list(filter(condition.holds, itertools.product(*map(range, sizes))))
    assert search.exhausted


def test_narrow_conditions_are_met_without_listing_a_billion_combinations():
    asked = []
    conditions = [
        Condition((axis, axis + 1), lambda choice, axis=axis: asked.append(1) or choice[axis] == choice[axis + 1])
        for axis in range(8)
    ]
    found = list(filter(None, Allowed(grid_of(*[range(10)] * 9, conditions=conditions), 0).walk()))
    assert (sorted(found), len(asked) <= 800) == ([(index,) * 9 for index in range(10)], True)
