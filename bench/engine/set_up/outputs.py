"""Which of a kernel's arrays answers for each of the reference's outputs, whether returned or written in place."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from bench.devices.interface import NDArray
from bench.engine.set_up.instance import COMPLEX_PARTS
from bench.model.array import Array
from bench.model.dtypes import BY_NAME
from bench.model.status import PointError
from bench.model.text import Text


@dataclass(frozen=True)
class Output:
    """A value that was returned, with its `key` in a dict; or with `own`, the array of that name written in place."""

    array: Array
    key: str | None = None
    own: str | None = None


@dataclass(frozen=True)
class Behaviour:
    """What one launch of a kernel was seen to do. A returned array that it also wrote has `own` set."""

    returned: Sequence[Output] = ()
    written: Sequence[str] = ()


@dataclass
class Matching:
    """`judged` has an array for each output of the reference, and `returns` a name or "" for each of the kernel's."""

    judged: list[Array] = field(default_factory=list)
    returns: list[str] = field(default_factory=list)


def match(
    wanted: Sequence[Output], seen: Behaviour | None, taken: Mapping[str, Array], read: Collection[str]
) -> Matching:
    """`taken` are the arrays that the kernel gets, and `read` those that the reference does. None is not `seen` yet."""
    returned, written = (seen.returned, seen.written) if seen else ((), ())
    matching = Matching(returns=[""] * len(returned))
    keys = {output.key for output in wanted if output.key}
    for output in wanted:
        used = {array.name for array in matching.judged}
        free = [place for place, each in enumerate(returned) if not matching.returns[place] and each.own not in used]
        places = [place for place in free if output.key and returned[place].key == output.key]
        places += [place for place in free if returned[place].key not in keys]
        alike = [name for name, array in taken.items() if name not in used and array.size == output.array.size]
        named = [name for name in alike if name in (output.own, output.key)]
        changed = sorted((name for name in alike if name in written), key=lambda name: name in read)
        if chosen := next((name for name in named if name in written), None):
            matching.judged.append(taken[chosen])
        elif places:
            matching.judged.append(_holding(output, returned[places[0]], taken))
            matching.returns[places[0]] = matching.judged[-1].name
        elif others := changed or named or [name for name in reversed(alike) if name not in read]:
            matching.judged.append(taken[others[0]])
        elif seen:
            shape = output.array.shape
            raise PointError(
                "wrong_result", f"it neither returns nor writes {output.array.name}, which has shape {shape}"
            )
        else:
            matching.judged.append(output.array)
    return matching


def _holding(wanted: Output, given: Output, taken: Mapping[str, Array]) -> Array:
    """A kernel may answer in its inputs' type where the reference has not come back to that."""
    mine, theirs = given.array.shape, wanted.array.shape
    if len(mine) == len(theirs) and mine != theirs:
        raise PointError("wrong_result", f"returned shape {mine} for {wanted.array.name}, which has {theirs}")
    if given.own:
        return taken[given.own]
    array, dtype = wanted.array, given.array.dtype
    as_inputs = dtype.kind == array.dtype.kind == "f" and any(each.dtype == dtype for each in taken.values())
    return Array(array.name, array.shape, dtype if as_inputs and dtype.bits >= 16 else array.dtype)


def output_array(name: Text, value: NDArray, dtype: str) -> Array:
    """`value` has the values, and `dtype` is the type in which they came."""
    kind = BY_NAME.get(COMPLEX_PARTS.get(dtype, dtype)) or BY_NAME[value.dtype.name]
    return Array(name, tuple(value.shape), kind)
