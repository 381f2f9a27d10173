"""The two hashes that say whether a stored point is still the same point. Neither depends on a path."""

from pathlib import Path

from bench.compiler.cache import digest
from bench.compiler.sources import Sources
from bench.suite.plan import Array, Call, Formula, OtherKernel, Point, Work

# Rises when the checks grow stricter, so that a resumed run does not keep what only the earlier ones passed.
CHECKING = 2


def problem_hash(point: Point, sources: Sources) -> str:
    """What is being asked. Times under different problem hashes cannot be compared."""
    arrays = [_array(array, sources) for array in point.arrays if point.roles[array.name] != "scratch"]
    return digest(sorted(arrays), point.timing.launch, float(point.timing.sustain))[:16]


def code_hash(point: Point, sources: Sources) -> str:
    """All else that could change the point's record."""
    expectations = [(_source(each.output, sources), _source(each.reference, sources)) for each in point.expectations]
    scratch = [_array(array, sources) for array in point.arrays if point.roles[array.name] == "scratch"]
    claims = CHECKING, point.roles, point.tolerance, point.unit, point.flops, point.bytes
    return digest(_work(point.work, sources), expectations, scratch, claims, point.timing)[:16]


def _array(array: Array, sources: Sources) -> tuple[object, ...]:
    fill = array.fill.kind, [float(value) for value in array.fill.values], _source(array.fill.source, sources)
    return str(array.name), array.shape, array.dtype.name, array.memory, fill


def _work(work: Work, sources: Sources) -> object:
    if isinstance(work, Call):
        return _source(work, sources)
    return [
        (
            sources.variant_digest(step.variant),
            step.args,
            step.symbols,
            step.block,
            step.threads,
            step.grid,
            step.shared_bytes,
            step.cluster,
            step.cooperative,
        )
        for step in work
    ]


def _source(source: Path | Call | Formula | OtherKernel | None, sources: Sources) -> object:
    match source:
        case Path():
            return sources.file_digest(source)
        case Call(function, _, values):
            return sources.python_digest(function.path), function.name, function.framework, values
        case Formula(expression, _):
            return str(expression.text)
        case OtherKernel(_, work, _):
            return _work(work, sources)
    return None
