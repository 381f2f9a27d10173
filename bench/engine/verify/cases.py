"""The kinds of input that a kernel is checked on. On the stress cases, no part of an array resembles the whole.

CuPy compiles each form of each operation on first use, which takes 70 ms. So the patterns keep to a few: they add or
multiply, with any number on the right.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

from bench.devices.interface import Device, NDArray
from bench.engine.elements import numpy_dtype
from bench.engine.memory import chunks
from bench.engine.python.generators import seed_of
from bench.engine.verify.domains import Domain
from bench.model.array import Array

# An axis this short is all ends.
SHORT_AXIS = 4
# How much of its range the largest input uses, and the next ones in turn.
RANK_SHARES = (1, 0.5, 0.3)
# From the largest magnitude to the smallest, in powers of two. In fp16 the smallest one's square is still normal.
OCTAVES = 17.5
FP16_OCTAVES = 14.5
NEGATIVE_OCTAVES = 7
# Of values up to 4, this leaves a variance of about the usual epsilon, 1e-5.
TINY = 2.0**-9
# Over the root of their number, values this small add up to less than a sum's tolerance, even if all are lost.
FAINT = 2.0**-20


class Chunk:
    """Part of one array, as a pattern sees it. All values are doubles. `rank` is 0 for the largest input, and so on."""

    def __init__(self, device: Device, array: Array, domain: Domain, rank: int, part: slice, seed: int) -> None:
        self.xp = device.xp
        self.array = array
        self.domain = domain
        self.noise = device.uniform(part.stop - part.start, seed)
        self.rank = rank
        self._part = part

    def flat(self) -> NDArray:
        return self.xp.arange(self._part.start, self._part.stop, dtype="float64")

    def positions(self) -> list[NDArray]:
        """Along each axis that has a middle, from 0 at its first element to 1 at its last."""
        shape, above, found = self.array.shape or (1,), self.flat(), []
        for extent in reversed(shape):
            index, above = above, self.xp.floor(above / extent)
            if extent > SHORT_AXIS or extent == max(shape):
                found.append((index - above * extent) / (extent - 1) if extent > 1 else index + 1)
        return found

    def between(self, low: float, high: float, share: NDArray) -> NDArray:
        return share * (high - low) + low

    def quiet(self, values: NDArray, scale: NDArray | float) -> NDArray:
        """Drawn towards zero. Values that cannot get there keep a spread that is not lost beside their size."""
        domain = self.domain
        least = min(abs(domain.nearest_zero) / (domain.high - domain.low), 0.25)
        return (values + -domain.nearest_zero) * (scale * (1 - least) + least) + domain.nearest_zero

    def growth(self, octaves: float) -> NDArray:
        """A scale that doubles `octaves` times, to 1 for the array's last eighth. Every other input runs backwards."""
        if self.domain.whole:
            octaves = math.log2(max(abs(self.domain.low), abs(self.domain.high), 1))
        passed = self.flat() * -1 + self.array.size if self.rank % 2 else self.flat() + 1
        return self.xp.exp2(self.xp.clip(passed * (8 / 7 / self.array.size) + -1, -1.0, 0.0) * octaves)

    def reach(self, limit: float) -> tuple[float, float]:
        """The domain within `limit`, narrowed by rank so that the patterns of two inputs do not cancel."""
        share, zero = 1 if self.domain.whole else RANK_SHARES[self.rank % len(RANK_SHARES)], self.domain.nearest_zero
        low, high = (zero + (end - zero) * share for end in self.domain.within(limit))
        return low, high

    def with_ends(self, rest: NDArray, first: float, last: float, middle: float) -> NDArray:
        """`rest`, with `first` and `last` in its corners. The other ends of each axis are a little nearer `middle`."""
        xp, positions = self.xp, self.positions()
        side = _total([xp.floor(position) - xp.floor(position * -1 + 1) for position in positions])
        at_first, at_last = xp.clip(side * -1, 0.0, 1.0), xp.clip(side, 0.0, 1.0)
        inward = (abs(side) / -len(positions) + 1) * (self.noise + 1) / 8
        ends = at_first * (inward * (middle - first) + first) + at_last * (inward * (middle - last) + last)
        return ends + rest * ((at_first + at_last) * -1 + 1)


def _total(arrays: list[NDArray]) -> NDArray:
    return sum(arrays[1:], arrays[0])


def trends(chunk: Chunk) -> NDArray:
    # Curved, so that the two halves differ in their spread as well as in their mean.
    positions = chunk.positions()
    ramp = _total([position * position for position in positions]) / len(positions)
    return chunk.between(*chunk.reach(chunk.domain.usual), ramp * 0.75 + chunk.noise * 0.25)


def lone_ends(chunk: Chunk) -> NDArray:
    """The rest add up to next to nothing, so the loss of an end shows in a sum of any length.

    The ends are no larger than the default fill's values, so that they saturate nothing on the way to that sum.
    """
    domain = chunk.domain
    low, high = chunk.reach(domain.usual if domain.whole or math.isinf(domain.usual) else 1)
    rest = chunk.quiet(chunk.between(low, high, chunk.noise), FAINT / math.sqrt(chunk.array.size))
    far = high if high >= -low else low
    return chunk.with_ends(rest, far + (domain.nearest_zero - far) / 4, far, domain.nearest_zero)


def extreme_ends(chunk: Chunk, rising: bool) -> NDArray:
    domain = chunk.domain
    least, most = chunk.reach(domain.usual)
    rest = chunk.between(least, most - 1 if domain.whole else most, chunk.noise / 2 + 0.25)
    low, high = chunk.reach(domain.spike)
    return chunk.with_ends(rest, *((low, high) if rising else (high, low)), (low + high) / 2)


def negative(chunk: Chunk) -> NDArray | None:
    domain = chunk.domain
    if not domain.low < 0 < domain.high:
        return None
    return chunk.between(domain.low, 0.6 * domain.low, chunk.noise) * chunk.growth(NEGATIVE_OCTAVES)


def positive(chunk: Chunk) -> NDArray | None:
    domain = chunk.domain
    return chunk.between(min(domain.high, domain.usual), 0, chunk.noise) if domain.low < 0 < domain.high else None


def wide(chunk: Chunk) -> NDArray:
    values = chunk.between(chunk.domain.low, chunk.domain.high, chunk.noise)
    return chunk.quiet(values, chunk.growth(FP16_OCTAVES if chunk.array.dtype.name == "float16" else OCTAVES))


def tiny(chunk: Chunk) -> NDArray | None:
    """Only the largest input, so that a result which is normalised and then scaled stays large."""
    if chunk.rank or chunk.domain.whole:
        return None
    return chunk.quiet(chunk.between(*chunk.reach(chunk.domain.usual), chunk.noise), TINY)


def units(chunk: Chunk) -> NDArray | None:
    """Zeros and ones add up to large sums, which a 16-bit kernel may well round on the way."""
    domain = chunk.domain
    low = -1.0 if domain.low <= -1 or chunk.array.dtype.bits <= 16 else 0.0
    if domain.whole or not domain.low <= low < 1 <= domain.high:
        return None
    return chunk.between(low, 1, chunk.xp.floor(chunk.noise * 2))


@dataclass(frozen=True)
class Case:
    """`note` completes a failure's reason. With no `pattern`, or where that gives None, arrays follow their fills.

    `judging` is "plain" for the tolerance as it stands, "stress" for one that allows for awkward inputs, "sparse" for
    the same where long sums have few terms that count, and "exact" where every result is a small whole number.
    Where results can be far smaller than the terms that they come from, `like` is an earlier case with such terms.
    """

    note: str
    judging: Literal["plain", "stress", "sparse", "exact"]
    pattern: Callable[[Chunk], NDArray | None] | None = None
    like: "Case | None" = None


DECLARED = Case("", "plain")
REDRAWN = Case("on new inputs from the same fills, though right on the first ones", "plain")
WIDE = Case("on inputs whose magnitude runs from tiny to large", "stress", wide)
TRENDS = Case("on inputs that rise along each axis", "stress", trends)
LONE_ENDS = Case("on inputs that are tiny but for the first and last along each axis", "sparse", lone_ends)
EXACT = Case("on inputs of +1 and -1 (or 0 and 1), whose sums are exact", "exact", units)
TINY_VALUES = Case("on inputs that are all tiny", "stress", tiny, like=TRENDS)
NEGATIVE = Case("on inputs that are all negative", "stress", negative, like=WIDE)
NEAR_ZERO = (WIDE, TINY_VALUES, NEGATIVE)
STRESS = (
    TRENDS,
    LONE_ENDS,
    Case("on inputs with the lowest value first and the highest last", "stress", partial(extreme_ends, rising=True)),
    Case("on inputs with the highest value first and the lowest last", "stress", partial(extreme_ends, rising=False)),
    WIDE,
    TINY_VALUES,
    NEGATIVE,
    Case("on inputs that are all positive", "stress", positive),
)


def patterned(device: Device, array: Array, domain: Domain, rank: int, case: Case) -> NDArray | None:
    """The array's values in a case, or None if that leaves it as it is."""
    assert case.pattern
    xp, values = device.xp, device.xp.empty(array.size, numpy_dtype(array.dtype))
    top = domain.high if case is EXACT else domain.top(array.dtype)
    for part in chunks(array.size):
        drawn = case.pattern(Chunk(device, array, domain, rank, part, seed_of(str(array.name), part.start, case.note)))
        if drawn is None:
            return None
        inside = xp.clip(drawn, float(domain.low), float(top))
        values[part] = xp.floor(inside) if domain.whole else inside
    return values.reshape(array.shape)
