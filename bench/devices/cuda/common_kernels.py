"""Compiling, on all cores, the CuPy kernels that nearly every run uses.

CuPy compiles each form of each operation on first use. With an empty cache that takes two seconds in all, and threads
do not help, because NVRTC holds a lock. A form that is missing from the list here still works, and only comes later.
"""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from cupy.cuda import compiler

from bench.compiler.backends import COMPILE_LIMIT_S, NVRTC


def first_uses(xp: Any) -> list[Callable[[], object]]:
    x, single, mask, whole, word, signed = (xp.zeros(2, dtype) for dtype in ("f8", "f4", "?", "i8", "u4", "i4"))

    def assign(target: Any, source: Any) -> None:
        target[:] = source

    return [
        # Fills and cases.
        lambda: x * 1.0,
        lambda: x + 1.0,
        lambda: x / 2.0,
        lambda: assign(single, x),
        lambda: xp.arange(2, dtype="float64"),
        lambda: xp.floor(x),
        lambda: xp.exp2(x),
        lambda: xp.clip(x, 0.0, 1.0),
        lambda: xp.ascontiguousarray(xp.zeros(4)[::2]),
        lambda: xp.zeros(2, "uint8").fill(0xFF),
        # References and their bounds.
        lambda: single.astype("float64"),
        lambda: 1.0 * x,
        lambda: x * x,
        lambda: x + x,
        lambda: x - x,
        lambda: x <= 1.0,
        lambda: abs(x),
        lambda: xp.sqrt(x),
        lambda: xp.isfinite(x),
        lambda: xp.fmin(x, 1.0),
        lambda: xp.where(mask, x, 0.0),
        lambda: ~mask,
        # The probes of the card's ceilings, which count in integers.
        lambda: xp.arange(2),
        lambda: xp.asarray(1),
        lambda: assign(word, whole),
        lambda: assign(word, whole[:1]),
        lambda: assign(signed, whole[:1]),
        lambda: word.astype("int64"),
        lambda: word ^ 1,
    ]


@contextmanager
def compiling_in_forks() -> Iterator[None]:
    """Within this, CuPy's cubins come from our NVRTC server. Raises AttributeError if CuPy's private class is gone."""
    original = compiler._NVRTCProgram

    class Forked(original):  # type: ignore[misc, valid-type]
        def compile(self, options: tuple[str, ...] = (), log_stream: object = None) -> Any:
            if self.method == "cubin" and not self.name_expressions:
                flags = [os.fsencode(option) for option in (*options, "--no-cache") if option != "--pch"]
                with tempfile.TemporaryDirectory() as scratch:
                    compiled = NVRTC.compile(self.src.encode(), b"cupy.cu", flags, scratch, COMPILE_LIMIT_S)
                if compiled and compiled[1]:
                    return compiled[1], None
            return super().compile(options, log_stream)

    compiler._NVRTCProgram = Forked
    try:
        yield
    finally:
        compiler._NVRTCProgram = original
