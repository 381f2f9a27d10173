"""One kernel at one set of param values, evaluated into a point."""

import json
from dataclasses import replace

from bench.errors import suggest
from bench.suite import dtypes, launches
from bench.suite.expressions import MAX_BITS, Expression, expression
from bench.suite.fields import FILLS, FillSpec, choose
from bench.suite.plan import (
    Array,
    Call,
    Expectation,
    Fill,
    Formula,
    Function,
    OtherKernel,
    Point,
    Timing,
    Tolerance,
    Work,
)
from bench.suite.schema import SuiteSpec
from bench.suite.scope import Scope, tidy
from bench.suite.text import Text, split_commas

# What a function may name beside arrays and params.
CALL_EXTRAS = ("xp", "stream")
REFERENCE_EXTRAS = ("xp",)
FILL_EXTRAS = ("rng", "shape", "dtype")
TRANSFERS = {"in": 1, "out": 1, "inout": 2, "scratch": 0, None: 1}


def _count(claim: Expression, scope: Scope) -> int:
    if not 0 <= (count := scope.number(claim)) < 2**MAX_BITS:
        raise claim.text.error(f"'{claim.text}' is {count}, but cannot be negative or beyond 2^{MAX_BITS}.")
    return round(count)


class KernelPlan:
    """What is the same in all the points of one kernel."""

    def __init__(self, suite: SuiteSpec, name: Text) -> None:
        self.suite = suite
        self.name = next(key for key in suite.kernels if key == name)
        self.spec = spec = suite.kernels[name]
        self.steps = launches.steps_of(self.name, spec)
        self.where = (*suite.where, *spec.where)
        self.check = spec.check if spec.check is not None else suite.check
        self.timing = Timing(**vars(suite.timing))
        if spec.timing:
            self.timing = replace(
                self.timing, **{key: getattr(spec.timing, key) for key in spec.timing.model_fields_set}
            )
        for step in self.steps:
            for key, tensor_map in step.tensor_maps.items():
                choose(tensor_map.array, suite.arrays, "array")
                if key in suite.arrays or key in suite.params:
                    raise key.error(f"the tensor map '{key}' has the name of an array or a param. Rename it.")
        written = spec.expect if spec.expect is not None else suite.expect or {}
        self.expect = [
            (expression(output, arrays=True), reference)
            for key, reference in written.items()
            for output in split_commas(key)
            # Comparing a kernel with itself would prove nothing.
            if not (isinstance(reference, Text) and reference == name)
        ]
        self.outputs = {array for key in written for array in expression(key, arrays=True).names} & suite.arrays.keys()
        self.judged = bool(written)
        for output, reference in self.expect:
            if not output.names & suite.arrays.keys():
                raise output.text.error(f"'{output.text}' names no array. {suggest(output.text, suite.arrays)}")
            if isinstance(reference, Text):
                choose(reference, suite.kernels, "kernel")
        for array in spec.roles:
            choose(array, suite.arrays, "array")

    def point(self, scope: Scope, cache: str, reference_scope: Scope) -> Point:
        """`reference_scope` gives values to the axes that only a reference kernel depends on."""
        touched = self._work_arrays() | self.outputs
        read = {name for _, reference in self.expect for name in self._reads(reference)}
        arrays = self._arrays(touched | read, scope)
        flops, moved = self.spec.flops or self.suite.flops, self.spec.bytes or self.suite.bytes
        roles = {str(array.name): self._role(array.name, read) for array in arrays}
        work = self._work(scope)
        flop_count = _count(flops, scope) if flops else None
        byte_count = _count(moved, scope) if moved else sum(a.nbytes * TRANSFERS[roles[a.name]] for a in arrays)
        expectations = tuple(
            Expectation(
                self._formula(output, scope),
                self._reference(reference, scope, reference_scope),
                tuple(array for array in arrays if array.name in self._reads(reference)),
            )
            for output, reference in self.expect
        )
        used = [name for name in scope.definitions if name in scope.used]
        return Point(
            kernel=str(self.name),
            params={str(name): tidy(scope.used[name]) for name in used},
            key=" ".join([json.dumps(self.name), cache, *(f"{name}={scope.written(name)}" for name in sorted(used))]),
            arrays=arrays,
            roles=roles,
            work=work,
            expectations=expectations,
            tolerance=self.spec.tolerance or self.suite.tolerance or Tolerance(),
            unit=self.spec.unit or self.suite.unit or next((a.dtype.unit for a in arrays if a.dtype.unit), None),
            flops=flop_count,
            bytes=byte_count,
            timing=replace(self.timing, cache=cache),
        )

    def _work_arrays(self) -> set[str]:
        if self.spec.call:
            return set(self.spec.call.parameters) & self.suite.arrays.keys()
        return {name for step in self.steps for name in launches.mentioned(step)} & self.suite.arrays.keys()

    def _reads(self, reference: Expression | Function | Text) -> set[str]:
        if isinstance(reference, Text):
            other = KernelPlan(self.suite, reference)
            return {name for name in other._work_arrays() - self.outputs if other._stated_role(name) != "scratch"}
        names = reference.names if isinstance(reference, Expression) else reference.parameters
        return set(names) & self.suite.arrays.keys()

    def _stated_role(self, name: str) -> str | None:
        return self.spec.roles.get(Text(name)) or self.suite.arrays[Text(name)].role

    def _role(self, name: Text, read: set[str]) -> str | None:
        if stated := self._stated_role(name):
            return stated
        if name in self.outputs:
            return "inout" if name in read or self.suite.arrays[name].fill else "out"
        return "in" if self.judged else None

    def _arrays(self, names: set[str], scope: Scope) -> tuple[Array, ...]:
        arrays = []
        for name, spec in self.suite.arrays.items():
            if name in names:
                written = str(scope.get(spec.dtype, spec.dtype)) if spec.dtype in scope else spec.dtype
                dtype = dtypes.BY_NAME[choose(spec.dtype.like(written.lower()), dtypes.BY_NAME, "dtype")]
                shape = tuple(scope.size(extent) for extent in spec.shape)
                arrays.append(Array(name, shape, dtype, self._fill(name, spec.fill, dtype, scope), spec.memory))
        return tuple(arrays)

    def _fill(self, name: Text, spec: FillSpec | None, dtype: dtypes.Dtype, scope: Scope) -> Fill:
        if spec is None:
            return Fill("default")
        if isinstance(spec.source, Function):
            return Fill(spec.kind, source=self._call(spec.source, scope, FILL_EXTRAS, arrays=False))
        if spec.kind == "constant" and isinstance(word := scope.value(spec.values[0]), str):
            return Fill(choose(spec.values[0].text.like(word), FILLS, "fill"))
        values = tuple(scope.number(value) for value in spec.values)
        if len(values) == 2 and not values[0] < values[1]:
            raise name.error(f"the fill of '{name}' runs from {values[0]} up to {values[1]}, which holds no value.")
        if dtype.kind != "f" and values:
            valid = dtypes.integer_range(dtype.kind, dtype.size)
            if not valid.start <= values[0] <= values[-1] <= valid.stop - (len(values) == 1):
                raise name.error(f"the fill of '{name}' does not fit {dtype.name}, which ends at {valid.stop - 1}.")
        return Fill(spec.kind, values, spec.source)

    def _call(self, function: Function, scope: Scope, extras: tuple[str, ...], arrays: bool = True) -> Call:
        named = [name for name in function.parameters if arrays and name in self.suite.arrays]
        params = [
            name
            for name in function.parameters
            if name not in named and (name in scope or (name in function.required and name not in extras))
        ]
        return Call(function, tuple(named), scope.values(params, function.text))

    def _formula(self, expr: Expression, scope: Scope) -> Formula:
        for name in expr.names - self.suite.arrays.keys():
            if name not in scope:
                hint = suggest(name, [*self.suite.arrays, *scope.definitions])
                raise expr.text.error(f"unknown name '{name}' in '{expr.text}'. {hint}")
        return Formula(expr, scope.values(expr.names - self.suite.arrays.keys(), expr.text))

    def _reference(
        self, reference: Expression | Function | Text, scope: Scope, reference_scope: Scope
    ) -> Formula | Call | OtherKernel:
        if isinstance(reference, Expression):
            return self._formula(reference, scope)
        if isinstance(reference, Function):
            return self._call(reference, scope, REFERENCE_EXTRAS)
        other = KernelPlan(self.suite, reference)
        reference_scope.used.update(scope.used)
        arrays = other._arrays(other._work_arrays() | self.outputs, reference_scope)
        return OtherKernel(str(reference), other._work(reference_scope), arrays)

    def _work(self, scope: Scope) -> Work:
        if call := self.spec.call:
            return self._call(replace(call, framework=self.spec.framework or call.framework), scope, CALL_EXTRAS)
        arrays = self.suite.arrays.keys()
        steps = [launch for step in self.steps for launch in launches.evaluate(step, self.name, scope, arrays)]
        return launches.linked(steps) if len(self.steps) > 1 else tuple(steps)
