"""What the worker is doing, in memory that its supervisor shares. Messages would slow every launch that is checked."""

import mmap
import os
import struct
import time
from collections.abc import Iterator
from contextlib import contextmanager

# Since when; whether the user's kernel is running; and a note on its inputs.
LAYOUT = struct.Struct("d?256p")


class Activity:
    def __init__(self, descriptor: int | None = None) -> None:
        """With no `descriptor` the memory is new."""
        self.descriptor = os.memfd_create("bench-activity") if descriptor is None else descriptor
        os.ftruncate(self.descriptor, LAYOUT.size)
        self._memory = mmap.mmap(self.descriptor, LAYOUT.size)

    def mark(self, running: bool, note: str = "") -> None:
        # Not pack_into, which clears the memory first, so that a reader might see zeros.
        self._memory[:] = LAYOUT.pack(time.monotonic(), running, note.encode())

    @contextmanager
    def running(self, note: str) -> Iterator[None]:
        self.mark(True, note)
        try:
            yield
        finally:
            self.mark(False)

    def read(self) -> tuple[float, bool, str]:
        """For how many seconds the worker has been at it, whether that is a launch, and the launch's note."""
        since, running, note = LAYOUT.unpack(self._memory[:])
        return time.monotonic() - since, running, note.decode(errors="replace")
