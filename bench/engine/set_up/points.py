"""From a point that only names its inputs to one with arrays, roles, checks and counts, as YAML would have given."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from bench.engine.set_up import reference
from bench.engine.set_up.arguments import check_inputs, given
from bench.engine.set_up.flops import Tally
from bench.engine.set_up.instance import Instance
from bench.engine.set_up.outputs import Behaviour, Output, match, output_array
from bench.errors import BenchError, suggest
from bench.model.array import TRANSFERS, Array, Role
from bench.model.expressions import Expression
from bench.model.point import Point
from bench.model.problem import Expectation, Formula
from bench.model.text import Text
from bench.model.work import Call

# Launches a point that has no checks yet, and says what it did. Then whether it needs these arrays' first values.
Watch = Callable[[Point], tuple[Behaviour, Callable[[str], bool]]]


class Resolver:
    """Runs the reference once for all the points of an instance, to see what it gives and to count its work."""

    def __init__(self, instance: Instance, judge: Call | None) -> None:
        self.instance = instance
        self.judge = judge
        self._tally = Tally(whole=False)
        self._wanted: list[Output] = []
        self._read = {str(array.name): array for array in instance.reached(judge.arrays if judge else ())}
        self._state: set[str] = set()
        self._returned = 0
        if judge:
            check_inputs(instance, judge)
            self._wanted = self._outputs(judge)

    def _outputs(self, judge: Call) -> list[Output]:
        instance, found, text = self.instance, None, judge.function.text
        with suppress(BenchError):  # It may be the counting that it objects to.
            found = reference.answer(instance, judge, {}, tally := Tally())
            self._tally = tally
        found = found or reference.answer(instance, judge, {})
        # What a module keeps for itself, such as running means, is no output unless there is no other.
        self._state = {name for name in found.changed if found.returned and instance.found[name].hidden}
        changed = {name: values for name, values in found.changed.items() if name not in self._state}
        names = self._new_names([key for key, _ in found.returned], text)
        returned = zip(found.returned, found.dtypes, found.owners, names, strict=False)
        wanted = [
            Output(output_array(name, value, dtype), key, own if own in changed else None)
            for (key, value), dtype, own, name in returned
        ]
        self._returned = len(wanted)
        in_place = [own for own in changed if all(each.own != own for each in wanted)]
        fresh = self._new_names([f"{own}_after" for own in in_place], text)
        wanted += [
            Output(Array(name, self._read[own].shape, self._read[own].dtype), own=own)
            for own, name in zip(in_place, fresh, strict=False)
        ]
        if not wanted:
            raise text.error(f"the reference '{text}' neither returns an array nor changes one.")
        return wanted

    def _new_names(self, keys: Sequence[str | None], place: Text) -> Iterator[Text]:
        for number, key in enumerate(keys):
            name = key if key and key.isidentifier() else "output" if len(keys) == 1 else f"output_{number}"
            while name in self.instance.arrays or name in self.instance.inputs:
                name += "_"
            yield place.like(name)

    def resolve(self, point: Point, watch: Watch | None) -> Point:
        """With no `watch`, nothing is launched, and what the kernel writes is guessed."""
        assert point.set_up
        work, taken = given(self.instance, point.work, self._wanted)
        seen: Behaviour | None = None
        needs_first_values: Callable[[str], bool] = self._read.__contains__
        if watch:
            seen, needs_first_values = watch(
                replace(point, work=work, arrays=tuple(taken.values()), roles=dict.fromkeys(taken))
            )
        matching = match(self._wanted, seen, taken, self._read)
        arrays = taken | self._read | {str(array.name): array for array in matching.judged}
        judged, written = {str(array.name) for array in matching.judged}, seen.written if seen else ()

        def role(name: str) -> Role | None:
            if not self.judge:
                return None
            if name in judged:
                return "inout" if name in self.instance.arrays and needs_first_values(name) else "out"
            private = name in written and (name not in self._read or self.instance.found[name].held)
            return "scratch" if private or name in self._state else "in"

        stated = dict(point.set_up.roles)
        if unknown := next((name for name in stated if name not in arrays), None):
            raise unknown.error(
                f"`roles` names '{unknown}', which the kernel does not take. {suggest(unknown, arrays)}"
            )
        roles = {name: stated.get(Text(name)) or role(name) for name in arrays}
        if isinstance(work, Call):
            work = replace(work, returns=tuple(map(str, matching.returns)))
        whole = replace(point, work=work, arrays=tuple(arrays.values()), roles=roles)
        moved = [
            array for name, array in arrays.items() if name in judged or (name in taken and not self._is_saved(name))
        ]
        extra = [each.array for each in seen.returned if not each.own] if seen and not self.judge else []
        nbytes = sum(array.nbytes * TRANSFERS[roles.get(array.name)] for array in (*moved, *extra))
        return self._counted(replace(whole, expectations=self._expectations(matching.judged)), nbytes)

    def _is_saved(self, name: str) -> bool:
        """What one backward pass has kept for itself, another need not move."""
        found = self.instance.found.get(name)
        return bool(found and found.hidden and found.derived)

    def _expectations(self, judged: Sequence[Array]) -> tuple[Expectation, ...]:
        if not self.judge:
            return ()
        names = [str(array.name) for array in judged]
        in_place = tuple((str(each.own), name) for each, name in zip(self._wanted, names, strict=True) if each.own)
        judge = replace(
            self.judge, set_up=self.instance.call, returns=tuple(names[: self._returned]), in_place=in_place
        )
        return tuple(
            Expectation(Formula(Expression(array.name), ()), judge, tuple(self._read.values())) for array in judged
        )

    def _counted(self, point: Point, nbytes: int) -> Point:
        assert point.set_up
        tally, counts = self._tally, dict[str, Any]()
        if not point.set_up.bytes_stated:
            counts["bytes"] = nbytes
        if point.flops is None and tally.flops:
            counts["flops"] = tally.flops
        floats = sorted((array for array in point.arrays if array.dtype.unit), key=lambda array: len(array.shape) < 2)
        unit = next((array.dtype.unit for array in floats), None)
        if tally.flops and not tally.matrix and unit != "fp64":
            unit = "fp32"
        return replace(point, **counts, unit=point.unit or unit, counted=tuple(counts))
