"""How many slips in the bundled and example kernels does checking catch? Exits 1 below 98% of those that matter.

    python benchmarks/mutants.py [SUITE.yaml...]

It needs no GPU: mutants run on the emulator, where a race repeats and an endless loop harms nothing. A mutant that
passes is run beside its original on inputs that are made here, not by bench. It is a survivor if any bit differs.
"""

import os
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np
from mutations import SLIPS, Mutation, mutations
from spaces import space_of

from bench.compiler.build import compile_variant
from bench.compiler.sources import Sources
from bench.devices.choice import Target
from bench.devices.emulator.device import Emulator
from bench.devices.interface import NDArray
from bench.engine.fills import filled
from bench.engine.jobs import job_for
from bench.hardware.cards import named_gpu
from bench.model.array import Array
from bench.model.point import Point
from bench.model.status import FAILURES, PointError
from bench.runner.runner import Runner
from bench.runner.supervisor import Supervisor

ROOT = Path(__file__).parents[1]
GPU = named_gpu("H100")
TARGET = 0.98
# Every suite with CUDA kernels that the emulator can run, but the probes. Settings keep terms from being zero.
SUITES = {
    "kernels/gemm/gemm.yaml": ["alpha=1.5", "beta=0.5"],
    **{
        f"kernels/{name}/{name}.yaml": []
        for name in ("saxpy", "vector_add", "square", "gelu", "rgb2gray", "copy", "reduce", "histogram", "transpose")
    },
    "examples/attention/attention.yaml": ["length=1024"],
    "examples/convolution/convolution.yaml": ["size=4096"],
    "examples/csr/csr.yaml": ["rows=1001"],
    "examples/layer_norm/layer_norm.yaml": ["rows=1000"],
    "examples/scan/scan.yaml": ["n=1e6"],
    "examples/softmax/softmax.yaml": ["columns=1000", "block=64"],
    "examples/stencil/stencil.yaml": ["size=101"],
}
DRAWS = 6


@dataclass(frozen=True)
class Mutant:
    """`suite` and `file` are within `folder`."""

    folder: Path
    suite: Path
    settings: tuple[str, ...]
    file: Path
    mutation: Mutation


@cache
def supervisor() -> Supervisor:
    return Supervisor(Target(emulated=GPU))


def files_of(point: Point) -> set[Path]:
    sources = Sources()
    for variant in point.variants:
        compile_variant(variant, GPU.arch, sources)
    return {path.resolve() for path in sources.paths}


def mutants(folder: Path, suites: dict[Path, list[str]]) -> Iterator[Mutant]:
    """Each file is mutated once, under the first kernel that uses it and passes as it is."""
    done: set[Path] = set()
    for suite, settings in suites.items():
        space = space_of(suite, settings, GPU)
        with Runner(supervisor()) as runner:
            finished = list(runner.results(space, space.points()))
        for point, result in ((each.point, each.result) for each in finished):
            assert result.status not in FAILURES, result.reason
            for file in sorted(files_of(point) - done) if result.checked_at else ():
                done.add(file)
                place = suite.relative_to(folder), (*settings, f"kernel={point.kernel}"), file.relative_to(folder)
                yield from (Mutant(folder, *place, mutation) for mutation in mutations(file.read_text()))


def drawn(array: Array, draw: int) -> NDArray | None:
    """Within a stated fill, and otherwise at any scale. None for an array that has to stay as it is."""
    rng, kind, size = np.random.default_rng([draw, *array.name.encode()]), array.fill.kind, array.size
    share = np.sort(rng.random(size)) if draw == 1 else rng.beta(0.1, 0.3, size) if draw == 2 else rng.random(size)
    if kind == "normal":
        return rng.normal(size=size) if draw < 3 else 8 * share - 4
    if kind in ("uniform", "integers"):
        low, high = array.fill.values
        values = low + (high - low) * np.minimum(share, 0.9999)
        return np.floor(values) if kind == "integers" else values
    if kind != "default":
        return None
    if array.dtype.kind == "f":
        return (2 * share - 1) * (1, 1, 1, 60, 1e-3, 60)[draw] - (0, 0, 0, 0, 0, 120)[draw]
    return (
        np.minimum(share, 0.9999) * 256 if array.dtype.bits <= 8 else (share - 0.3 * (array.dtype.kind == "i")) * 9999
    )


def outcomes(suite: Path, settings: tuple[str, ...]) -> Iterator[bytes]:
    """All that each launch leaves in its arrays and around them."""
    device, space = Emulator(GPU), space_of(suite, settings, GPU)
    points: list[Point] = [check for point in space.points() for check in space.checks(point) or [point]]
    with Runner(supervisor()) as runner:
        for point in points:
            job = job_for(device, point.work, point.arrays, [], runner.builds.binaries(point, "run"))
            with closing(device.other_orders()) as orders:
                for draw in (draw for _ in chain([""], orders) for draw in range(DRAWS)):
                    buffers = {str(array.name): filled(device, array, {}) for array in point.arrays}
                    for buffer in buffers.values():
                        if (values := drawn(buffer.array, draw)) is not None:
                            buffer.values().reshape(-1)[:] = values
                    job.once(buffers)
                    yield b"".join(b.raw.tobytes() for name, b in buffers.items() if point.roles[name] != "scratch")


def fate(mutant: Mutant) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for part in {mutant.suite.parts[0], mutant.file.parts[0]}:
            shutil.copytree(mutant.folder / part, folder / part)
        (folder / mutant.file).write_text(mutant.mutation.source)
        if "\ntiming:" not in (text := (folder / mutant.suite).read_text()):
            (folder / mutant.suite).write_text(f"{text}\ntiming: {{timeout: 15}}\n")
        space = space_of(folder / mutant.suite, mutant.settings, GPU)
        with Runner(supervisor()) as runner:
            results = [each.result for each in runner.results(space, space.points())]
        if failure := next((result.status for result in results if result.status in FAILURES), None):
            return "does not build" if failure == "compile_error" else "caught"
        if not all(result.checked_at for result in results):
            return "does not build"
        try:
            pairs = zip(
                *(outcomes(root / mutant.suite, mutant.settings) for root in (mutant.folder, folder)), strict=True
            )
            return "survives" if any(before != after for before, after in pairs) else "changes nothing"
        except PointError:
            return "survives"


def main() -> int:
    given: dict[Path, list[str]] = {Path(name).resolve(): [] for name in sys.argv[1:]}
    suites = given or {ROOT / name: settings for name, settings in SUITES.items()}
    folder = Path(os.path.commonpath([suite.parent for suite in given])).parent if given else ROOT
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["BENCH_CACHE"] = scratch
        everyone = list(mutants(folder, suites))
        supervisor.cache_clear()  # Each process needs a worker of its own.
        with ProcessPoolExecutor() as pool:
            fates = list(pool.map(fate, everyone))
    counts = Counter((mutant.mutation.kind, found) for mutant, found in zip(everyone, fates, strict=True))
    counts.update(("All", found) for found in fates)
    columns = ("caught", "survives", "changes nothing", "does not build")
    print(f"| Slip | {' | '.join(column.capitalize() for column in columns)} |\n{'| --- ' * (len(columns) + 1)}|")
    for kind in (*SLIPS, "All"):
        print(f"| {kind.capitalize()} | {' | '.join(str(counts[kind, column]) for column in columns)} |")
    share = counts["All", "caught"] / (counts["All", "caught"] + counts["All", "survives"])
    print(f"\nCaught: {share:.1%} of those that change a result.")
    for mutant in (mutant for mutant, found in zip(everyone, fates, strict=True) if found == "survives"):
        print(f"{mutant.file}:{mutant.mutation.line}, {mutant.mutation.kind}: {mutant.mutation.changed}")
    return int(share < TARGET)


if __name__ == "__main__":
    sys.exit(main())
