"""One point on one device: first prepared, which verifies it, and then sampled."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from bench.compiler.binary import Binaries
from bench.devices.interface import CannotEmulateError, Device
from bench.engine.jobs import Job, job_for
from bench.engine.memory import Allocations, Buffers, exact_copies, guarded, replicate
from bench.engine.nvtx_ranges import nvtx_range, point_name
from bench.engine.python.functions import describe
from bench.engine.python.namespaces import namespaces
from bench.engine.recheck import measure_and_recheck
from bench.engine.task import Mode, Outcome, Task
from bench.engine.timing.sampler import Sampler
from bench.engine.timing.stopwatch import Stopwatch
from bench.engine.timing.timeline import record_timeline
from bench.engine.verify.trials import Trials
from bench.engine.verify.verifier import Running, Verifier
from bench.errors import BenchError, SuiteError
from bench.model.point import Point
from bench.model.records import Measurement
from bench.model.status import PointError
from bench.model.work import Call

CUDNN_TF32 = "cuDNN ran it in TF32, as PyTorch lets it by default, so its tolerance and its roof are those of TF32"


@dataclass(frozen=True)
class Prepared:
    """A point that has passed its checks, with a `note` on them. It has no stopwatch where the device has no timer."""

    point: Point
    job: Job
    note: str | None
    trials: Trials
    stopwatch: Stopwatch | None


class Engine:
    def __init__(self, device: Device, running: Running) -> None:
        self._device = device
        self._running = running
        self._verifier = Verifier(device, running)
        self._allocations = Allocations(device)
        self._sampler = Sampler(device.gpu.sm_clock_mhz)

    def run(self, task: Task) -> Outcome:
        """Whatever goes wrong with the point is its outcome. Only an unusable machine raises."""
        point = task.point
        try:
            with nvtx_range(point_name(point)):
                # What is kept for other points may be all that is in the way.
                for frugal in (False, True):
                    self._verifier.frugal = frugal
                    with suppress(MemoryError):
                        return self._attempt(point, task.binaries, task.mode)
                    self.release()
            return Outcome("skipped", self._shortage(point))
        except SuiteError as error:
            return Outcome("invalid", str(error))
        except BenchError:
            raise
        except Exception as error:  # A library, or a callable while it is timed, may raise anything.
            return Outcome(
                "crashed", describe(error, point.work.function.path if isinstance(point.work, Call) else None)
            )

    def prepare(self, point: Point, job: Job, binaries: Binaries, thorough: bool = True) -> Prepared:
        """Verify a point, and set up its timing. Points of one problem can be prepared, and then sampled in turns."""
        device = self._device
        with self.active(job):
            originals, working = self._verifier.originals(point.arrays), self._verifier.working(point.arrays)
            with nvtx_range("verify"):
                point, note = self._verify(point, job, binaries, thorough)
            notes = "; ".join(filter(None, [note, *device.remarks()])) or None
            timer = device.timer if thorough else None
            stopwatch = Stopwatch(device, timer, self._allocations, point, job, originals, working) if timer else None
            return Prepared(point, job, notes, self._verifier.trials(point, binaries), stopwatch)

    def sample(self, prepared: Prepared) -> Measurement:
        """Time a point, and check the launches that were timed."""
        assert prepared.stopwatch
        with self.active(prepared.job):
            # Made before the timeout starts, and before a graph holds the addresses of what its callable has freed.
            trial = prepared.trials.redrawn()
            with self._running(""):
                if not prepared.point.expectations:
                    return prepared.stopwatch.measure(self._sampler)
                return measure_and_recheck(prepared.stopwatch, self._sampler, prepared.trials, trial)

    def sample_unchecked(self, point: Point, job: Job, originals: Buffers) -> Measurement:
        """Time a job that has no reference, on copies of arrays that the caller holds. Keeps no memory."""
        device = self._device
        assert device.timer
        working = {name: guarded(device, buffer.array, "device") for name, buffer in originals.items()}
        for name, buffer in working.items():
            replicate(device, buffer, originals[name].data())
        job.once(working)
        return Stopwatch(device, device.timer, Allocations(device), point, job, originals, working).measure(
            self._sampler
        )

    @contextmanager
    def active(self, job: Job) -> Iterator[None]:
        """A job's launches must be within this."""
        with job.active(), self._device.active():
            yield

    def release(self, keeping: Point | None = None) -> None:
        """Free the arrays and references that are kept for later points, but for those of one."""
        self._verifier.keep_only(keeping)
        self._allocations.keep_only(keeping.arrays if keeping else ())

    def _attempt(self, point: Point, binaries: Binaries, mode: Mode) -> Outcome:
        device, outcome = self._device, Outcome("untimed")
        try:
            if mode != "plan":
                self._make_room(point)
                device.allow(point.timing.timeout)
                for binary in binaries.values():
                    device.reset(binary)
            job = job_for(device, point.work, point.arrays, point.outputs, binaries)
            outcome = replace(outcome, launches=job.geometries)
            if mode == "plan":
                return outcome
            with job.active():
                job.load()
                if mode == "sanitize":
                    self._launch_on_exact_arrays(point, job)
                    return outcome
                return self._finish(self.prepare(point, job, binaries, mode != "debug"), binaries, outcome, mode)
        except CannotEmulateError as error:
            return replace(outcome, reason=f"not emulated: {error}")
        except PointError as error:
            if error.status == "out_of_bounds":
                self.release()  # A stray write may have reached the reference too.
            return replace(outcome, status=error.status, reason=error.reason)

    def _finish(self, prepared: Prepared, binaries: Binaries, outcome: Outcome, mode: Mode) -> Outcome:
        device, point = self._device, prepared.point
        outcome = replace(outcome, verified=bool(point.expectations), reason=prepared.note, unit=point.unit)
        if prepared.stopwatch:
            outcome = replace(outcome, status="ok", measurement=self.sample(prepared))
        elif mode == "run" and not device.emulated:
            self._launch_once(prepared)  # This one launch is what a profiler's filter selects.
        if mode == "trace" and prepared.stopwatch:
            kernel, blocks = device.kernel(binaries[point.variants[0]]), prepared.job.geometries[0].blocks
            with device.active():
                timeline = record_timeline(device, kernel, blocks, lambda: self._launch_once(prepared))
            outcome = replace(outcome, timeline=timeline)
        return outcome

    def _launch_once(self, prepared: Prepared) -> None:
        """On the declared inputs, and with the cache as the timed launches find it."""
        device, point = self._device, prepared.point
        originals, working = self._verifier.originals(point.arrays), self._verifier.working(point.arrays)
        with device.active(), self._running(""):
            for name, buffer in working.items():
                replicate(device, buffer, originals[name].data())
            if device.timer and point.timing.cache == "cold":
                device.timer.evict()
            with nvtx_range("measure"):
                prepared.job.once(working)

    def _launch_on_exact_arrays(self, point: Point, job: Job) -> None:
        with self._device.active():
            buffers = exact_copies(self._device, point, self._verifier.originals(point.arrays))
            with self._running(""):
                job.once(buffers)

    def _make_room(self, point: Point) -> None:
        self.release(keeping=point)
        new = [array for array in point.arrays if not self._verifier.holds(array)]
        if new:
            self._device.trim()
            if 2 * sum(array.span_bytes for array in new) > self._device.free_bytes():
                raise MemoryError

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

    def _shortage(self, point: Point) -> str:
        return (
            f"needs {point.footprint_bytes:,} bytes for its arrays, and at least three times that to verify them; "
            f"{self._device.free_bytes():,} bytes are free"
        )
