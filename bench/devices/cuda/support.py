"""Launching the kernels of support.cu."""

from pathlib import Path
from typing import Any

import cupy

from bench.compiler.build import compile_variant
from bench.compiler.sources import Sources
from bench.hardware.occupancy import cdiv
from bench.model.work import Variant

BLOCK = 256


class Support:
    def __init__(self, arch: str) -> None:
        binary = compile_variant(Variant(Path(__file__).with_name("support.cu"), "bench_empty"), arch, Sources())
        module = cupy.RawModule(path=str(binary.image))
        names = ("empty", "spin", "read", "uniform", "find", "differ", "replicate", "outside")
        self._kernels = {name: module.get_function(f"bench_{name}") for name in names}

    def launch(self, name: str, threads: int, *args: Any) -> None:
        """Integers are passed as 64 bits."""
        values = tuple(cupy.uint64(arg) if isinstance(arg, int) else arg for arg in args)
        self._kernels[name]((cdiv(threads, BLOCK),), (min(threads, BLOCK),), values)
