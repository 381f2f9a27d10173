"""The whole timing path with no GPU. Kernels run on the emulator, and a scripted timer says how long they took.

Its times are inputs to these tests, and no measurement of anything.
"""

from contextlib import nullcontext

import pytest

from bench.devices.emulator.device import Emulator
from bench.engine.engine import Engine
from bench.engine.jobs import job_for
from bench.engine.task import Task
from bench.suites.yaml.load import load_suite
from bench.suites.yaml.space import YamlSpace
from tests.scripted import H100, ScriptedTimer

SUITE = """
params: {us: 20}
arrays: {x: {shape: 64, dtype: float}, y: {shape: 64, dtype: float}}
expect: {y: %s}
kernels: {k: {call: "k.py:k"}}
"""
# `stream` is the scripted device's clock.
ADD = "def k(us, x, y, stream):\n    stream.launched(us, x, y)\n    y += x"
COPY = ADD.replace("y += x", "y[:] = x")


class Scripted:
    def __init__(self, write):
        self.write = write
        self.device = Emulator(H100)
        self.timer = self.device.timer = self.device.stream = ScriptedTimer()
        self.engine = Engine(self.device, nullcontext)

    def points(self, reference, source, *settings):
        self.write("k.py", source)
        return list(YamlSpace(load_suite(self.write("s.yaml", SUITE % reference), settings), None).points())

    def run(self, *arguments):
        (point,) = self.points(*arguments)
        return self.engine.run(Task("s", point, {}, "run"))


@pytest.fixture
def scripted(write):
    return Scripted(write)


@pytest.mark.parametrize("cache", ["cold", "warm"])
@pytest.mark.parametrize("us", [0.5, 20, 900, 20_000])
def test_a_time_holds_neither_the_events_nor_the_eviction_nor_the_lead(scripted, us, cache):
    outcome = scripted.run("x", COPY, f"us={us}", f"cache={cache}")
    found = outcome.measurement
    assert (outcome.status, found.method, found.time_us) == ("ok", "graph", pytest.approx(us))
    assert (len(set(found.sample_allocations)), found.launches_per_sample > 1) == (4, us < 400)


@pytest.mark.parametrize(("cache", "time_us"), [("cold", 30), ("warm", 20)])
def test_every_cold_launch_misses_and_no_warm_one_does(scripted, cache, time_us):
    scripted.timer.miss_us = 10
    assert set(scripted.run("x", COPY, f"cache={cache}").measurement.samples_us) == {time_us}


@pytest.mark.parametrize("cache", ["cold", "warm"])
def test_every_timed_launch_of_a_kernel_that_works_in_place_starts_from_the_declared_inputs(scripted, cache):
    (point,) = scripted.points("x + y", ADD, f"cache={cache}")
    job = job_for(scripted.device, point.work, point.arrays, point.outputs, {})
    stopwatch = scripted.engine.prepare(point, job, {}).stopwatch
    scripted.timer.inputs.clear()
    with scripted.engine.active(job):
        stopwatch.start()
        stopwatch.take(0, 1, 3)
    assert (stopwatch.layout.renewed, scripted.timer.inputs) == (("y",), {stopwatch.originals["y"].data().tobytes()})


def test_work_that_cannot_be_captured_waits_behind_a_gate(scripted):
    scripted.timer.capturable = False
    found = scripted.run("x", COPY, "us=3").measurement
    assert (found.method, found.time_us, found.launches_per_sample <= 32) == ("gated", pytest.approx(3), True)


def test_work_on_another_stream_is_waited_for(scripted):
    scripted.timer.other_stream = True
    assert scripted.run("x", COPY).measurement.method == "synchronous"


@pytest.mark.parametrize(("delay_us", "method"), [(500, "graph"), (10**6, "graph, with host delays")])
def test_a_late_host_gets_a_longer_gate_or_else_is_named(scripted, delay_us, method):
    scripted.timer.host_delay_us = delay_us
    found = scripted.run("x", COPY).measurement
    assert (found.method, found.time_us == pytest.approx(20)) == (method, method == "graph")


def test_a_kernel_that_skips_what_it_has_done_before_gets_no_time(scripted):
    source = "def k(x, y, stream):\n    stream.launched(1 if (x == y).all() else 40, x, y)\n    y[:] = x"
    outcome = scripted.run("x", source)
    assert (outcome.status, "skips work" in outcome.reason) == ("wrong_result", True)
