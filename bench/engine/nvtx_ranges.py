"""NVTX ranges in the domain `bench`."""

import re
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, cast

from bench.compiler import toolkit
from bench.model.point import Point

# nvtx looks up a named colour only when a profiler is attached, and may fail there; integers are safe.
COLOURS = {"verify": 0x0072B2, "warmup": 0xE69F00, "measure": 0x009E73}
GREY = 0x999999


@cache
def _nvtx() -> Any:
    return toolkit.cuda_module("nvtx")


def nvtx_range(name: str, payload: int | None = None) -> AbstractContextManager[object]:
    # These characters have meanings in ncu's range filters.
    plain = re.sub(r"[@,\[\]/*+]", "_", name)
    annotation = _nvtx().annotate(plain, color=COLOURS.get(name, GREY), domain="bench", payload=payload)
    return cast(AbstractContextManager[object], annotation)


def point_name(point: Point) -> str:
    """Ends with the point's id, by which a profiler's rows are joined to it."""
    values = (f"{name}={value}" for name, value in point.params.items())
    return " ".join([point.kernel, *values, point.timing.cache, f"#{point.id}"])
