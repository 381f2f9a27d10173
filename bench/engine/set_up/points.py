"""From a point that only names its inputs to one with arrays, roles, checks and counts, as YAML would have given."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from bench.devices import frameworks
from bench.devices.interface import NDArray
from bench.engine.set_up import reference
from bench.engine.set_up.flops import Tally
from bench.engine.set_up.instance import COMPLEX_PARTS, Instance
from bench.engine.set_up.outputs import Behaviour, Output, match
from bench.errors import BenchError, suggest
from bench.model.array import TRANSFERS, Array, Role
from bench.model.dtypes import BY_NAME
from bench.model.expressions import Expression
from bench.model.point import Point
from bench.model.problem import Expectation, Formula
from bench.model.text import Text
from bench.model.work import Argument, Call, Struct, TensorMap, Work

# A function that names one of these, where the set-up has none, is given an array for its output.
OUTPUT_NAMES = ("out", "output")
# Launches a point that has no checks yet, and says what it did. Then whether it needs these arrays' first values.
Watch = Callable[[Point], tuple[Behaviour, Callable[[str], bool]]]


def output_array(name: Text, value: NDArray, dtype: str) -> Array:
    """`value` has the values, and `dtype` is the type in which they came."""
    kind = BY_NAME.get(COMPLEX_PARTS.get(dtype, dtype)) or BY_NAME[value.dtype.name]
    return Array(name, tuple(value.shape), kind)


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
            self._check_inputs(judge, ())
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

    def _check_inputs(self, call: Call, also: Sequence[str]) -> None:
        known, text = [*self.instance.inputs, *also], call.function.text
        if unknown := next(
            (name for name in call.arrays if name not in known and name in call.function.required), None
        ):
            raise text.error(
                f"'{text}' takes '{unknown}', which is neither an input nor a param. {suggest(unknown, known)}"
            )

    def resolve(self, point: Point, watch: Watch | None) -> Point:
        """With no `watch`, nothing is launched, and what the kernel writes is guessed."""
        assert point.set_up
        work, taken = self._given(point.work)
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
        nbytes = sum(array.nbytes * TRANSFERS[roles[array.name]] for array in moved) + sum(
            each.nbytes for each in extra
        )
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

    def _given(self, work: Work) -> tuple[Work, dict[str, Array]]:
        """The work as it is launched, and the arrays that it gets."""
        instance = self.instance
        if isinstance(work, Call):
            self._check_inputs(
                work, [*OUTPUT_NAMES, *(each.key for each in self._wanted if each.key)] if self.judge else ()
            )
            names = [name for name in work.arrays if name in instance.inputs or name in work.function.required]
            taken = {str(array.name): array for array in instance.reached(names)}
            return replace(work, set_up=instance.call), taken | self._provided(names, work.function.text)
        names = []

        def argument(given: Any) -> Any:
            if isinstance(given, tuple):
                return tuple((path, argument(value)) for path, value in given)
            if isinstance(given, TensorMap):
                return replace(given, array=argument(given.array))
            if isinstance(given, str):
                names.append(given)
                return self._plain(given)
            return given

        work = tuple(
            replace(each, args=tuple(map(argument, each.args)), symbols=tuple(map(argument, each.symbols)))
            for each in work
        )
        taken = {str(array.name): array for array in instance.reached(names)}
        return work, taken | self._provided(list(dict.fromkeys(names)), instance.call.function.text)

    def _plain(self, name: str) -> Argument | Struct:
        """What a CUDA kernel gets for an input: an array's name, a number or a null pointer."""
        if name not in self.instance.inputs:
            return name
        if found := self.instance.discovery.of(value := self.instance.inputs[name]):
            return found.name
        value = value.item() if frameworks.dtype_name(value) and not getattr(value, "shape", ()) else value
        if not isinstance(value, int | float | None):
            text = self.instance.call.function.text
            raise text.error(f"the input '{name}' is {type(value).__name__}, which a CUDA kernel cannot take.")
        return value

    def _provided(self, names: Sequence[str], place: Text) -> dict[str, Array]:
        """Arrays for the outputs that a kernel takes, and the set-up does not make."""
        missing = [name for name in names if name not in self.instance.inputs]
        by_key = {each.key: each for each in self._wanted if each.key in missing}
        others = iter(each for each in self._wanted if each.key not in by_key and not each.own)
        provided = {}
        for name in missing:
            if not (output := by_key.get(name) or next(others, None)):
                hint = suggest(name, self.instance.inputs)
                raise place.error(f"'{name}' is not an input, a param or an output of the reference. {hint}")
            provided[name] = replace(output.array, name=place.like(name))
        return provided
