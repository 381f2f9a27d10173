"""How two revisions of a point relate: whether they can share a problem, and whether they differ at all."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

from bench.compiler.binary import Binaries
from bench.compiler.equality import code_digest
from bench.compiler.headers import include_folders
from bench.compiler.sources import Sources
from bench.engine.python.packages import FRAMEWORKS, package_file, package_of
from bench.engine.task import Checkout, FileRead
from bench.model.array import Array, Fill
from bench.model.point import Point
from bench.model.work import Call, Launch, Variant


def built_in(checkout: Checkout, point: Point) -> Point:
    """With the checkout's files, also where the suite names them by an absolute path, or from the current folder."""

    def moved(variant: Variant) -> Variant:
        return replace(
            variant,
            source=own_path(checkout, variant.source),
            include=tuple(own_path(checkout, folder) for folder in include_folders(variant)[1:]),
            program=tuple(map(moved, variant.program)),
        )

    if isinstance(work := point.work, Call):
        if not (path := own_path(checkout, work.function.path)).is_file():
            return replace(point, work=(), fault=f"that revision has no {path.name}")
        return replace(point, work=replace(work, function=replace(work.function, path=path)))
    return replace(point, work=tuple(replace(launch, variant=moved(launch.variant)) for launch in work))


def own_path(checkout: Checkout, path: Path) -> Path:
    """A virtual environment in the working tree serves every revision."""
    return path if _is_installed(path) else checkout.counterpart(path)


def _is_installed(path: Path) -> bool:
    return package_of(str(path)) is not None


def other_problem(new: Point, old: Point) -> str | None:
    """Why the base cannot be given the new side's arrays, if it cannot."""
    olds = {array.name: array for array in old.arrays}
    checked = new.problem.judged | {array.name for array in new.problem.read}
    for array in new.arrays:
        if array.name not in olds:
            if array.name in checked:
                return f"the base has no array {array.name}"
        elif not _alike(array, olds[array.name]) and (array.name in checked or new.roles[array.name] != "scratch"):
            return f"the shape, dtype or memory of {array.name} changed"
    return None


def _alike(first: Array, second: Array) -> bool:
    return replace(first, fill=Fill()) == replace(second, fill=Fill())


def on_problem_of(new: Point, old: Point) -> Point:
    """The base's work on the new side's arrays, under its checks and its timing. Its scratch keeps its own fill."""
    olds = {array.name: array for array in old.arrays}
    shared = {array.name: array for array in new.problem.arrays if _alike(array, olds.get(array.name, array))}
    arrays = tuple(shared.get(array.name, array) for array in old.arrays)
    roles = {name: new.roles[name] if name in shared else role for name, role in old.roles.items()}
    return replace(new, work=old.work, arrays=arrays, roles=roles)


def identical(new: Point, base: Point, binaries: Binaries) -> bool:
    """What Python code does depends on more than can be seen of it, so it never is."""
    if isinstance(new.work, Call) or isinstance(base.work, Call) or set(new.arrays) != set(base.arrays):
        return False

    def essence(launch: Launch) -> object:
        binary = binaries[launch.variant]
        # A kernel's macros have had their whole effect on its PTX. Options may be meant for the assembler.
        defines = launch.variant.defines if binary.hosted else ()
        variant = replace(launch.variant.pathless, defines=defines)
        return code_digest(binary), binary.resources, replace(launch, variant=variant)

    return list(map(essence, new.work)) == list(map(essence, base.work))


def files_of(point: Point, binaries: Binaries, reads: Iterable[FileRead]) -> Iterator[Path]:
    """What its kernel was built from; or what its Python file has read so far."""
    if isinstance(point.work, Call):
        yield from (read.path for read in reads if read.owner == point.work.function.path)
    else:
        for launch in point.work:
            yield from (launch.variant.source, *binaries[launch.variant].headers)


@cache
def framework_in(tree: Path) -> str | None:
    """A framework that is imported from this working tree. A process can hold only one revision of it."""
    files = {name: package_file(name) for name in sorted(FRAMEWORKS)}
    own = (
        name for name, file in files.items() if file and file.resolve().is_relative_to(tree) and not _is_installed(file)
    )
    return next(own, None)


def from_working_tree(checkout: Checkout, files: Iterable[Path], sources: Sources) -> Path | None:
    """The first of the files that is the working tree's, and is not the same in the checkout."""
    for file in (each.resolve() for each in files):
        other = checkout.counterpart(file)
        if other != file and not _is_installed(file) and sources.digest(file) != sources.digest(other):
            return file.relative_to(checkout.tree)
    return None
