"""The kernels that CUPTI sees run."""

from collections.abc import Callable
from typing import Any, NamedTuple

import cupy
from cupti import cupti

BUFFER_BYTES = 2**23


class Ran(NamedTuple):
    start_ns: int
    end_ns: int
    name: str

    @property
    def time_us(self) -> float:
        return (self.end_ns - self.start_ns) / 1e3


def traced(action: Callable[[], object], serial: bool = False) -> list[Ran]:
    """In the order in which they started. Serial tracing lets no two kernels overlap."""
    kind = cupti.ActivityKind.KERNEL if serial else cupti.ActivityKind.CONCURRENT_KERNEL
    kernels: list[Ran] = []

    def collect(activities: list[Any]) -> None:
        kernels.extend(Ran(each.start, each.end, each.name) for each in activities)

    cupti.activity_register_callbacks(lambda: (BUFFER_BYTES, 0), collect)
    cupti.activity_enable(kind)
    try:
        action()
        cupy.cuda.Device().synchronize()
        cupti.activity_flush_all(1)
    finally:
        cupti.activity_disable(kind)
    return sorted(kernels)
