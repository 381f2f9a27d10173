"""What a kernel is asked to compute, and how its answer is judged."""

from dataclasses import dataclass, replace

from bench.model.array import Array, Role
from bench.model.expressions import Expression
from bench.model.work import Call, Values, Work


@dataclass(frozen=True)
class Formula:
    """An array expression with the params that it names."""

    expression: Expression
    values: Values


@dataclass(frozen=True)
class OtherKernel:
    """A kernel that serves as a reference."""

    name: str
    work: Work
    arrays: tuple[Array, ...]


@dataclass(frozen=True)
class Expectation:
    """`output` is an array's name or an expression over arrays, such as sum(partials)."""

    output: Formula
    reference: Formula | Call | OtherKernel
    inputs: tuple[Array, ...]


@dataclass(frozen=True)
class Tolerance:
    """Unless it is `stated`, the default one applies.

    An error may be `atol`, plus `rtol` of the true value, plus `of_data` of it or of its array's typical value.
    """

    stated: bool = False
    rtol: float = 0
    atol: float = 0
    of_data: float = 0
    exact: bool = False
    equal_nan: bool = False


@dataclass(frozen=True)
class Problem:
    """The part of a point that does not depend on how its kernel works. Private scratch arrays are left out."""

    arrays: tuple[Array, ...]
    roles: dict[str, Role | None]
    expectations: tuple[Expectation, ...]
    tolerance: Tolerance
    unit: str | None
    flops: int | None

    @property
    def judged(self) -> set[str]:
        """The names in the keys of `expect`."""
        return {name for each in self.expectations for name in each.output.expression.names}

    @property
    def read(self) -> list[Array]:
        """The arrays that the references read."""
        return list(dict.fromkeys(array for each in self.expectations for array in each.inputs))

    def is_checked(self, array: Array) -> bool:
        """Whether an array is judged or is given other values. A function's arrays all change together."""
        return array.name in self.judged or array in self.read or isinstance(array.fill.source, Call)

    def only(self, arrays: list[Array]) -> "Problem":
        return replace(self, arrays=tuple(arrays), roles={array.name: self.roles[array.name] for array in arrays})
