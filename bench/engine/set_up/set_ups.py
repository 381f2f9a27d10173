"""Taking a Python suite's point through its set-up function, its reference and a first launch."""

from collections.abc import Callable, Sequence
from functools import partial

from bench.compiler.binary import Binaries
from bench.compiler.cache import digest
from bench.devices import frameworks
from bench.devices.interface import Device
from bench.engine.compiling_ahead import CompilingAhead
from bench.engine.jobs import job_for
from bench.engine.python.namespaces import namespaces
from bench.engine.set_up.instance import instances
from bench.engine.set_up.outputs import Behaviour
from bench.engine.set_up.points import Resolver
from bench.engine.set_up.watching import Watching
from bench.engine.task import Counts
from bench.engine.verify.verifier import Running, Verifier
from bench.model.point import Point
from bench.model.status import PointError
from bench.model.work import Call, Values

HASH_DIGITS = 16
ONLY_ON_THE_HOST = "the reference runs only on NumPy's arrays, so it has no time on the GPU"


class SetUps:
    """Keeps the last problem's inputs, which the next point most likely shares."""

    def __init__(self, device: Device, verifier: Verifier, running: Running, ahead: CompilingAhead) -> None:
        self._device = device
        self._verifier = verifier
        self._running = running
        self._ahead = ahead
        self._resolver: Resolver | None = None

    def holds(self, point: Point | None) -> bool:
        return bool(point and point.set_up and instances.holds(point.set_up.call))

    def release(self) -> None:
        self._resolver = None
        instances.release()

    def resolved(self, point: Point, binaries: Binaries, launching: bool, upcoming: Sequence[Values] = ()) -> Point:
        """The point with its arrays."""
        assert point.set_up
        device, judge = self._device, point.set_up.reference
        with namespaces().inside(point.set_up.call.function.home), device.active():
            instance = instances.get(device, point.set_up.call)
            if not self._resolver or (self._resolver.instance, self._resolver.judge) != (instance, judge):
                self._resolver = Resolver(instance, judge)
            frameworks.start_afresh("")
            return self._resolver.resolve(point, partial(self._watch, binaries, upcoming) if launching else None)

    def counts(self, point: Point) -> Counts | None:
        """Of a point that has just been resolved."""
        if not point.set_up or not self._resolver:
            return None
        given = point.problem.read or [array for array in point.arrays if array.fill.source]
        layouts = [(a.shape, a.dtype.name, a.strides, a.offset) for a in given if a.fill.kind != "derived"]
        hashed = digest(sorted(layouts, key=repr))[:HASH_DIGITS]
        return Counts(point.flops, point.bytes, point.footprint_bytes, point.unit, point.counted, hashed)

    def _watch(
        self, binaries: Binaries, upcoming: Sequence[Values], point: Point
    ) -> tuple[Behaviour, Callable[[str], bool]]:
        device, originals = self._device, self._verifier.originals(point.arrays)
        job, working = job_for(device, point.work, point.arrays, (), binaries), self._verifier.working(point.arrays)

        def launch() -> object:
            with job.active(), self._running(""):
                return job.once(working)

        device.allow(point.timing.timeout)
        with job.active():
            self._ahead.before(point, upcoming)
        watching = Watching(device, working, originals, launch)
        try:
            return watching.behaviour(), watching.needs_first_values
        except PointError as error:
            if self._is_numpy_reference(point) and "CUDA_ERROR" not in error.reason:
                raise PointError("skipped", f"{ONLY_ON_THE_HOST} ({error.reason})") from None
            raise

    def _is_numpy_reference(self, point: Point) -> bool:
        assert self._resolver
        judge, work = self._resolver.judge, point.work
        return bool(
            self._resolver.instance.on_host and judge and isinstance(work, Call) and work.function == judge.function
        )
