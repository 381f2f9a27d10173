"""Compiling in the background, each variant once, in the order in which points will need them."""

import os
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self

from bench.compiler.build import Binary, compile_variant
from bench.compiler.sources import Sources
from bench.devices.emulator.build import with_host_library
from bench.engine.jobs import Binaries
from bench.records import Gpu
from bench.suite.plan import Point, Variant


class Builds:
    def __init__(self, gpu: Gpu, sources: Sources) -> None:
        self._gpu = gpu
        self._sources = sources
        self._pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)))
        self._futures: dict[tuple[Variant, bool], Future[Binary]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)

    def start(self, points: Iterable[Point], emulated: bool = False) -> None:
        for point in points:
            for variant in point.variants:
                self._future(variant, emulated)

    def binaries(self, point: Point, emulated: bool = False) -> Binaries:
        """Raises PointError if a variant does not compile."""
        return {variant: self._future(variant, emulated).result() for variant in point.variants}

    def _future(self, variant: Variant, emulated: bool) -> Future[Binary]:
        if (variant, emulated) not in self._futures:
            if emulated:
                # The pool is first in, first out, so the cubin is under way before anything waits for it.
                cubin = self._future(variant, emulated=False)
                future = self._pool.submit(lambda: with_host_library(cubin.result(), variant, self._gpu, self._sources))
            else:
                future = self._pool.submit(compile_variant, variant, self._gpu.arch, self._sources)
            self._futures[variant, emulated] = future
        return self._futures[variant, emulated]
