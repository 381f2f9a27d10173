"""The values that an input may hold when a kernel is checked."""

import ast
import math
from dataclasses import dataclass

from bench.engine.fills import RANDOM_FILLS, explicit
from bench.model import expressions
from bench.model.array import Array
from bench.model.dtypes import Dtype
from bench.model.problem import Formula

# How large an input with no stated fill gets: over the whole array, at a few elements, and at the most. The later rows
# are for a reference that overflows on the earlier ones. 181 is past where exp overflows in fp32, and its square
# still fits fp16.
FLOAT_REACHES = ((4.0, 16.0, 181.0), (2.0, 4.0, 4.0), (1.0, 1.0, 1.0))
LEVELS = len(FLOAT_REACHES)
# Products of two large inputs would overflow fp16 in a right kernel, so all inputs but one stay within this.
FP16_REACH = 2.0
USUAL_INTEGER = 100
INTEGER_SPIKE = 10_000
# A normal fill passes this once in 16,000 values.
NORMAL_REACH = 4.0

# An integer on the right of these is a count, a divisor or an exponent, and not every value will do.
_PICKY = (ast.LShift, ast.RShift, ast.Pow, ast.Div, ast.FloorDiv, ast.Mod)
_MOVING = {*expressions.REARRANGING, "concatenate", "min", "max", "minimum", "maximum", "where", "argmin", "argmax"}


@dataclass(frozen=True)
class Domain:
    """From `low` up to `high`. Most values stay within `usual` of zero, and single ones within `spike`."""

    low: float
    high: float
    whole: bool
    usual: float = math.inf
    spike: float = math.inf

    def within(self, reach: float) -> tuple[float, float]:
        return max(self.low, -reach), min(self.high, reach)

    @property
    def nearest_zero(self) -> float:
        return min(max(self.low, 0), self.high)

    def top(self, dtype: Dtype) -> float:
        """The highest value that is inside, once it is rounded to `dtype`."""
        if self.whole:
            return math.floor(math.nextafter(self.high, -math.inf))
        return max(self.high - abs(self.high) * 2.0**-dtype.digits, self.low)


def is_random(array: Array) -> bool:
    return array.fill.kind in RANDOM_FILLS


def is_drawn(array: Array) -> bool:
    """Whether a set-up function draws it freely."""
    return bool(array.fill.source and array.fill.values)


def declared_domain(array: Array) -> Domain:
    """All that its fill can give."""
    fill = explicit(array)
    low, high = (-NORMAL_REACH, NORMAL_REACH) if fill.kind == "normal" else map(float, fill.values)
    whole = fill.kind == "integers" or array.dtype.kind != "f"
    return Domain(max(low, 0) if array.dtype.kind in "ub" else low, high, whole)


def float_domain(array: Array, level: int, leading: bool) -> Domain:
    """For a float with no stated fill. Of several inputs, one is `leading`."""
    limit = FP16_REACH if array.dtype.name == "float16" and not leading else math.inf
    usual, spike, most = (min(reach, limit) for reach in FLOAT_REACHES[level])
    return Domain(-most, most, False, usual, spike)


def integer_domain(array: Array, level: int, only_moved: bool) -> Domain:
    """For an integer with no stated fill that is data. If it is computed with, a product of two still fits."""
    if level == LEVELS - 1 or array.dtype.bits <= 8:
        return declared_domain(array)
    bits = array.dtype.bits
    most = USUAL_INTEGER if level else 2 ** (bits - 2 if only_moved else bits // 2 - 1)
    least = max(-most, array.dtype.integers.start)
    return Domain(least, most, True, USUAL_INTEGER, INTEGER_SPIKE)


def _names(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def _arrays(formula: Formula, node: ast.AST) -> set[str]:
    return _names(node) & formula.expression.names - dict(formula.values).keys()


def indices_in(formula: Formula) -> set[str]:
    """The arrays that an expression uses as indices, bins, counts, divisors or limits."""
    places: list[ast.AST] = []
    for node in ast.walk(formula.expression.tree):
        match node:
            case ast.Subscript(slice=index):
                places.append(index)
            case ast.Call(func=ast.Name("bincount"), args=[bins, *_]):
                places.append(bins)
            case ast.BinOp(op=operator, right=right) if isinstance(operator, _PICKY):
                places.append(right)
            case ast.Compare() if len(_arrays(formula, node)) > 1:
                places.append(node)
    return {name for place in places for name in _arrays(formula, place)}


def only_moves(formula: Formula) -> bool:
    """Whether an expression picks and rearranges its arrays' values, and computes none."""
    return not any(
        _arrays(formula, node)
        for node in ast.walk(formula.expression.tree)
        if isinstance(node, ast.BinOp) or (isinstance(node, ast.Call) and ast.unparse(node.func) not in _MOVING)
    )


def is_polynomial(formula: Formula) -> bool:
    """Whether an expression only adds and multiplies its arrays, with no sum but a matrix product's."""
    plain = {*expressions.REARRANGING, "concatenate", "square"} - {"sort"}
    for node in ast.walk(formula.expression.tree):
        match node:
            case ast.BinOp(op=ast.Add() | ast.Sub() | ast.Mult() | ast.MatMult()):
                continue
            case ast.Call() if ast.unparse(node.func) in plain:
                continue
            case ast.BinOp(op=ast.Div(), right=part) | ast.Subscript(slice=part) if not _arrays(formula, part):
                continue
            case ast.BinOp() | ast.Call() | ast.Compare() | ast.Subscript() if _arrays(formula, node):
                return False
    return True
