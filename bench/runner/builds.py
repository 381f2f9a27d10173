"""Compiling in the background, each variant once, in the order in which points will need them."""

import os
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor

from bench.compiler.binary import Binaries, Binary
from bench.compiler.build import compile_variant
from bench.compiler.sources import Sources
from bench.compiler.tracing import traced
from bench.devices.emulator.build import with_host_library
from bench.engine.task import Mode
from bench.model.point import Point
from bench.model.records import Gpu
from bench.model.work import Variant


class Builds:
    def __init__(self, gpu: Gpu, emulating: bool, sources: Sources) -> None:
        self._gpu = gpu
        self._emulating = emulating
        self._sources = sources
        self._pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)))
        self._futures: dict[tuple[Variant, Mode], Future[Binary]] = {}

    def cancel(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)

    def start(self, points: Iterable[Point], mode: Mode) -> None:
        for point in points:
            for variant in point.variants:
                self._future(variant, mode)

    def binaries(self, point: Point, mode: Mode) -> Binaries:
        """Raises PointError if a variant does not compile."""
        return {variant: self._future(variant, mode).result() for variant in point.variants}

    def _future(self, variant: Variant, mode: Mode) -> Future[Binary]:
        if (variant, mode) not in self._futures:
            if mode == "plan" or (mode == "debug" and not self._emulating):
                future = self._pool.submit(compile_variant, variant, self._gpu.arch, self._sources, mode == "debug")
            else:
                # The pool is first in, first out, so the cubin is under way before anything waits for it.
                future = cubin = self._future(variant, "plan")
                if mode == "trace":
                    future = self._pool.submit(lambda: traced(cubin.result()))
                elif self._emulating:
                    future = self._pool.submit(
                        lambda: with_host_library(cubin.result(), variant, self._gpu, self._sources)
                    )
            self._futures[variant, mode] = future
        return self._futures[variant, mode]
