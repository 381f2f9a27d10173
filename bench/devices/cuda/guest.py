"""A GPU in a process that is not ours. Work runs on the caller's stream, and nothing is left behind."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import cupy
from cuda.bindings import driver as cu

from bench.devices.choice import running_torch
from bench.devices.cuda.device import CudaDevice, current_stream
from bench.devices.cuda.graphs import Recorder
from bench.devices.cuda.timer import CudaTimer
from bench.devices.interface import Action
from bench.devices.profilers import hides_times

RUNTIMES = ("libcudart.so.12", "libcudart.so.13")


def _stream_of(handle: int) -> Any:
    return cupy.cuda.Stream.from_external(SimpleNamespace(__cuda_stream__=lambda: (0, handle)))


class GuestRecorder(Recorder):
    """The caller's stream is mostly the default one, which cannot capture.

    Ours is a blocking stream, so work that puts any part of itself on the default stream is refused as a whole.
    """

    def __init__(self, index: int) -> None:
        self._index = index
        self._own = cupy.cuda.Stream(non_blocking=False)
        self._cupy_pool = cupy.cuda.MemoryPool()
        self._torch_pool: Any = None
        super().__init__(cu.CUstream(self._own.ptr))

    @contextmanager
    def _prepared(self) -> Iterator[None]:
        """Both frameworks keep freed memory for the stream that took it, so ours takes from pools that can go."""
        with ExitStack() as stack:
            stack.enter_context(current_stream(self._own, self._index))
            stack.enter_context(cupy.cuda.using_allocator(self._cupy_pool.malloc))
            if torch := running_torch():
                with suppress(AttributeError, RuntimeError):  # Some versions and allocators have no pools.
                    self._torch_pool = self._torch_pool or torch.cuda.MemPool()
                    stack.enter_context(torch.cuda.use_mem_pool(self._torch_pool))
            yield

    def _recover(self, work: Action) -> None:
        """A launch whose status nobody read has left its error for the next call that looks."""
        for name in RUNTIMES:
            with suppress(OSError):
                ctypes.CDLL(name, os.RTLD_NOLOAD).cudaGetLastError()
        with suppress(Exception):  # A library with a runtime of its own finds the error itself.
            work()

    def release(self) -> None:
        self._cupy_pool.free_all_blocks()
        self._torch_pool = None


class GuestDevice(CudaDevice):
    def __init__(self, index: int) -> None:
        with cupy.cuda.Device(index):
            super().__init__(index)
            self._recorder = GuestRecorder(index)
        self._callers: list[Any] = []

    @cached_property
    def timer(self) -> CudaTimer | None:
        if hides_times():
            return None
        return CudaTimer(self.gpu, self._handle, self._support, self._recorder, self.allocate, self._monitor)

    @contextmanager
    def active(self) -> Iterator[None]:
        """May be entered again from within: a timed call may tune a kernel, and time that."""
        with self._card:
            torch = running_torch()
            handle = torch.cuda.current_stream(self._card.id).cuda_stream if torch else 0
            stream = _stream_of(handle) if handle else cupy.cuda.get_current_stream()
            self._callers.append(stream)
            try:
                with current_stream(stream, self._card.id):
                    self._move_to(stream)
                    yield
            finally:
                self._callers.pop()
                self._leave()

    def _move_to(self, stream: Any) -> None:
        self._stream, self.stream, self._handle = stream, stream.ptr, cu.CUstream(stream.ptr)
        if self.timer:
            self.timer.move_to(self._handle)

    def _leave(self) -> None:
        if self._callers:
            with current_stream(self._callers[-1], self._card.id):
                self._move_to(self._callers[-1])
            return
        if timer := vars(self).get("timer"):
            timer.release()
        self._recorder.release()
