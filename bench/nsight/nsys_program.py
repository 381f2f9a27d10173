"""Every launch and copy in a report of Nsight Systems', with the NVTX ranges that it was made in."""

import sqlite3
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from bench.errors import BenchError, suggest
from bench.hardware.architectures import ARCHITECTURES, WARP
from bench.hardware.cards import live_gpu
from bench.model.records import Gpu
from bench.nsight import nsys
from bench.program.launches import Kind, Launched, Shape, copy_kind

# 59 is a range that was pushed and popped.
PUSHED = """
SELECT start, end, globalTid, COALESCE(text, value, ''), NULL FROM NVTX_EVENTS
LEFT JOIN StringIds ON StringIds.id = textId WHERE eventType = 59 AND end IS NOT NULL ORDER BY start, end DESC
"""
CALLS = "SELECT globalTid >> 24, correlationId, globalTid, start FROM CUPTI_ACTIVITY_KIND_RUNTIME"
WHEN = "SELECT deviceId, globalPid >> 24, correlationId, start, end"
KERNELS = f"""{WHEN}, demangledName, mangledName, gridX, gridY, gridZ, blockX, blockY, blockZ, registersPerThread,
staticSharedMemory, dynamicSharedMemory FROM CUPTI_ACTIVITY_KIND_KERNEL"""
COPIES = f"""{WHEN}, bytes, copyKind FROM CUPTI_ACTIVITY_KIND_MEMCPY
UNION ALL {WHEN}, bytes, -1 FROM CUPTI_ACTIVITY_KIND_MEMSET"""
# A graph that was traced as a whole, which is nsys's default.
GRAPHS = f"{WHEN} FROM CUPTI_ACTIVITY_KIND_GRAPH_TRACE"
# A launch has its process's own number for the card, which CUDA_VISIBLE_DEVICES changes.
CARDS = "SELECT pid, cudaId, gpuId FROM TARGET_INFO_CUDA_DEVICE WHERE gpuId IS NOT NULL"
PID_VALUES = 2**24
GPU = """
SELECT name, computeMajor, computeMinor, totalMemory, smCount, clockRate, memoryBandwidth, isDiscrete, l2CacheSize,
maxWarpsPerSm, maxBlocksPerSm, maxShmemPerSm, maxShmemPerBlockOptin FROM TARGET_INFO_GPU ORDER BY id != ?
"""
DIRECTIONS = {-1: "", 1: "HtoD", 2: "DtoH", 3: "HtoA", 4: "AtoH", 9: "HtoH", 10: "PtoP", 11: "HtoD", 12: "DtoH"}
WHOLE_GRAPH = "a CUDA graph (nsys shows its kernels with --cuda-graph-trace=node)"


def read(report: Path, within: str | None = None) -> tuple[Gpu, list[tuple[str, Launched]]]:
    with closing(nsys.export(report)) as database:
        return launches_in(database, within, report.name)


def launches_in(database: sqlite3.Connection, within: str | None, name: str) -> tuple[Gpu, list[tuple[str, Launched]]]:
    """Of the busiest GPU, each after its mangled name. `within` keeps those inside the ranges of that name."""
    path_of, seen = _paths(database), set[str]()
    cards: dict[tuple[int, int], int] = {}
    with suppress(sqlite3.OperationalError):  # An older nsys has no such table.
        cards = {(pid, device): card for pid, device, card in database.execute(CARDS)}
    launches: dict[int, list[tuple[str, Launched]]] = defaultdict(list)

    @cache
    def labelled(kind: Kind, path: tuple[str, ...]) -> Kind:
        seen.update(path)
        return replace(kind, labels=(("range", "/".join(path)), *(kind.shape.labels if kind.shape else ())))

    for (device, process, correlation, start, end), mangled, plain in _activity(database):
        kind = labelled(plain, path := path_of(process, correlation))
        if within is None or within in path:
            card = cards.get(((process or 0) % PID_VALUES, device), device)
            launches[card].append((mangled, Launched(kind, start / 1e3, (end - start) / 1e3)))
    if not launches:
        if within is not None:
            raise BenchError(f"{name} launched nothing in an NVTX range '{within}'. {suggest(within, sorted(seen))}")
        raise BenchError(f"{name} launched nothing on a GPU, or nsys did not trace CUDA.")
    device = max(launches, key=lambda device: sum(each.time_us for _, each in launches[device]))
    return _gpu(database, device), launches[device]


def _activity(database: sqlite3.Connection) -> Iterator[tuple[tuple[int, ...], str, Kind]]:
    strings = dict(database.execute("SELECT id, value FROM StringIds"))

    @cache
    def kernel(name: int, *sizes: int) -> Kind:
        return Kind(strings[name], shape=Shape(sizes[:3], sizes[3:6], *sizes[6:]))  # type: ignore[arg-type]

    for row in database.execute(KERNELS):
        yield row[:5], strings.get(row[6]) or strings[row[5]], kernel(row[5], *row[7:])
    for *when, nbytes, code in database.execute(COPIES):
        direction = DIRECTIONS.get(code, "DtoD")
        yield tuple(when), "", copy_kind(f"memcpy {direction}" if direction else "memset", nbytes, direction)
    yield from ((row, "", Kind(WHOLE_GRAPH)) for row in database.execute(GRAPHS))


def _paths(database: sqlite3.Connection) -> Callable[[int, int], tuple[str, ...]]:
    """The ranges that were open on a launch's thread when the host made it."""
    calls = {(process, correlation): call for process, correlation, *call in database.execute(CALLS)}
    # For each thread, the times at which its open ranges change, and to what.
    changes: dict[int, list[tuple[int, int, tuple[str, ...]]]] = defaultdict(list)
    for each in nsys.ranges(database, PUSHED):
        changes[each.thread] += [(each.start, len(each.path), each.path), (each.end, -len(each.path), each.path[:-1])]
    for own in changes.values():
        own.sort()

    def path_of(process: int, correlation: int) -> tuple[str, ...]:
        thread, called = calls.get((process, correlation), (0, 0))
        own = changes.get(thread, [])
        return own[index - 1][2] if (index := bisect_right(own, called, key=lambda change: change[0])) else ()

    return path_of


def _gpu(database: sqlite3.Connection, device: int) -> Gpu:
    name, major, minor, memory, sms, hertz, bandwidth, discrete, l2, warps, blocks, shared, opt_in = database.execute(
        GPU, (device,)
    ).fetchone()
    known = ARCHITECTURES.get((major, minor))
    attributes = {"MultiProcessorCount": sms, "ClockRate": hertz // 1000, "Integrated": not discrete, "L2CacheSize": l2}
    # It gives the bandwidth alone, which is that of a bus of four bits at so many hertz.
    attributes |= {"MemoryClockRate": bandwidth // 1000, "GlobalMemoryBusWidth": 4}
    attributes |= {"MaxThreadsPerMultiProcessor": WARP * warps, "MaxBlocksPerMultiprocessor": blocks}
    attributes |= {"MaxSharedMemoryPerMultiprocessor": shared, "MaxSharedMemoryPerBlockOptin": opt_in}
    attributes["ReservedSharedMemoryPerBlock"] = known.reserved_shared_bytes if known else shared - opt_in
    return live_gpu(name, (major, minor), memory, attributes)
