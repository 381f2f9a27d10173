"""One point from start to finish."""

from dataclasses import dataclass, replace
from typing import Literal

from bench.devices.interface import CannotEmulateError, Device
from bench.engine.jobs import Binaries, CallJob, Job, job_for
from bench.engine.memory import Arenas, exact_copies, replicate
from bench.engine.ranges import nvtx_range, point_name
from bench.engine.sampling import Sampler
from bench.engine.timeline import record_timeline
from bench.engine.timing import Stopwatch
from bench.engine.verify import Verifier, Watch, outputs_of
from bench.errors import PointError
from bench.records import Geometry, Measurement, Timeline, Value
from bench.suite.plan import Point

# plan: only see how the point would be launched. run: verify it, and time it if the device can.
# trace: the same with binaries that stamp their blocks, and read the stamps.
# debug: launch it once, and verify that launch. sanitize: launch it once on arrays with no room around them.
Mode = Literal["plan", "run", "trace", "debug", "sanitize"]


@dataclass(frozen=True)
class Outcome:
    status: str
    reason: str | None = None
    verified: bool = False
    launches: tuple[Geometry, ...] = ()
    checked_at: tuple[dict[str, Value], ...] = ()
    measurement: Measurement | None = None
    timeline: Timeline | None = None


class Engine:
    def __init__(self, device: Device, watch: Watch) -> None:
        self._device = device
        self._watch = watch
        self._verifier = Verifier(device, watch)
        self._arenas = Arenas(device)
        self._sampler = Sampler(device.gpu.sm_clock_mhz)

    def run(self, point: Point, binaries: Binaries, mode: Mode) -> Outcome:
        outcome = Outcome("untimed")
        with nvtx_range(point_name(point)):
            try:
                if mode != "plan":
                    self._make_room(point)
                job = job_for(self._device, point.work, point.arrays, outputs_of(point), binaries)
                outcome = replace(outcome, launches=job.geometries)
                if mode == "plan":
                    return outcome
                if isinstance(job, CallJob):
                    job.load()
                with self._device.active():
                    return self._execute(point, job, binaries, outcome, mode)
            except CannotEmulateError as error:
                return replace(outcome, reason=f"not emulated: {error}")
            except PointError as error:
                if error.status == "out_of_bounds":
                    self._release(None)  # A stray write may have reached the reference too.
                return replace(outcome, status=error.status, reason=error.reason)
            except MemoryError:
                pass
        self._release(None)
        return replace(outcome, status="skipped", reason=self._shortage(point))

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
            with self._watch():
                job.once(exact_copies(device, point, originals))
            return outcome
        with nvtx_range("verify"):
            self._verifier.verify(point, job, binaries, thorough=mode != "debug")
        outcome = replace(outcome, verified=bool(point.expectations), reason="; ".join(device.remarks()) or None)
        if device.emulated or mode == "debug":
            return outcome
        working, timer = self._verifier.working(point.arrays), device.timer

        def launch_once() -> None:
            """On fresh inputs, and with the cache as the timed launches find it."""
            for name, buffer in working.items():
                replicate(device, buffer, originals[name])
            if timer and point.timing.cache == "cold":
                timer.evict()
            with nvtx_range("measure"):
                job.once(working)

        with self._watch():
            if timer is None:
                launch_once()  # This one launch is what a profiler's filter selects.
                return outcome
            measurement = Stopwatch(device, timer, self._arenas, point, job, originals, working).measure(self._sampler)
            outcome = replace(outcome, status="ok", measurement=measurement)
            if mode == "trace":
                kernel, blocks = device.kernel(binaries[point.variants[0]]), job.geometries[0].blocks
                return replace(outcome, timeline=record_timeline(device, kernel, blocks, launch_once))
        return outcome

    def _release(self, keeping: Point | None) -> None:
        self._verifier.keep_only(keeping)
        self._arenas.keep_only(keeping.arrays if keeping else ())

    def _shortage(self, point: Point) -> str:
        return (
            f"needs {point.footprint_bytes:,} bytes for its arrays, and at least twice that to verify them; "
            f"{self._device.free_bytes():,} bytes are free"
        )
