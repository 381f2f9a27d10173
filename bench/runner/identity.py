"""What says whether a stored point is still the same point: two hashes, and the files that its Python code read."""

import os
import uuid
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from bench.compiler.binary import Binaries
from bench.compiler.cache import digest
from bench.compiler.sources import Sources
from bench.engine.python.packages import package_digest
from bench.engine.task import FileRead
from bench.model.array import Array
from bench.model.point import Point
from bench.model.problem import Formula, OtherKernel
from bench.model.records import Result
from bench.model.work import Call, Launch, Work

DIGITS = 16
PACKAGE = "package:"


class Identity:
    """No hash depends on a path. `folder` is the suite's, from which stored paths start."""

    def __init__(self, sources: Sources, folder: Path) -> None:
        self._sources = sources
        self._folder = folder
        self._this_run = uuid.uuid4().hex
        self._packages: dict[str, str] = {}

    def problem_hash(self, point: Point) -> str:
        """What is being asked. Times under different problem hashes cannot be compared."""
        arrays = [self._array(array) for array in point.problem.arrays if point.roles[array.name] != "scratch"]
        given = point.set_up.call.values if point.set_up else sorted(arrays)
        return digest(given, point.timing.launch, float(point.timing.sustain))[:DIGITS]

    def code_hash(self, point: Point, built: Binaries | str, stand_ins: Sequence[Point]) -> str:
        """All else that could change the point's record. `built` is its binaries, or why there are none."""
        if isinstance(built, str):
            return digest(built, [self._sources.digest(variant.source) for variant in point.variants])[:DIGITS]
        checks = [(str(each.output.expression.text), self._code(each.reference, built)) for each in point.expectations]
        if set_up := point.set_up:
            checks += [(repr(set_up.roles), self._call(call)) for call in (set_up.call, set_up.reference) if call]
        scratch = [self._array(array) for array in point.arrays if point.roles[array.name] == "scratch"]
        claims = point.roles, point.tolerance, point.unit, point.flops, point.bytes, point.timing
        return digest(self._code(point.work, built), checks, scratch, claims, [p.key for p in stand_ins])[:DIGITS]

    def with_files(self, result: Result, point: Point, reads: Iterable[FileRead]) -> Result:
        """Adds what the point's Python files have read. Those files themselves are in the hashes."""
        if not (named := point.files):
            return result
        fills = {array.fill.source.function.path for array in point.arrays if isinstance(array.fill.source, Call)}
        inputs: dict[str, str] = {}
        code: dict[str, str] = {}
        for read in reads:
            hashed = read.path in named and read.digest == self._sources.digest(read.path)
            if not hashed and (read.owner in named or (read.owner is None and point.calls)):
                name = PACKAGE + read.package if read.package else self._relative(read.path)
                (inputs if read.owner in fills else code)[name] = (read.digest or "")[:DIGITS]
        return replace(result, input_files=inputs or None, code_files=code or None)

    def files_unchanged(self, result: Result) -> bool:
        stored: Mapping[str, str] = (result.input_files or {}) | (result.code_files or {})
        return all(self._digest_now(name)[:DIGITS] == then for name, then in stored.items())

    def _relative(self, path: Path) -> str:
        """A run file is UTF-8. A name that is not is then never found again, so its point is measured anew."""
        return os.path.relpath(path, self._folder).encode(errors="replace").decode()

    def _digest_now(self, name: str) -> str:
        if not name.startswith(PACKAGE):
            return self._sources.digest(Path(os.path.normpath(self._folder / name)))
        if name not in self._packages:
            self._packages[name] = package_digest(name.removeprefix(PACKAGE))
        return self._packages[name]

    def _array(self, array: Array) -> tuple[object, ...]:
        source = array.fill.source
        given = self._sources.digest(source) if isinstance(source, Path) else source and self._call(source)
        fill = array.fill.kind, [float(value) for value in array.fill.values], given
        layout = [(array.strides, array.offset)] if array.strides or array.offset else []
        return str(array.name), array.shape, array.dtype.name, array.memory, fill, *layout

    def _call(self, call: Call) -> object:
        function = call.function
        # What a function of this process depends on is not known, so no other run has the same code.
        source = digest([self._sources.read(function.path)]) if function.home else self._this_run
        return source, function.name, function.framework, call.values

    def _code(self, part: Work | Formula | OtherKernel, binaries: Binaries) -> object:
        match part:
            case Call():
                return self._call(part)
            case Formula():
                return str(part.expression.text)
            case OtherKernel():
                return self._code(part.work, binaries)
        return [_launch(launch, binaries) for launch in part]


def _launch(launch: Launch, binaries: Binaries) -> object:
    return binaries[launch.variant].source_digest, replace(launch, variant=launch.variant.pathless)
