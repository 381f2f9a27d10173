"""A launch's grid and block, held against the card's limits."""

import math

from bench.devices.interface import Kernel
from bench.errors import PointError
from bench.hardware.architectures import MAX_BLOCK, MAX_GRID, MAX_THREADS_PER_BLOCK, REGISTERS_PER_SM
from bench.hardware.occupancy import cdiv
from bench.records import Dim3, Geometry, Gpu, Resources
from bench.suite import expressions
from bench.suite.launches import RESIDENT_BLOCKS
from bench.suite.plan import Launch


def _dim3(extents: tuple[int, ...]) -> Dim3:
    x, y, z = (*extents, 1, 1)[:3]
    return x, y, z


def _within(what: str, amount: int, limit: int) -> None:
    if amount > limit:
        raise PointError("skipped", f"{amount} {what}; the limit is {limit}")


def geometry_of(launch: Launch, kernel: Kernel, resources: Resources, gpu: Gpu) -> Geometry:
    shared = launch.shared_bytes
    _within("bytes of shared memory a block", shared + resources.static_shared_bytes, gpu.shared_bytes_per_block)
    block = _dim3(launch.block or (kernel.fullest_block(shared),))
    threads = math.prod(block)
    _within("threads a block", threads, MAX_THREADS_PER_BLOCK)
    _within("threads a block under __launch_bounds__", threads, resources.max_threads or threads)
    _within("threads in a block's z", block[2], MAX_BLOCK[2])
    if not (resident := kernel.blocks_per_sm(threads, shared)):
        raise PointError(
            "skipped",
            f"{threads} threads with {resources.registers} registers each do not fit an SM's {REGISTERS_PER_SM}",
        )
    if launch.threads:
        grid = _dim3(tuple(cdiv(total, extent) for total, extent in zip(launch.threads, block, strict=False)))
    else:
        values = dict(launch.grid_values) | {RESIDENT_BLOCKS: resident * gpu.sms}
        grid = _dim3(tuple(expressions.whole(extent, values) for extent in launch.grid))
    for axis, extent, limit in zip("xyz", grid, MAX_GRID, strict=True):
        _within(f"blocks in the grid's {axis}", extent, limit)
    return Geometry(grid=grid, block=block, dynamic_shared_bytes=shared, blocks_per_sm=resident, resources=resources)
