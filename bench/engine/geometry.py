"""A launch's grid and block, held against the card's limits."""

import math
from dataclasses import replace

from bench.devices.interface import Kernel
from bench.hardware.architectures import (
    HOPPER,
    MAX_BLOCK,
    MAX_CLUSTER,
    MAX_GRID,
    MAX_THREADS_PER_BLOCK,
    REGISTERS_PER_SM,
)
from bench.hardware.occupancy import cdiv
from bench.model import expressions
from bench.model.records import Dim3, Geometry, Gpu, Resources
from bench.model.status import PointError
from bench.model.work import RESIDENT_BLOCKS, Launch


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
    cluster = _cluster(launch, resources, gpu)
    unit = cluster or (1, 1, 1)
    geometry = Geometry(
        grid=unit,
        block=block,
        dynamic_shared_bytes=shared,
        blocks_per_sm=resident,
        resources=resources,
        cluster=cluster,
    )
    at_once = kernel.clustered_blocks(geometry) if cluster else resident * gpu.sms
    if not at_once:
        raise PointError("skipped", f"a cluster of {math.prod(unit)} such blocks does not fit this card")
    if launch.threads:
        spans = zip(launch.threads, block, unit, strict=False)
        grid = _dim3(tuple(cdiv(total, extent * blocks) * blocks for total, extent, blocks in spans))
    else:
        values = dict(launch.grid_values) | {RESIDENT_BLOCKS: at_once}
        grid = _dim3(tuple(expressions.whole(extent, values) for extent in launch.grid))
    for axis, extent, limit, blocks in zip("xyz", grid, MAX_GRID, unit, strict=True):
        _within(f"blocks in the grid's {axis}", extent, limit)
        if extent % blocks:
            raise PointError("skipped", f"{extent} blocks in the grid's {axis} are not whole clusters of {blocks}")
    if launch.cooperative:
        _within("blocks in a cooperative launch", math.prod(grid), at_once)
    return replace(geometry, grid=grid, cooperative=launch.cooperative)


def _cluster(launch: Launch, resources: Resources, gpu: Gpu) -> Dim3 | None:
    """From the suite, or from the kernel's own __cluster_dims__."""
    cluster = _dim3(launch.cluster) if launch.cluster else resources.cluster
    if resources.cluster and cluster != resources.cluster:
        raise PointError("compile_error", f"`cluster` is {cluster}, but __cluster_dims__ is {resources.cluster}")
    if not cluster or (math.prod(cluster) == 1 and not resources.cluster):
        return None
    if gpu.compute_capability < HOPPER:
        raise PointError("skipped", f"clusters need sm_90 or later, and the card is {gpu.arch}")
    _within("blocks a cluster", math.prod(cluster), MAX_CLUSTER)
    return cluster
