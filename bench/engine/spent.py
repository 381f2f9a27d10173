"""Arrays that a launch uses up, so that a second launch on them might not do the same work."""

from bench.devices.interface import Device
from bench.engine.memory import Buffers
from bench.suite.plan import Point


def changed(device: Device, point: Point, after: Buffers, before: Buffers) -> tuple[str, ...]:
    """The arrays that a launch both may read and has written. Scratch that has no fill cannot be meant for reading."""
    readable = [
        str(array.name)
        for array in point.arrays
        if point.roles[array.name] in ("inout", None)
        or (point.roles[array.name] == "scratch" and array.fill.kind != "default")
    ]
    return tuple(name for name in readable if not device.same(after[name].data(), before[name].data()))


def counters(point: Point, changing: tuple[str, ...]) -> tuple[str, ...]:
    """Those that start at a constant and are no output: tickets, flags, locks. A stale one can crash its kernel."""
    constant = {array.name for array in point.arrays if array.fill.kind in ("zeros", "ones", "constant")}
    return tuple(name for name in changing if name in constant - point.judged)
