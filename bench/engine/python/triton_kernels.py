"""What Triton knows about the kernels that a callable launches, and what its errors mean for a point."""

import math
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from bench.hardware import occupancy
from bench.hardware.architectures import WARP
from bench.model.records import TRITON, TRITON_OPTIONS, Geometry, Gpu, Resources, Value
from bench.model.status import PointError, Status

# By the names of Triton's exceptions. Its own autotuner passes over the configurations that are skipped here.
STATUSES: dict[str, Status] = {
    "OutOfResources": "skipped",
    "CompileTimeAssertionFailure": "skipped",
    "PTXASError": "compile_error",
    "CompilationError": "compile_error",
    "UnsupportedLanguageConstruct": "compile_error",
}
# Triton gives a thread's local memory in words.
WORD_BYTES = 4
_TF32 = re.compile(r"mma\S*\.tf32")


class TritonLaunches:
    """Those of the last call that was made within `recording`."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._seen: list[tuple[Any, tuple[int, ...]]] = []

    @contextmanager
    def recording(self) -> Iterator[None]:
        if not (compiled := getattr(sys.modules.get("triton.compiler"), "CompiledKernel", None)):
            yield
            return
        self._seen = []
        # Triton's launch hooks are told neither the kernel nor the grid. This is asked before each launch.
        original = compiled.launch_metadata

        def noting(kernel: Any, grid: Any, *rest: Any) -> Any:
            self._seen.append((kernel, tuple(grid)))
            return original(kernel, grid, *rest)

        compiled.launch_metadata = noting
        try:
            yield
        finally:
            compiled.launch_metadata = original

    @property
    def geometries(self) -> tuple[Geometry, ...]:
        return tuple(self._geometry(*each) for each in self._seen if all(each[1]) and hasattr(each[0], "n_regs"))

    @property
    def use_tf32(self) -> bool:
        return any(_TF32.search(kernel.asm.get("ptx", "")) for kernel, _ in self._seen)

    def _geometry(self, kernel: Any, grid: tuple[int, ...]) -> Geometry:
        threads, shared, ctas = kernel.metadata.num_warps * WARP, kernel.metadata.shared, kernel.metadata.num_ctas
        local_bytes, (x, y, z) = WORD_BYTES * kernel.n_spills, (*map(int, grid), 1, 1)[:3]
        resources = Resources(
            compiler=TRITON,
            registers=kernel.n_regs,
            static_shared_bytes=0,
            stack_bytes=local_bytes,
            spill_bytes=local_bytes,
            barriers=1,
            fp64_instructions=0,
        )
        return Geometry(
            grid=(x * ctas, y, z),
            block=(threads, 1, 1),
            dynamic_shared_bytes=shared,
            blocks_per_sm=max(occupancy.blocks_per_sm(self._gpu, resources, threads, shared), 1),
            resources=resources,
            cluster=(ctas, 1, 1) if ctas > 1 else None,
            triton=_configuration(kernel),
        )


def _configuration(kernel: Any) -> dict[str, bool | Value]:
    """Since Triton 3.3 a constant's key is its path among the arguments."""
    params, given = getattr(kernel.src, "fn", None), getattr(kernel.src, "constants", {})
    found = {each.name: given.get((each.num,)) for each in getattr(params, "params", ()) if each.is_constexpr}
    found |= {name: getattr(kernel.metadata, name, None) for name in TRITON_OPTIONS}
    plain = {name: value for name, value in found.items() if isinstance(value, int | float | str)}
    return {name: value for name, value in plain.items() if not isinstance(value, float) or math.isfinite(value)}


def triton_error(error: BaseException) -> PointError | None:
    """None if it is not Triton refusing to compile or to load a kernel."""
    if not type(error).__module__.startswith("triton") or type(error).__name__ not in STATUSES:
        return None
    # An error within a function that the kernel calls is wrapped in one for each call.
    while type(error.__cause__).__name__ in STATUSES and error.__cause__:
        error = error.__cause__
    status, lines = STATUSES[type(error).__name__], [line.strip() for line in str(error).splitlines() if line.strip()]
    if hasattr(error, "required") and hasattr(error, "limit"):
        return PointError(
            status, f"needs {error.required:,} of {getattr(error, 'name', '')}; the limit is {error.limit:,}"
        )
    # The message ends with the line, a caret under it, and the cause.
    caret = next((number for number, line in enumerate(lines) if line == "^"), 0)
    return PointError(
        status, "Triton: " + ": ".join(lines[caret - 1 : caret] + lines[caret + 1 : caret + 3] if caret else lines[:3])
    )
