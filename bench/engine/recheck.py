"""Checking that the launches which were timed did the work."""

import itertools
from functools import partial
from statistics import median

from bench.engine.memory import replicate
from bench.engine.nvtx_ranges import nvtx_range
from bench.engine.timing.layout import EVENT_US
from bench.engine.timing.sampler import Sampler
from bench.engine.timing.stopwatch import Stopwatch
from bench.engine.verify import compare
from bench.engine.verify.domains import is_random
from bench.engine.verify.trials import Trial, Trials
from bench.engine.verify.verifier import check_outputs
from bench.model.records import Measurement
from bench.model.status import PointError

TIMED = (
    "when the launches that were timed ran on new inputs, though it was right before. "
    "It keeps something from one launch to the next, or leaves work out when it is repeated"
)
# A launch that repeats the last one has skipped work if that one took this factor, and then this many µs, longer.
SKIP_FACTOR = 1.25
SKIP_US = 3
# So many rounds in a row are no chance, even on a card that is shared.
SKIP_ROUNDS = 20
# In elements. The 16 keeps a copy aligned, and the prime spreads the turns over the array.
ROLL_STEP = 16 * 1021
_turns = itertools.count(1)


def measure_and_recheck(stopwatch: Stopwatch, sampler: Sampler, trials: Trials, trial: Trial) -> Measurement:
    while True:
        measurement = stopwatch.measure(sampler)
        if recheck(stopwatch, trials, trial, measurement.time_us or 0):
            return measurement


def recheck(stopwatch: Stopwatch, trials: Trials, trial: Trial, sampled_us: float) -> bool:
    """Raises PointError unless the sampled work is right on the trial's inputs, and does not skip what it has done.

    False means that the stopwatch has been given another method, and has to sample again.
    """
    with nvtx_range("verify"):
        try:
            _replay(stopwatch, trials, trial)
        except PointError as error:
            if error.status != "wrong_result":
                raise
            if not stopwatch.job.opaque or stopwatch.batches.method == "synchronous":
                raise PointError(error.status, f"{error.reason}; {TIMED}") from None
            # Some of its work is not on our stream, or not in the graph. Waiting after each call counts all of it.
            stopwatch.batches.method = "synchronous"
            return False
        _compare_with_repeat(stopwatch, trials, sampled_us)
    return True


def _replay(stopwatch: Stopwatch, trials: Trials, trial: Trial) -> None:
    """The last sample again, on the same arrays: with new inputs in every copy, and the outputs poisoned."""
    assert stopwatch.sampled
    device, point, job, working = stopwatch.device, stopwatch.point, stopwatch.job, stopwatch.working
    buffers, bound = stopwatch.sampled
    last = stopwatch.layout.distinct - 1
    inputs = {name: stopwatch.originals[name].data() for name in stopwatch.layout.renewed} | trial.data
    # Only work that launches itself can still be running at the end event. Its last outputs are caught there.
    caught = job.opaque and buffers is not working

    def before() -> None:
        compare.prepare(device, point, buffers, inputs, trial.bounds)
        stopwatch.renew_from(inputs)
        job.stage(buffers)

    def catch() -> None:
        for name in point.problem.judged & buffers.keys():
            device.copy(working[name].data(), buffers[name].data(last))
        job.store(bound.returned[last], working, 0)

    stopwatch.batches.replay(before, catch if caught else lambda: None)
    for copy, returned in enumerate(bound.returned):
        job.store(returned, buffers, copy)
    device.synchronize()
    for each in (working, buffers) if caught else (buffers,):
        check_outputs(device, trials, trial, each)


def _compare_with_repeat(stopwatch: Stopwatch, trials: Trials, sampled_us: float) -> None:
    """Samples repeat the same inputs, and leave the outputs standing. Work that notices either would read low."""
    device, point, working = stopwatch.device, stopwatch.point, stopwatch.working
    stopwatch.sampled = None
    # Poisoning an array on the host would change what the host's caches hold.
    on_card = {name: buffer for name, buffer in working.items() if buffer.array.memory == "device"}
    launch = partial(stopwatch.job.bind(working, 1).launch, 0)

    def time_us(turn: int, poisoning: bool) -> float:
        """The loading is over before the launch is queued: on a shared card it would use up a time slice."""
        _load_rolled(stopwatch, turn)
        if poisoning:
            compare.prepare(device, point, on_card, {}, trials.declared.bounds)
        stopwatch.job.stage(working)
        return stopwatch.batches.single_us(launch)

    first_us, again_us = [], []
    for turn in itertools.islice(_turns, SKIP_ROUNDS):
        first_us.append(time_us(turn, poisoning=True))
        if first_us[-1] <= SKIP_FACTOR * sampled_us + EVENT_US + SKIP_US:
            return
        again_us.append(time_us(turn, poisoning=False))
        if min(first_us) <= SKIP_FACTOR * again_us[-1] + SKIP_US:
            return
    raise PointError(
        "wrong_result",
        f"it takes {median(first_us):.1f} µs on new inputs and {median(again_us):.1f} µs when run on them again, so it "
        "skips work that it has done before",
    )


def _load_rolled(stopwatch: Stopwatch, turn: int) -> None:
    """Random values that are rolled along their array are as good as new ones, and cost only a copy."""
    device, roles = stopwatch.device, stopwatch.point.roles
    for name, buffer in stopwatch.working.items():
        array, source = buffer.array, stopwatch.originals[name].data()
        rolls = is_random(array) and array.span_bytes == array.size * array.dtype.itemsize
        if roles[name] in ("in", "inout") and rolls and (shift := turn * ROLL_STEP % array.size):
            cut = shift * array.dtype.itemsize
            device.copy(buffer.data(), source[cut:])
            device.copy(buffer.data()[array.nbytes - cut :], source[:cut])
        elif roles[name] == "in" or name in stopwatch.layout.renewed:
            replicate(device, buffer, source)
