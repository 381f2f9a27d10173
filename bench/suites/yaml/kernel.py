"""One kernel of a suite: what it depends on, and its point at any values of the params."""

import json
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from bench.errors import SuiteError, suggest
from bench.model import dtypes
from bench.model.array import TRANSFERS, Array, Fill, Role, row_major, stated_strides
from bench.model.expressions import MAX_BITS, Expression, expression
from bench.model.point import Cache, Point, Timing
from bench.model.problem import Expectation, Formula, OtherKernel, Tolerance
from bench.model.records import Value
from bench.model.text import Text
from bench.model.work import Call, Function, Work
from bench.suites.yaml import launches
from bench.suites.yaml.fields import FILLS, FillSpec, choose
from bench.suites.yaml.names import names_in, reachable
from bench.suites.yaml.schema import ArraySpec, SuiteSpec
from bench.suites.yaml.scope import Scope, tidy
from bench.suites.yaml.tree import split_commas

# What a function may name beside arrays and params.
CALL_EXTRAS = ("xp", "stream")
REFERENCE_EXTRAS = ("xp",)
FILL_EXTRAS = ("rng", "shape", "dtype")


def _count(claim: Expression, scope: Scope) -> int:
    if not 0 <= (count := scope.number(claim)) < 2**MAX_BITS:
        raise claim.text.error(f"'{claim.text}' is {count}, but cannot be negative or beyond 2^{MAX_BITS}.")
    return round(count)


def _dtype_choice(spec: ArraySpec) -> Expression | None:
    """Any other dtype is a name, which may have spaces, as `unsigned int` does."""
    return expression(spec.dtype) if "if" in spec.dtype.split() else None


def _strides(name: Text, spec: ArraySpec, shape: tuple[int, ...], scope: Scope) -> tuple[int, ...] | None:
    if spec.strides and spec.order:
        raise name.error(f"'{name}' has both `strides` and `order`. Remove one.")
    if spec.strides:
        if len(spec.strides) != len(shape):
            raise name.error(f"'{name}' has {len(shape)} axes and {len(spec.strides)} `strides`. Give one for each.")
        return stated_strides(shape, tuple(scope.size(stride, least=0) for stride in spec.strides))
    columns = spec.order == "column" and len(shape) > 1
    return stated_strides(shape, (*row_major(shape)[:-2], 1, shape[-2])) if columns else None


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
            for key, descriptor in step.descriptors.items():
                self._check_array(descriptor.array)
                if key in suite.arrays or key in suite.params:
                    kind = "texture" if key in step.textures else "tensor map"
                    raise key.error(f"the {kind} '{key}' has the name of an array or a param. Rename it.")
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
            self._check_array(array)

    def _check_array(self, name: Text) -> None:
        choose(name, self.suite.arrays, "array")

    @cached_property
    def roles(self) -> dict[str, Role | None]:
        """Of the arrays that it uses or is checked with, in the suite's order."""
        read = {name for _, reference in self.expect for name in self._reads(reference)}
        used = self._work_arrays() | self.outputs | read
        return {str(name): self._role(name, read) for name in self.suite.arrays if name in used}

    @cached_property
    def names(self) -> set[str]:
        """Those that its points use directly."""
        claims = self.spec.flops or self.suite.flops, self.spec.bytes or self.suite.bytes
        return names_in([self.steps, self.spec.call, self.expect, claims]) | self._array_names(self.roles)

    @cached_property
    def where_names(self) -> set[str]:
        return names_in(self.where)

    @cached_property
    def problem_arrays(self) -> frozenset[str]:
        """The arrays whose sizes are the problem's. An output that is judged as sum(partials) may follow the tuning."""
        inputs = [name for name, role in self.roles.items() if role not in ("out", "scratch")]
        whole = {output.word for output, _ in self.expect if output.word}
        return frozenset(inputs or self.roles) | whole

    @cached_property
    def problem_names(self) -> set[str]:
        """Those that its problems use directly."""
        references = [reference for _, reference in self.expect]
        return names_in([references, self.spec.flops or self.suite.flops]) | self._array_names(self.problem_arrays)

    @property
    def checked(self) -> bool:
        return bool(self.expect)

    @property
    def has_reference_kernel(self) -> bool:
        return any(isinstance(reference, Text) for _, reference in self.expect)

    def point(self, scope: Scope, cache: Cache, reference_scope: Scope) -> Point:
        """`reference_scope` gives values to the axes that only a reference kernel depends on."""
        roles = self.roles
        arrays = self._arrays(set(roles), scope)
        flops, moved = self.spec.flops or self.suite.flops, self.spec.bytes or self.suite.bytes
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
        return Point(
            *self._identify(scope, cache),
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

    def invalid_point(self, scope: Scope, cache: Cache, fault: str) -> Point:
        """Named as a valid one would be. A param that has no value stands as it was written."""
        uses = {name: definition.names for name, definition in scope.definitions.items()}
        names = sorted(reachable(self.names, uses) & uses.keys())
        for name in names:
            with suppress(SuiteError):
                scope.get(name, self.name)
        scope.used |= {name: str(scope.definitions[name].text) for name in names if name not in scope.used}
        return Point(*self._identify(scope, cache), timing=replace(self.timing, cache=cache), fault=fault)

    def _identify(self, scope: Scope, cache: Cache) -> tuple[str, dict[str, Value], str]:
        """A point's kernel, params and key, from the params that `scope` has been asked for."""
        used = [name for name in scope.definitions if name in scope.used]
        key = " ".join([json.dumps(self.name), cache, *(f"{name}={scope.written(name)}" for name in sorted(used))])
        return str(self.name), {str(name): tidy(scope.used[name]) for name in used}, key

    def _array_names(self, arrays: Iterable[str]) -> set[str]:
        specs = [self.suite.arrays[Text(name)] for name in arrays]
        return names_in([specs, [_dtype_choice(spec) for spec in specs]]) | {spec.dtype for spec in specs}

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

    def _stated_role(self, name: str) -> Role | None:
        return self.spec.roles.get(Text(name)) or self.suite.arrays[Text(name)].role

    def _role(self, name: Text, read: set[str]) -> Role | None:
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
                written = str(scope.value(choice)) if (choice := _dtype_choice(spec)) else written
                dtype = dtypes.BY_NAME[choose(spec.dtype.like(written.lower()), dtypes.BY_NAME, "dtype")]
                shape = tuple(scope.size(extent) for extent in spec.shape)
                fill, offset = self._fill(name, spec.fill, dtype, scope), spec.offset and scope.size(spec.offset, 0)
                arrays.append(
                    Array(name, shape, dtype, fill, spec.memory, _strides(name, spec, shape, scope), offset or 0)
                )
                if name in self.outputs and arrays[-1].overlaps:
                    raise name.error(f"the `strides` of '{name}' make its elements overlap, and it is an output.")
                if offset and offset * dtype.bits % 8:
                    raise name.error(f"the `offset` of '{name}' is {offset}, which is not a whole number of bytes.")
        return tuple(arrays)

    def _fill(self, name: Text, spec: FillSpec | None, dtype: dtypes.Dtype, scope: Scope) -> Fill:
        if spec is None:
            return Fill()
        if isinstance(spec.source, Function):
            return Fill(spec.kind, source=self._call(spec.source, scope, FILL_EXTRAS, arrays=False))
        if spec.kind == "constant" and isinstance(word := scope.value(spec.values[0]), str):
            return Fill(choose(spec.values[0].text.like(word), FILLS, "fill"))
        values = tuple(scope.number(value) for value in spec.values)
        if len(values) == 2 and not values[0] < values[1]:
            raise name.error(f"the fill of '{name}' runs from {values[0]} up to {values[1]}, which holds no value.")
        if dtype.kind != "f" and values:
            valid = dtype.integers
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
        return self._launches(scope, self.suite.arrays.keys())

    def _launches(self, scope: Scope, arrays: Collection[str]) -> Work:
        steps = [launch for step in self.steps for launch in launches.evaluate(step, self.name, scope, arrays)]
        return launches.linked(steps) if len(self.steps) > 1 else tuple(steps)
