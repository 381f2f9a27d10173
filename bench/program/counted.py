"""A launch's work, from the counters that ncu read of it."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from bench.hardware import counters
from bench.hardware.cards import TENSOR_UNITS
from bench.program.launches import Kind, Launched, Shape

# A launch is taken to do the work of the counted one of its kernel and grid, unless their times differ by this factor
# and then by this much. ncu starts from empty caches, which a short kernel feels most.
ALIKE_FACTOR = 2
ALIKE_US = 5
# The compiler loads constants with HFMA2. So 16-bit instructions count only where they are most of the arithmetic, and
# more than a thread would spend on that: two, of four FLOP each.
MOSTLY = 4
CONSTANTS_FLOPS = 8
# Those loads also go through the tensor cores' pipe, which they keep busy for less than this.
CONSTANTS_PCT = 5


def with_counts(kind: Kind, metrics: Mapping[str, float]) -> Kind:
    """Beside the tensor cores' operations, the others run on other units, and by convention are left out."""
    weights = counters.FLOPS | counters.HALF_FLOPS
    units = {
        unit: sum(weights[name] * metrics[name] for name in names if name in metrics)
        for unit, names in counters.UNIT_COUNTERS.items()
        if any(name in metrics for name in names)
    }
    tensor = {unit: count for unit, count in units.items() if unit in TENSOR_UNITS and count}
    half, wide = units.get("half2", 0), units.get("fp32", 0) + units.get("fp64", 0)
    threads = math.prod((*kind.shape.grid, *kind.shape.block)) if kind.shape else 0
    if wide and half <= max(MOSTLY * wide, CONSTANTS_FLOPS * threads):
        units.pop("half2", None)
    counted = tensor or units
    # A report may show that the tensor cores worked, and not count what they did.
    if not tensor and metrics.get(counters.TENSOR_ACTIVE_PCT, 0) > (CONSTANTS_PCT if half else 0):
        return replace(kind, counters=dict(metrics))
    # An fp64 operation takes at least twice as long as another.
    unit = max(counted, key=lambda unit: counted[unit] * (2 if unit == "fp64" else 1), default=None)
    moved = metrics.get(counters.TRAFFIC["dram"])
    return replace(
        kind,
        flops=round(counted[unit]) if unit else None,
        unit=unit if unit and counted[unit] else None,
        bytes=None if moved is None else round(moved),
        counters=dict(metrics),
    )


def joined(timed: Iterable[tuple[str, Launched]], counted: Iterable[Launched]) -> Iterator[Launched]:
    """The launches that nsys timed, each after its mangled name, with the work that ncu counted under that name."""

    def key(name: str, shape: Shape | None) -> object:
        return name, shape and (shape.grid, shape.block, shape.dynamic_shared_bytes)

    twins = {key(each.kind.name, each.kind.shape): each for each in counted}
    kinds: dict[Kind, Kind] = {}
    for mangled, launch in timed:
        if twin := twins.get(key(mangled, launch.kind.shape)):
            shorter, longer = sorted((twin.time_us, launch.time_us))
            if longer <= ALIKE_FACTOR * shorter + ALIKE_US:
                if launch.kind not in kinds:
                    kinds[launch.kind] = with_counts(launch.kind, twin.kind.counters or {})
                launch = launch._replace(kind=kinds[launch.kind])
        yield launch
