"""Array expressions in double precision, each value with the error that a right kernel may have in it.

The error follows the arithmetic element by element, so it is wide where terms cancel or pile up, and tight elsewhere.
"""

import ast
import math
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from simpleeval import EvalWithCompoundTypes

from bench.devices.interface import NDArray
from bench.model import expressions
from bench.model.problem import Formula

# Independent errors add in quadrature. Each is a bound and not a deviation, so three times that is past five sigma.
QUADRATURE = 3
# GPU code often computes these with an absolute error, not a relative one, near their zeros.
ABSOLUTE_ERROR = ("sin", "cos", "tanh", "log", "log2", "log10")
# The fast forms of these first scale their argument in fp32, so their error grows with it.
SCALING = ("exp", "expm1", "sin", "cos", "tan")
FP32_STEP = 2.0**-21
# In 16 bits these are within half a step. In 32 there is room to spare for their fast forms.
ROUNDED_ONCE = ("add", "sub", "mul", "square")
# cuBLAS may split a product over more terms than this, and keep the parts in 16 bits.
SPLIT_TERMS = 256
EXACT = ("abs", "floor", "ceil", "rint", "trunc", "sign", "minimum", "maximum", "clip", "where", "neg", "pos")
OPERATORS: dict[type[ast.AST], str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
    ast.LShift: "lshift",
    ast.RShift: "rshift",
    ast.BitAnd: "and_",
    ast.BitOr: "or_",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.USub: "neg",
    ast.UAdd: "pos",
    ast.Invert: "invert",
}


@dataclass(frozen=True)
class Precision:
    """What a right kernel may lose, as shares of a value.

    `step` is for each operation, on a value of `tiny` at least. `accumulation` is for each term of a long sum, and adds
    up like a random walk; `drift` is the same for errors that lean to one side. A matrix product may round each
    `operand`, with a `bias`, and lose a further `cut` and `cut_drift` for each term. `narrow` arithmetic is in 16 bits.
    """

    step: float
    accumulation: float
    operand: float = 0
    narrow: bool = False
    drift: float = 0
    bias: float = 0
    tiny: float = 0
    cut: float = 0
    cut_drift: float = 0


@dataclass(frozen=True, eq=False)
class Rounded:
    """No `error` means exact."""

    value: NDArray
    error: NDArray | None = None

    def __getitem__(self, index: Any) -> "Rounded":
        plain = tuple(map(_value, index)) if isinstance(index, tuple) else _value(index)
        return Rounded(self.value[plain], None if self.error is None else self.error[plain])

    def __bool__(self) -> bool:
        raise ValueError("an array is neither true nor false; use where(), & and |")


def _value(operand: Any) -> Any:
    return operand.value if isinstance(operand, Rounded) else operand


def _is_float(values: NDArray) -> bool:
    return bool(values.dtype.kind == "f")


def _plus(a: NDArray | None, b: NDArray | None) -> NDArray | None:
    return b if a is None else a if b is None else a + b


def is_elementwise(formula: Formula) -> bool:
    """Whether any slice of the inputs gives that slice of the result."""
    whole = {*expressions.ARRAY_FUNCTIONS} - {*expressions.ELEMENTWISE}
    return not any(
        isinstance(node, ast.MatMult | ast.Subscript)
        or (isinstance(node, ast.Call) and ast.unparse(node.func) in whole)
        for node in ast.walk(formula.expression.tree)
    )


class Arithmetic:
    """`depth` ends up as the number of terms in the longest sum."""

    def __init__(self, xp: Any, precision: Precision) -> None:
        self.xp = xp
        self.precision = precision
        self.depth = 1

    def evaluate(self, formula: Formula, arrays: Mapping[str, Rounded]) -> Rounded:
        operators = expressions.OPERATORS | {ast.MatMult: self._matmul}
        for node, name in OPERATORS.items():
            operators[node] = partial(self._elementwise, name, getattr(operator, name), expressions.OPERATORS[node])
        functions: dict[str, Any] = expressions.FUNCTIONS | {"dot": self._matmul, "bincount": self._bincount}
        functions["concatenate"] = self._concatenate
        for name in expressions.ELEMENTWISE:
            on_numbers = partial(lambda name, *numbers: getattr(np, name)(*numbers).item(), name)
            functions[name] = partial(self._elementwise, name, getattr(self.xp, name), on_numbers)
        functions |= {name: partial(self._reduce, name) for name in expressions.REDUCTIONS}
        functions |= {name: partial(self._rearrange, name) for name in expressions.REARRANGING}
        evaluator = EvalWithCompoundTypes(operators, functions, {**dict(formula.values), **arrays})
        with np.errstate(all="ignore"):
            result = expressions.run(evaluator, formula.expression)
        if isinstance(result, int | float):
            return Rounded(self.xp.asarray(result))
        if not isinstance(result, Rounded):
            raise formula.expression.text.error(f"'{formula.expression.text}' is not an array or a number.")
        return result

    def _elementwise(self, name: str, function: Any, on_numbers: Callable[..., Any], *operands: Any) -> Any:
        if not any(isinstance(operand, Rounded) for operand in operands):
            return on_numbers(*operands)
        xp, values = self.xp, [_value(operand) for operand in operands]
        result = xp.asarray(function(*values))
        error = None
        if _is_float(result) and name not in EXACT:
            step = self.precision.step / (2 if self.precision.narrow and name in ROUNDED_ONCE else 1)
            least = 1 if name in ABSOLUTE_ERROR else self.precision.tiny
            error = (abs(result) + least if least else abs(result)) * step
        if name in SCALING and _is_float(values[0]):
            scaling = abs(values[0]) * min(self.precision.step, FP32_STEP) / 2
            operands = (Rounded(values[0], _plus(operands[0].error, scaling)),)
        for position, operand in enumerate(operands):
            if not isinstance(operand, Rounded) or operand.error is None:
                continue
            if name in ("add", "sub"):
                carried = operand.error
            elif name == "mul":
                carried = operand.error * abs(values[1 - position])
            else:
                # Trying both ends of the operand's range also covers steps, as in floor and where.
                ends = ((operand.value + sign * operand.error).astype(operand.value.dtype) for sign in (1, -1))
                moved = (function(*values[:position], end, *values[position + 1 :]) for end in ends)
                carried = xp.fmax(*(abs(other.astype(np.float64) - result) for other in moved))
            error = _plus(error, carried)
        if error is not None and _is_float(result):
            # An infinity, as in a mask, is exact.
            error = xp.where(xp.isfinite(result), error, 0.0)
        return Rounded(result, None if error is None else xp.broadcast_to(error, result.shape))

    def _accumulated(
        self, total: NDArray, add_up: Callable[[], NDArray], carried: NDArray | None, terms: int, product: bool = False
    ) -> Rounded:
        """`add_up` sums the terms' squares, and `carried` is the sum of their errors' squares."""
        xp = self.xp
        total = xp.asarray(total)
        error = None if carried is None else QUADRATURE * xp.sqrt(carried)
        if _is_float(total):
            self.depth = max(self.depth, terms)
            # In any order, partial sums stay near the total or near the random walk of the terms.
            walk, precision = xp.sqrt(add_up()), self.precision
            share, leaning = precision.accumulation * math.sqrt(terms), precision.drift * terms
            if product:
                share += 2 * precision.step if precision.narrow and terms > SPLIT_TERMS else 0
                share, leaning = share + precision.cut * math.sqrt(terms), leaning + precision.cut_drift * terms
                leaning += precision.bias + (precision.step / 2 if precision.narrow else 0)
            error = _plus(error, (share + leaning) * abs(total) + share * walk)
        return Rounded(total, error)

    def _sum(self, add: Callable[[NDArray], NDArray], terms: Rounded, count: int | None = None) -> Rounded:
        total = self.xp.asarray(add(terms.value))
        carried = None if terms.error is None else add(terms.error * terms.error)
        count = count or terms.value.size // max(total.size, 1)
        return self._accumulated(total, lambda: add(terms.value * terms.value), carried, count)

    def _matmul(self, a: Rounded, b: Rounded) -> Rounded:
        squares = a.value * a.value, b.value * b.value
        spread = squares[0] @ squares[1]
        carried = self.precision.operand**2 * spread if self.precision.operand else None
        carried = _plus(carried, None if a.error is None else (a.error * a.error) @ squares[1])
        carried = _plus(carried, None if b.error is None else squares[0] @ (b.error * b.error))
        return self._accumulated(a.value @ b.value, lambda: spread, carried, a.value.shape[-1], product=True)

    def _bincount(self, bins: Rounded, weights: Rounded | None = None, minlength: int = 0) -> Rounded:
        def add(values: NDArray | None) -> NDArray:
            return self.xp.bincount(bins.value, weights=values, minlength=minlength)

        counts = add(None)
        return Rounded(counts) if weights is None else self._sum(add, weights, int(counts.max()))

    def _reduce(self, name: str, terms: Any, *args: Any, **options: Any) -> Any:
        xp = self.xp
        if not isinstance(terms, Rounded):
            if name not in ("min", "max") or any(isinstance(arg, Rounded) for arg in args):
                raise ValueError(f"{name}() reduces an array; between two values use minimum() or maximum()")
            return expressions.FUNCTIONS[name](terms, *args)
        axis = args[0] if args else options.pop("axis", None)
        if isinstance(axis, Rounded) or (args and name in ("min", "max") and terms.value.ndim == 1):
            raise ValueError(f"{name}() reduces an array; for two operands use {name}imum()")
        if name == "softmax":
            return self._softmax(terms, options.pop("dim", -1) if axis is None else axis, **options)
        if name == "cumsum":
            count = terms.value.size if axis is None else terms.value.shape[axis]
            return self._sum(lambda values: xp.cumsum(values, axis), terms, count)
        if name in ("sum", "mean"):
            total = self._sum(lambda values: xp.sum(values, axis, **options), terms)
            count = terms.value.size // total.value.size
            return total if name == "sum" else self._operate("truediv", total, count)
        if name in ("var", "std"):
            variance = self._variance(terms, axis, **options)
            return variance if name == "var" else self._operate("pow", variance, 0.5)
        exact = name.startswith("arg")
        return self._monotonic(lambda values: getattr(xp, name)(values, axis, **options), terms, exact)

    def _monotonic(self, function: Callable[[NDArray], NDArray], terms: Rounded, exact: bool = False) -> Rounded:
        """For max, min and sort, in which an element's error counts only where that element might end up."""
        xp, result = self.xp, self.xp.asarray(function(terms.value))
        if terms.error is None or exact:
            return Rounded(result)
        moved = xp.fmax(function(terms.value + terms.error) - result, result - function(terms.value - terms.error))
        return Rounded(result, xp.where(xp.isfinite(result), moved, 0.0))

    def _variance(self, terms: Rounded, axis: Any, **options: Any) -> Rounded:
        mean = self._reduce("mean", terms, axis=axis, keepdims=True)
        deviations = self._operate("sub", terms, mean)
        variance = self._reduce("mean", self._operate("mul", deviations, deviations), axis=axis, **options)
        # In one pass, the mean's square is taken from a sum that has been rounded at that size.
        count = terms.value.size // mean.value.size
        share = self.precision.accumulation * math.sqrt(count) + self.precision.drift * count
        return Rounded(variance.value, variance.error + share * (mean.value * mean.value).reshape(variance.value.shape))

    def _softmax(self, terms: Rounded, axis: int) -> Rounded:
        # Any shift gives the same answer, so the largest term's own error is no part of it.
        shifted = self._operate("sub", terms, Rounded(terms.value.max(axis, keepdims=True)))
        powers = self._elementwise("exp", self.xp.exp, math.exp, shifted)
        shares: Rounded = self._operate("truediv", powers, self._reduce("sum", powers, axis=axis, keepdims=True))
        return shares

    def _concatenate(self, parts: Sequence[Any], axis: int = 0) -> Rounded:
        xp = self.xp
        arrays = [part if isinstance(part, Rounded) else Rounded(xp.asarray(part)) for part in parts]
        values = xp.concatenate([array.value for array in arrays], axis)
        if all(array.error is None for array in arrays):
            return Rounded(values)
        errors = [xp.zeros(array.value.shape) if array.error is None else array.error for array in arrays]
        return Rounded(values, xp.concatenate(errors, axis))

    def _operate(self, name: str, *operands: Any) -> Any:
        return self._elementwise(name, getattr(operator, name), getattr(operator, name), *operands)

    def _rearrange(self, name: str, array: Rounded, *args: Any, **options: Any) -> Rounded:
        if name in ("reshape", "transpose") and len(args) > 1:
            args = (args,)

        def move(values: NDArray) -> NDArray:
            return getattr(self.xp, name)(values, *args, **options)

        if array.error is None:
            return Rounded(move(array.value))
        if name == "pad":
            # Padding is exact, whatever its value.
            moved = move(array.value)
            options.pop("constant_values", None)
            return Rounded(moved, move(array.error))
        return self._monotonic(move, array) if name == "sort" else Rounded(move(array.value), move(array.error))
