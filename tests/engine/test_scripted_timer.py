"""The whole timing path with no GPU. Kernels run on the emulator, and a scripted timer says how long they took.

Its times are inputs to these tests, and no measurement of anything.
"""

from contextlib import nullcontext
from dataclasses import replace

import pytest

from bench.devices.emulator.device import Emulator
from bench.engine.engine import Engine
from bench.engine.jobs import job_for
from bench.engine.task import Task
from bench.engine.timing.batches import Batches
from bench.engine.timing.schedules import WRITE_BACK_SHARE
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


@pytest.mark.parametrize("l2_bytes", [256, 1024], ids=["beyond L2", "within L2"])
@pytest.mark.parametrize("capturable", [True, False])
def test_a_large_array_that_is_used_up_is_renewed_within_the_sample(scripted, capturable, l2_bytes):
    scripted.device.gpu, scripted.timer.capturable = replace(H100, l2_bytes=l2_bytes), capturable
    scripted.timer.touch_us = 7
    outcome = scripted.run("x + y", ADD, "cache=warm")
    found = outcome.measurement
    assert (outcome.status, found.time_us, found.launches_per_sample) == ("ok", pytest.approx(20), 16)


def test_a_used_up_array_that_l2_cannot_hold_gets_a_copy_for_each_launch(scripted):
    scripted.device.gpu, scripted.timer.miss_us = replace(H100, l2_bytes=255), 10
    found = scripted.run("x + y", ADD, "cache=warm").measurement
    assert (found.time_us, found.launches_per_sample > 1) == (pytest.approx(20), True)


@pytest.mark.parametrize("l2_bytes", [255, 256, 1024], ids=["copies", "beyond L2", "within L2"])
def test_a_renewed_sample_is_replayed_on_new_inputs(scripted, l2_bytes):
    """Wrong only when it is timed, and only for a `y` that was not among the declared inputs."""
    scripted.device.gpu = replace(H100, l2_bytes=l2_bytes)
    source = "first = []\n" + ADD.replace("y += x", "first.append((y.ctypes.data, y.copy()))")
    source += "\n    y[:] = x + (y if y.ctypes.data == first[0][0] else first[0][1])"
    assert "launches that were timed" in scripted.run("x + y", source, "cache=warm").reason


WEIGHTS = "import numpy\nw = numpy.ones(4)\n" + COPY.replace("(us, x, y)", "(us, w, y)")


@pytest.mark.parametrize(("reference", "source"), [("x", WEIGHTS), ("x + y", WEIGHTS.replace("y[:] = x", "y += x"))])
def test_what_a_callable_keeps_for_itself_is_cold_too(scripted, reference, source):
    scripted.timer.miss_us = 10
    found = scripted.run(reference, source).measurement
    assert (found.method, set(found.samples_us)) == ("graph, flushed", {30})


@pytest.mark.parametrize(("read_us", "written_us"), [(8, 0), (4, 4), (0, 8), (6, 2)])
def test_a_flushed_launch_pays_for_write_backs_as_it_leaves_them(scripted, read_us, written_us):
    scripted.timer.miss_us = 10
    found = scripted.run("x", f"{WEIGHTS}\n    stream.streamed(0, {read_us}, {written_us})").measurement
    assert found.time_us == pytest.approx(30 + WRITE_BACK_SHARE * written_us)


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
    outcome = scripted.run("x", SKIPS)
    assert (outcome.status, "skips work" in outcome.reason) == ("wrong_result", True)


def both(scripted, new, base, reference="x"):
    """Each side is a source and its params."""
    sides = []
    for name, (source, *settings) in {"new": new, "base": base}.items():
        scripted.write(f"{name}/k.py", source)
        suite = load_suite(scripted.write(f"{name}/s.yaml", SUITE % reference), settings)
        sides += YamlSpace(suite, None).points()
    return scripted.engine.run(Task("s", sides[0], {}, "run", base=sides[1], floor=0.0025))


@pytest.mark.parametrize("cache", ["cold", "warm"])
def test_two_sides_take_turns_on_the_same_arrays_with_the_same_layout(scripted, cache):
    """Alone, one would get 16 launches to a sample and the other 32."""
    source = COPY + "\n    stream.order.append((us, y.ctypes.data))"
    scripted.timer.order = []
    outcome = both(scripted, (source, "us=17.8", f"cache={cache}"), (source, "us=17.6", f"cache={cache}"))
    new, base = outcome.measurement, outcome.base.measurement
    assert (new.time_us, base.time_us, new.launches_per_sample, base.launches_per_sample) == (17.8, 17.6, 16, 16)
    assert (outcome.rounds, outcome.verified, outcome.base.verified) == (6, True, True)
    assert new.sample_allocations == base.sample_allocations
    addresses = [{address for us, address in scripted.timer.order if us == side} for side in (17.8, 17.6)]
    assert (addresses[0] == addresses[1], len(addresses[0]) > 6) == (True, True)


def test_a_disturbed_pilot_does_not_give_one_side_another_layout(scripted, monkeypatch):
    pilot_us, delays_us = Batches.pilot_us, iter([100])
    monkeypatch.setattr(Batches, "pilot_us", lambda *args, **keys: pilot_us(*args, **keys) + next(delays_us, 0))
    outcome = both(scripted, (COPY, "us=2", "cache=warm"), (COPY, "us=2", "cache=warm"))
    assert outcome.measurement.launches_per_sample == outcome.base.measurement.launches_per_sample == 128


SKIPS = "def k(x, y, stream):\n    stream.launched(1 if (x == y).all() else 40, x, y)\n    y[:] = x"
# Right on the arrays that it is verified on, and on no others.
PICKY = "seen = []\n" + COPY.replace("y[:] = x", "seen.append(y.ctypes.data)\n    if seen[0] == seen[-1]: y[:] = x")


@pytest.mark.parametrize("source", [SKIPS, PICKY], ids=["skips work", "wrong when timed"])
def test_the_timed_launches_of_both_sides_are_checked(scripted, source):
    outcome = both(scripted, (source,), (COPY,))
    assert (outcome.status, outcome.base, outcome.measurement) == ("wrong_result", None, None)


@pytest.mark.parametrize("source", [SKIPS, PICKY], ids=["skips work", "wrong when timed"])
def test_a_failure_of_the_base_is_known_as_that(scripted, source):
    outcome = both(scripted, (COPY,), (source,))
    assert (outcome.base.status, outcome.measurement) == ("wrong_result", None)
