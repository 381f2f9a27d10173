"""Running a point once on guarded arrays, and judging all that it left behind."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from typing import Any

from bench.devices.interface import Device
from bench.engine import compare
from bench.engine.fills import RANDOM_FILLS, filled
from bench.engine.jobs import Binaries, Job, job_for
from bench.engine.memory import Buffer, Buffers, chunks, guarded
from bench.engine.reference import Arrays, Bounds, InexactError, Referee, upcast
from bench.errors import PointError
from bench.suite.plan import Array, Call, OtherKernel, Point

# Marks the stretches in which the user's kernel runs, which are all that a point's timeout counts.
Watch = Callable[[], AbstractContextManager[object]]

# From about this many terms, a sum's rounding error could hide the loss of one.
LONG_SUM = 2048
SIGNS = "on inputs of +1 and -1, whose sums are exact"


@dataclass(frozen=True)
class Case:
    """Inputs, and what the outputs may be. `replaced` holds the arrays that differ from the point's own."""

    note: str
    replaced: Buffers
    bounds: list[Bounds]


def outputs_of(point: Point) -> list[str]:
    return [name for name, role in point.roles.items() if role in ("out", "inout")]


class Verifier:
    """Keeps the last problem's inputs and reference, which the next point most likely shares."""

    def __init__(self, device: Device, watch: Watch) -> None:
        self._device = device
        self._watch = watch
        self._arrays: dict[Array, tuple[Buffer, Buffer]] = {}
        self._problem: object = None
        self._cases: list[Case] = []

    def keep_only(self, point: Point | None) -> None:
        self._arrays = {array: pair for array, pair in self._arrays.items() if point and array in point.arrays}
        if point is None or self._problem != _problem(point):
            self._problem, self._cases = None, []

    def holds(self, array: Array) -> bool:
        return array in self._arrays

    def originals(self, arrays: tuple[Array, ...]) -> Buffers:
        answers: dict[Call, Any] = {}
        for array in arrays:
            if array not in self._arrays:
                original = filled(self._device, array, answers)
                self._arrays[array] = original, guarded(self._device, array, array.memory)
        return {array.name: self._arrays[array][0] for array in arrays}

    def working(self, arrays: tuple[Array, ...]) -> Buffers:
        return {array.name: self._arrays[array][1] for array in arrays}

    def verify(self, point: Point, job: Job, binaries: Binaries, thorough: bool) -> None:
        """Raises PointError unless the launch is right; if `thorough`, in every case and every order of threads."""
        originals = self.originals(point.arrays)
        if self._problem is None:
            self._cases = self._make_cases(point, originals, binaries)
            self._problem = _problem(point)
        for case in self._cases:
            for schedule in self._device.schedules(point.timing.timeout):
                try:
                    self._try(point, job, originals | case.replaced, case)
                except PointError as error:
                    notes = (error.reason, case.note, schedule, *self._device.remarks())
                    raise PointError(error.status, "; ".join(note for note in notes if note)) from None
                if not thorough:
                    return

    def _try(self, point: Point, job: Job, originals: Buffers, case: Case) -> None:
        device, working = self._device, self.working(point.arrays)
        bounds = {each.array.name: each for each in case.bounds if each.array}
        for name, buffer in working.items():
            device.copy(buffer.raw, originals[name].raw)
            if point.roles[name] == "out":
                compare.poison(device, buffer, bounds.get(buffer.array.name))
        self._launch(job, working)
        for name, buffer in working.items():
            compare.check_guards(device, buffer, originals[name])
        for name, buffer in working.items():
            if point.roles[name] == "in":
                compare.check_unchanged(device, buffer, originals[name])
        for each in case.bounds:
            compare.check_output(device, working, each, exact=bool(point.tolerance and point.tolerance.exact))

    def _launch(self, job: Job, buffers: Buffers) -> None:
        self._device.synchronize()
        with self._watch():
            job.once(buffers)

    def _make_cases(self, point: Point, originals: Buffers, binaries: Binaries) -> list[Case]:
        def run_kernel(other: OtherKernel, inputs: Arrays) -> Arrays:
            return self._run_reference(point, other, inputs, binaries)

        def case(note: str, replaced: Buffers) -> tuple[Case, int]:
            inputs = {name: buffer.values() for name, buffer in (originals | replaced).items()}
            referee = Referee(self._device, point, inputs, run_kernel, signs=bool(replaced))
            return Case(note, replaced, [referee.bounds(each) for each in point.expectations]), referee.depth

        plain, depth = case("", {})
        read = {array for each in point.expectations for array in each.inputs}
        random = [array for array in read if array.dtype.kind == "f" and array.fill.kind in RANDOM_FILLS]
        if depth > LONG_SUM and random and point.tolerance is None:
            with suppress(InexactError):
                return [plain, case(SIGNS, {array.name: self._signs(originals[array.name]) for array in random})[0]]
        return [plain]

    def _signs(self, original: Buffer) -> Buffer:
        signs = guarded(self._device, original.array, "device")
        self._device.copy(signs.raw, original.raw)
        flat = signs.values().reshape(-1)
        for part in chunks(flat.size):
            flat[part] = self._device.xp.where(upcast(flat[part]) < 0, -1.0, 1.0)
        return signs

    def _run_reference(self, point: Point, other: OtherKernel, inputs: Arrays, binaries: Binaries) -> Arrays:
        device, outputs = self._device, outputs_of(point)
        originals, working = self.originals(other.arrays), self.working(other.arrays)
        for name, buffer in working.items():
            device.copy(buffer.data(), inputs.get(name, originals[name].values()))
            if point.roles.get(name) == "out" and buffer.array.dtype.kind == "f":
                compare.poison(device, buffer, None)
        try:
            self._launch(job_for(device, other.work, other.arrays, outputs, binaries), working)
            results = {name: device.xp.array(working[name].values()) for name in outputs if name in working}
            for name, values in results.items():
                if device.find(values != values)[0]:
                    raise PointError("wrong_result", f"it leaves NaN in {name}")
        except PointError as error:
            raise PointError(error.status, f"the reference kernel '{other.name}': {error.reason}") from None
        return results


def _problem(point: Point) -> object:
    outputs = [(array, point.roles[array.name]) for array in point.arrays if array.name in point.judged]
    return point.expectations, outputs, point.tolerance, point.unit, point.flops
