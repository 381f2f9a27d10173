"""Making the first calls of the points that follow, so that their Triton kernels compile meanwhile."""

from collections.abc import Sequence
from dataclasses import replace

from bench.devices.interface import Device
from bench.engine.jobs import job_for
from bench.engine.memory import restore
from bench.engine.python.triton_builds import TritonBuilds, compiles_ahead
from bench.engine.task import LOOKING_AHEAD
from bench.engine.verify.verifier import Running, Verifier
from bench.model.point import Point
from bench.model.status import PointError
from bench.model.work import Call, Values


class CompilingAhead:
    def __init__(self, device: Device, verifier: Verifier, running: Running) -> None:
        self._device = device
        self._verifier = verifier
        self._running = running
        self._builds = TritonBuilds()

    def before(self, point: Point, upcoming: Sequence[Values]) -> None:
        """`upcoming` has the params of the later calls. Returns once the point's own kernel is compiled."""
        if not isinstance(work := point.work, Call) or self._device.emulated or not compiles_ahead():
            return
        if upcoming:
            self._start(point, [work, *(replace(work, values=values) for values in upcoming)])
        self._builds.wait(work)

    def _start(self, point: Point, calls: Sequence[Call]) -> None:
        device, originals = self._device, self._verifier.originals(point.arrays)
        working = self._verifier.working(point.arrays)

        def launch(call: Call) -> None:
            job = job_for(device, call, point.arrays, (), {})
            restore(device, working, originals)
            job.stage(working)
            job.bind(working, 1).launch(0)

        try:
            with device.active(), self._running(LOOKING_AHEAD):
                self._builds.start(calls, launch)
                device.synchronize()
        except PointError as error:
            raise PointError(error.status, f"{error.reason}; {LOOKING_AHEAD}") from None
