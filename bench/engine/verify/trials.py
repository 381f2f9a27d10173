"""One problem's cases, each with its inputs and bounds. They are made when first needed, and serve all its points."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from bench.devices.interface import Device, NDArray
from bench.engine.fills import draw
from bench.engine.memory import Buffers, holding, loose
from bench.engine.verify import cases, domains
from bench.engine.verify.bounds import Bounds, CaseBounds, EarlierCases, UnsuitableError
from bench.engine.verify.cases import DECLARED, EXACT, REDRAWN, Case
from bench.engine.verify.domains import Domain
from bench.engine.verify.opaque import RunKernel
from bench.errors import BenchError
from bench.model.array import Array
from bench.model.problem import Formula, Problem
from bench.model.work import Call

# From about this many terms, a sum's rounding error could hide the loss of one.
LONG_SUM = 2048
# The share of free memory that cases may keep. Those beyond it are made again for each point.
KEPT_SHARE = 0.4
# How often a function or a kernel is probed: not at all at first, and more each time that a launch seems wrong.
PROBES = (0, 3, 12)


@dataclass
class Trial:
    """A case made real. `inputs` holds the arrays that differ from the declared ones."""

    case: Case
    inputs: Buffers
    bounds: list[Bounds]
    probes: int = 0

    @property
    def nbytes(self) -> int:
        ends = (end for each in self.bounds for end in (each.low, each.high))
        return sum(array.nbytes for array in (*self.data.values(), *ends))

    @property
    def data(self) -> dict[str, NDArray]:
        return {name: buffer.data() for name, buffer in self.inputs.items()}


def checked_part(problem: Problem) -> Problem:
    """Points that agree on this share their trials, whatever other arrays their kernels take."""
    return problem.only([array for array in problem.arrays if problem.is_checked(array)])


def _redrawn_arrays(problem: Problem) -> list[Array]:
    """A function's arrays belong together, as packed weights do with plain ones, whichever the reference reads."""
    read = problem.read
    return [
        array
        for array in problem.arrays
        if (isinstance(array.fill.source, Call) and read) or (array in read and domains.is_random(array))
    ]


def _free_arrays(problem: Problem) -> list[Array]:
    """Those that may be given any values in their domain. An input that only the kernel takes may derive from any."""
    read = problem.read
    private = any(array not in read and problem.roles[array.name] == "in" for array in problem.arrays)
    return [array for array in read if domains.is_random(array) or (domains.is_drawn(array) and not private)]


class Trials:
    def __init__(
        self, device: Device, problem: Problem, originals: Buffers, run_kernel: RunKernel, frugal: bool
    ) -> None:
        """If `frugal`, no case is kept but the declared one."""
        self._device = device
        self.problem = problem
        self._originals = {str(array.name): originals[array.name] for array in problem.arrays}
        self._run_kernel = run_kernel
        self._earlier = EarlierCases()
        self._room_bytes = 0 if frugal else KEPT_SHARE * device.free_bytes()
        self._kept: dict[Case, Trial | None] = {}
        random = sorted(_free_arrays(problem), key=lambda array: -array.size)
        # A mask of all one value is seldom meant to work.
        self._varied = [array for array in random if array.dtype.kind != "b"] or random
        case_bounds = self._case_bounds(DECLARED, {})
        self.declared = Trial(DECLARED, {}, [case_bounds.bounds(each, 0) for each in problem.expectations])
        self._data = {array for array in self._varied if self._is_integer_data(array, case_bounds)}

    def redrawn(self) -> Trial:
        """New inputs from the same fills; or the declared ones, where the fills give no others."""
        return self._trial(REDRAWN) or self.declared

    def stressed(self) -> Iterator[Trial]:
        references = [each.reference for each in self.problem.expectations if each.inputs]
        polynomial = all(isinstance(each, Formula) and domains.is_polynomial(each) for each in references)
        chosen = [EXACT] if self._earlier.depth > LONG_SUM and not self.problem.tolerance.stated else []
        if not polynomial:
            chosen += cases.STRESS
        else:
            # Random values tell one polynomial from another. What is left is a term too small to see, and an overflow.
            chosen += [cases.LONE_ENDS, cases.WIDE] if self._earlier.depth > 1 else [cases.WIDE]
        if any(map(domains.is_drawn, self._varied)):
            # A draw shows the range of its values, but not that a kernel is meant for rows that are all near zero.
            chosen = [case for case in chosen if case not in cases.NEAR_ZERO]
        for case in chosen:
            if trial := self._trial(case):
                yield trial

    def widen(self, trial: Trial) -> bool:
        """Probe the functions and kernels among the references further. False if that cannot change the bounds."""
        problem, judging = self.problem, trial.case.judging
        opaque = any(not isinstance(each.reference, Formula) for each in problem.expectations)
        fixed = judging == "exact" or (judging == "plain" and problem.tolerance.stated)
        if not opaque or fixed or trial.probes == PROBES[-1]:
            return False
        trial.probes = PROBES[PROBES.index(trial.probes) + 1]
        trial.bounds = self._bounds(trial.case, trial.inputs, trial.probes)
        return True

    def note(self, trial: Trial) -> str:
        """What a failure in a stress case adds to its reason."""
        arrays = [array for array in self._varied if array.name in trial.inputs]
        if domains.is_drawn(arrays[0]):
            return (
                f"{trial.case.note}. If the kernel is not meant for those, make {arrays[0].name} more than a plain "
                "draw, as with .clamp(-4, 4): its values are then only drawn again"
            )
        example = "{uniform: [0, 1]}" if arrays[0].dtype.kind == "f" else "{integers: [1, 100]}"
        return (
            f"{trial.case.note}. If the kernel is not meant for those, state a narrower `fill` for "
            f"{' or '.join(array.name for array in arrays)}, such as {example}"
        )

    def _trial(self, case: Case) -> Trial | None:
        if case in self._kept:
            return self._kept[case]
        trial = self._make(case)
        if trial is None or trial.nbytes <= self._room_bytes:
            self._room_bytes -= trial.nbytes if trial else 0
            self._kept[case] = trial
        return trial

    def _make(self, case: Case) -> Trial | None:
        for inputs in self._candidates(case):
            try:
                return Trial(case, inputs, self._bounds(case, inputs, 0)) if inputs else None
            except (UnsuitableError, BenchError):
                continue  # A function that refuses these inputs has said that they are outside its domain.
        return None

    def _candidates(self, case: Case) -> Iterator[Buffers]:
        """The case's inputs, and then ever smaller ones."""
        device = self._device
        if case is REDRAWN:
            answers: dict[Call, Any] = {}
            arrays = _redrawn_arrays(self.problem)
            drawn = {str(array.name): loose(device.xp, array, self._originals[array.name].data()) for array in arrays}
            with suppress(BenchError):  # A function may fit its arrays for the first seed only.
                for buffer in drawn.values():
                    draw(device, buffer, answers, again=True)
                yield drawn
            return
        levels = range(1 if case is EXACT else domains.LEVELS)
        for chosen in dict.fromkeys(tuple(self._domain(array, level) for array in self._varied) for level in levels):
            made = {
                array: cases.patterned(device, array, chosen[rank], rank, case)
                for rank, array in enumerate(self._varied)
                # A vector of gains that was all but zero would hide the very elements that lone ends change.
                if case is not cases.LONE_ENDS or len(array.shape) >= len(self._varied[0].shape)
            }
            yield {
                str(array.name): holding(device.xp, array, values, self._originals[array.name].data())
                for array, values in made.items()
                if values is not None
            }

    def _domain(self, array: Array, level: int) -> Domain:
        if array in self._data:
            references = [each.reference for each in self.problem.expectations if array in each.inputs]
            only_moved = all(isinstance(each, Formula) and domains.only_moves(each) for each in references)
            return domains.integer_domain(array, level, only_moved)
        if array.dtype.kind == "f" and array.fill.kind == "default":
            leading = next(each for each in self._varied if each.dtype.kind == "f")
            return domains.float_domain(array, level, leading=array == leading)
        return domains.declared_domain(array)

    def _is_integer_data(self, array: Array, case_bounds: CaseBounds) -> bool:
        """Whether an integer with no stated fill may leave the default range, which an index may not."""
        if array.dtype.kind not in "iu" or array.dtype.bits <= 8 or array.fill.kind != "default":
            return False
        return all(
            array.name not in domains.indices_in(each.reference)
            if isinstance(each.reference, Formula)
            else case_bounds.opaque(each).computes_with(array, each)
            for each in self.problem.expectations
            if array in each.inputs
        )

    def _case_bounds(self, case: Case, inputs: Buffers) -> CaseBounds:
        buffers, contiguous = self._originals | inputs, self._device.xp.ascontiguousarray
        values = {str(array.name): buffers[array.name].values() for array in self.problem.read}
        values = {name: each if each.flags.c_contiguous else contiguous(each) for name, each in values.items()}
        return CaseBounds(self._device, self.problem, case, values, self._run_kernel, self._earlier)

    def _bounds(self, case: Case, inputs: Buffers, probes: int) -> list[Bounds]:
        case_bounds = self._case_bounds(case, inputs)
        return [case_bounds.bounds(each, probes) for each in self.problem.expectations]
