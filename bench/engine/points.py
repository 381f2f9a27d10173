"""One point from start to finish."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from bench.devices.interface import CannotEmulateError, Device
from bench.engine.audit import measure_and_audit
from bench.engine.jobs import Binaries, Job, job_for
from bench.engine.memory import Arenas, exact_copies, replicate
from bench.engine.namespaces import namespaces
from bench.engine.ranges import nvtx_range, point_name
from bench.engine.sampling import Sampler
from bench.engine.timeline import record_timeline
from bench.engine.timing import Stopwatch
from bench.engine.verify import Verifier, Watch, outputs_of
from bench.errors import PointError
from bench.records import Geometry, Measurement, Timeline, Value
from bench.suite.plan import Call, Point

# plan: only see how the point would be launched. run: verify it, and time it if the device can.
# trace: the same with binaries that stamp their blocks, and read the stamps.
# debug: launch it once, and verify that launch. sanitize: launch it once on arrays with no room around them.
Mode = Literal["plan", "run", "trace", "debug", "sanitize"]

CUDNN_TF32 = "cuDNN ran it in TF32, as PyTorch lets it by default, so its tolerance and its roof are those of TF32"


@dataclass(frozen=True)
class Outcome:
    """`unit` is the compute unit that the point was judged by."""

    status: str
    reason: str | None = None
    verified: bool = False
    launches: tuple[Geometry, ...] = ()
    checked_at: tuple[dict[str, Value], ...] = ()
    measurement: Measurement | None = None
    timeline: Timeline | None = None
    unit: str | None = None


class Engine:
    def __init__(self, device: Device, watch: Watch) -> None:
        self._device = device
        self._watch = watch
        self._verifier = Verifier(device, watch)
        self._arenas = Arenas(device)
        self._sampler = Sampler(device.gpu.sm_clock_mhz)

    def run(self, point: Point, binaries: Binaries, mode: Mode) -> Outcome:
        with nvtx_range(point_name(point)):
            # What is kept for other points may be all that is in the way.
            for frugal in (False, True):
                self._verifier.frugal = frugal
                with suppress(MemoryError):
                    return self._attempt(point, binaries, mode)
                self._release(None)
        return Outcome("skipped", self._shortage(point))

    def _attempt(self, point: Point, binaries: Binaries, mode: Mode) -> Outcome:
        device, outcome = self._device, Outcome("untimed")
        try:
            if mode != "plan":
                self._make_room(point)
                device.allow(point.timing.timeout)
                for binary in binaries.values():
                    device.reset(binary)
            job = job_for(device, point.work, point.arrays, outputs_of(point), binaries)
            outcome = replace(outcome, launches=job.geometries)
            if mode == "plan":
                return outcome
            with job.active():
                job.load()
                with device.active():
                    return self._execute(point, job, binaries, outcome, mode)
        except CannotEmulateError as error:
            return replace(outcome, reason=f"not emulated: {error}")
        except PointError as error:
            if error.status == "out_of_bounds":
                self._release(None)  # A stray write may have reached the reference too.
            return replace(outcome, status=error.status, reason=error.reason)

    def _make_room(self, point: Point) -> None:
        self._release(point)
        new = [array for array in point.arrays if not self._verifier.holds(array)]
        if new:
            self._device.trim()
            if 2 * sum(array.nbytes for array in new) > self._device.free_bytes():
                raise MemoryError

    def _execute(self, point: Point, job: Job, binaries: Binaries, outcome: Outcome, mode: Mode) -> Outcome:
        device, originals = self._device, self._verifier.originals(point.arrays)
        if mode == "sanitize":
            with self._watch(""):
                job.once(exact_copies(device, point, originals))
            return outcome
        with nvtx_range("verify"):
            point, note = self._verify(point, job, binaries, thorough=mode != "debug")
        reason = "; ".join(filter(None, [note, *device.remarks()])) or None
        outcome = replace(outcome, verified=bool(point.expectations), reason=reason, unit=point.unit)
        if device.emulated or mode == "debug":
            return outcome
        working, timer = self._verifier.working(point.arrays), device.timer

        def launch_once() -> None:
            """On the declared inputs, and with the cache as the timed launches find it."""
            for name, buffer in working.items():
                replicate(device, buffer, originals[name].data())
            if timer and point.timing.cache == "cold":
                timer.evict()
            with nvtx_range("measure"):
                job.once(working)

        if timer is None:
            with self._watch(""):
                launch_once()  # This one launch is what a profiler's filter selects.
            return outcome
        stopwatch = Stopwatch(device, timer, self._arenas, point, job, originals, working)
        problem = self._verifier.problem(point, binaries)
        # Made before the timeout starts, and before a graph holds the addresses of what its callable has freed.
        trial = problem.redrawn()
        with self._watch(""):
            if point.expectations:
                measurement = measure_and_audit(stopwatch, self._sampler, problem, trial)
            else:
                measurement = stopwatch.measure(self._sampler)
            outcome = replace(outcome, status="ok", measurement=measurement)
            if mode == "trace":
                kernel, blocks = device.kernel(binaries[point.variants[0]]), job.geometries[0].blocks
                return replace(outcome, timeline=record_timeline(device, kernel, blocks, launch_once))
        return outcome

    def _verify(self, point: Point, job: Job, binaries: Binaries, thorough: bool) -> tuple[Point, str]:
        """The point as it was found right, and a note if that is not as it was declared."""
        try:
            self._verifier.verify(point, job, binaries, thorough)
        except PointError as error:
            with_torch = isinstance(point.work, Call) and point.work.function.framework == "torch"
            if error.status != "wrong_result" or point.unit != "fp32" or not with_torch or self._device.emulated:
                raise
            try:
                with namespaces().settings.without_cudnn_tf32():
                    self._verifier.verify(point, job, binaries, thorough)
            except PointError as again:
                raise error if again.status == "wrong_result" else again from None
            point = replace(point, unit="tf32")
            self._verifier.verify(point, job, binaries, thorough)
            return point, CUDNN_TF32
        return point, ""

    def _release(self, keeping: Point | None) -> None:
        self._verifier.keep_only(keeping)
        self._arenas.keep_only(keeping.arrays if keeping else ())

    def _shortage(self, point: Point) -> str:
        return (
            f"needs {point.footprint_bytes:,} bytes for its arrays, and at least three times that to verify them; "
            f"{self._device.free_bytes():,} bytes are free"
        )
