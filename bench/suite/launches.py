"""A kernel's CUDA launches, from their keys to their values."""

from collections.abc import Collection, Iterator

from bench.errors import suggest
from bench.suite.expressions import Expression, Template
from bench.suite.fields import ArgumentSpec, choose
from bench.suite.plan import Argument, Launch, Struct, Variant
from bench.suite.schema import KernelSpec, LaunchSpec
from bench.suite.scope import Scope
from bench.suite.text import Text

RESIDENT_BLOCKS = "resident_blocks"
KERNEL_ONLY = ("entry", "block", "threads", "grid", "shared", "symbols")


def steps_of(name: Text, spec: KernelSpec) -> list[LaunchSpec]:
    """Each launch with the keys that it inherits."""
    shared = {key: getattr(spec, key) for key in LaunchSpec.model_fields if key in spec.model_fields_set}
    if spec.call:
        if shared or spec.steps:
            raise name.error(f"'{name}' has `call`, so it takes no `{next(iter(shared), 'steps')}`. Remove one.")
        return []
    steps = []
    for own in spec.steps or [LaunchSpec()]:
        covered = own.model_fields_set | ({"threads", "grid"} if own.threads or own.grid else set())
        covered |= set(KERNEL_ONLY) if own.launcher else set()
        step = own.model_copy(update={key: value for key, value in shared.items() if key not in covered})
        if not step.source:
            raise name.error(f"'{name}' needs `source`.")
        if step.launcher:
            if extra := next((key for key in KERNEL_ONLY if getattr(step, key)), None):
                raise name.error(f"'{name}' has `launcher`, which does its own launching. Remove `{extra}`.")
        elif not step.block:
            raise name.error(f"'{name}' needs `block`.")
        elif bool(step.threads) == bool(step.grid):
            raise name.error(f"'{name}' needs either `threads` or `grid`, and not both.")
        steps.append(step)
    return steps


def mentioned(step: LaunchSpec) -> Iterator[str]:
    """The names that a launch hands to its kernel."""
    yield from step.symbols.values()
    for argument in step.args or ():
        for value in argument.values() if isinstance(argument, dict) else [argument]:
            yield from value.names if value else ()


def evaluate(step: LaunchSpec, kernel: Text, scope: Scope, arrays: Collection[str]) -> Launch:
    automatic = not step.block or (len(step.block) == 1 and scope.value(step.block[0]) == "auto")
    block = None if automatic else tuple(scope.size(extent) for extent in step.block or ())
    threads = tuple(scope.size(extent) for extent in step.threads) if step.threads else None
    grid = step.grid or ()
    values = tuple(value for extent in grid for value in scope.values(extent.names - {RESIDENT_BLOCKS}, extent.text))
    for extent in grid:
        if RESIDENT_BLOCKS not in extent.names:
            scope.size(extent)
    shared_bytes = scope.size(step.shared, least=0) if step.shared else 0
    args = tuple(_argument(argument, scope, arrays) for argument in step.args or ())
    symbols = tuple(choose(array, arrays, "array") for array in step.symbols.values())
    return Launch(_variant(step, kernel, scope), args, symbols, block, threads, grid, values, shared_bytes)


def _variant(step: LaunchSpec, kernel: Text, scope: Scope) -> Variant:
    assert step.source
    structs = [(index, argument) for index, argument in enumerate(step.args or ()) if isinstance(argument, dict)]
    return Variant(
        source=step.source,
        entry=scope.text(step.launcher or step.entry or Template((kernel,))),
        defines=tuple((str(name), str(scope.value(value) if value else 1)) for name, value in step.defines.items()),
        include=step.include,
        options=tuple(option for template in step.options for option in scope.text(template).split()),
        compiler=step.compiler or "auto",
        arch=step.arch,
        host=bool(step.launcher),
        symbols=tuple(map(str, step.symbols)),
        fields=tuple((index, path) for index, struct in structs for path in struct),
    )


def _argument(argument: ArgumentSpec, scope: Scope, arrays: Collection[str]) -> Argument | Struct:
    if isinstance(argument, dict):
        return tuple((path, _value(value, scope, arrays)) for path, value in argument.items())
    return _value(argument, scope, arrays)


def _value(value: Expression | None, scope: Scope, arrays: Collection[str]) -> Argument:
    if value is None or value.word in arrays:
        return value.word if value else None
    if not value.names.isdisjoint(arrays):
        raise value.text.error(f"'{value.text}' computes with an array. Pass the array, and an offset beside it.")
    if value.word and value.word not in scope:
        hint = suggest(value.word, [*arrays, *scope.definitions])
        raise value.text.error(f"unknown name '{value.word}': it is not an array, a param or an axis. {hint}")
    return scope.number(value)
