"""Compiling in the background, each variant once, in the order in which points will need them."""

import os
import threading
import time
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait

from bench.compiler.binary import Binaries, Binary
from bench.compiler.build import compile_variant
from bench.compiler.sources import Sources
from bench.compiler.tracing import traced
from bench.devices.emulator.build import with_host_library
from bench.engine.task import Mode
from bench.model.point import Point
from bench.model.records import Conditions
from bench.model.work import Variant

NICENESS = 5


class Builds:
    def __init__(self, conditions: Conditions, sources: Sources) -> None:
        self._gpu = conditions.gpu
        self._nvrtc_version = conditions.versions["nvrtc"]
        self._emulating = conditions.device == "emulator"
        self._sources = sources
        # On Linux a priority is a thread's own, and passes to the compilers that it starts. The worker comes first.
        self._pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)), initializer=os.nice, initargs=(NICENESS,))
        self._futures: dict[tuple[Variant, Mode], Future[Binary]] = {}

    def cancel(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)

    def start(self, points: Iterable[Point], mode: Mode) -> None:
        for point in points:
            for variant in point.variants:
                self._future(variant, mode)

    def drop(self, points: Iterable[Point]) -> None:
        """Their builds that have not begun are no longer wanted."""
        variants = {variant for point in points for variant in point.variants}
        for key in [key for key in self._futures if key[0] in variants]:
            if self._futures[key].cancel():
                del self._futures[key]

    def finish_by(self, point: Point, deadline: float) -> bool:
        """Wait for its builds, and say whether they were done before this time on the monotonic clock."""
        left_s = min(deadline - time.monotonic(), threading.TIMEOUT_MAX)
        return left_s > 0 and not wait([self._future(variant, "plan") for variant in point.variants], left_s).not_done

    def binaries(self, point: Point, mode: Mode) -> Binaries:
        """Raises PointError if a variant does not compile."""
        return {variant: self._future(variant, mode).result() for variant in point.variants}

    def succeeded(self, point: Point, mode: Mode) -> bool:
        """Whether its binaries are all there, so that asking for them would neither wait nor raise."""
        futures = [self._future(variant, mode) for variant in point.variants]
        return all(future.done() and not future.exception() for future in futures)

    def _future(self, variant: Variant, mode: Mode) -> Future[Binary]:
        if (variant, mode) not in self._futures:
            if mode == "plan" or (mode == "debug" and not self._emulating):
                how = self._gpu.arch, self._sources, mode == "debug", self._nvrtc_version
                future = self._pool.submit(compile_variant, variant, *how)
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
