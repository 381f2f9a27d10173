"""Writing each variant's PTX or SASS beside a run file."""

from collections.abc import Sequence
from pathlib import Path

from bench.compiler import toolkit
from bench.model.point import Point
from bench.model.status import PointError
from bench.model.work import Variant
from bench.runner.runner import Runner
from bench.store.names import file_stem


def code_folder(run_file: Path) -> Path:
    return run_file.with_name(f"{run_file.stem}-code")


def emit_code(runner: Runner, points: Sequence[Point], kinds: Sequence[str], run_file: Path) -> None:
    folder = code_folder(run_file)
    folder.mkdir(exist_ok=True)
    names: dict[Variant, str] = {}
    for point in points:
        try:
            binaries = runner.builds.binaries(point, "plan")
        except PointError:
            continue  # The point's record says why.
        for variant, binary in binaries.items():
            if variant in names:
                continue
            name = file_stem("-".join([variant.entry, *map("_".join, variant.defines), *variant.options]))
            names[variant] = name = f"{name}-{len(names)}" if name in names.values() else name
            # A launcher's machine code is inside its host library, where nvdisasm does not look.
            for kind in (kind for kind in kinds if kind == "ptx" or not binary.hosted):
                code = binary.ptx.read_text() if kind == "ptx" else toolkit.nvdisasm(binary.image)
                (folder / f"{name}.{kind}").write_text(code)
