"""How many blocks an SM holds, what stops it holding more, and how a grid fills the card."""

from bench.hardware.architectures import MAX_THREADS_PER_BLOCK, REGISTERS_PER_SM, WARP
from bench.model.records import Gpu, Resources

REGISTER_PARTITIONS = 4
REGISTER_UNIT = 256
# Named barriers that an SM has for each block slot. They limit nothing before Hopper.
BARRIERS_PER_SLOT = {(9, 0): 2, (10, 0): 2}


def cdiv(a: int, b: int) -> int:
    return -(-a // b)


def block_limits(gpu: Gpu, resources: Resources, threads: int, dynamic_shared_bytes: int) -> dict[str, int]:
    """The blocks per SM that each resource would allow by itself."""
    warps = cdiv(threads, WARP)
    limits = {"threads": gpu.threads_per_sm // WARP // warps, "blocks": gpu.blocks_per_sm}
    if resources.registers:
        per_warp = cdiv(resources.registers * WARP, REGISTER_UNIT) * REGISTER_UNIT
        limits["registers"] = REGISTERS_PER_SM // REGISTER_PARTITIONS // per_warp * REGISTER_PARTITIONS // warps
    if shared := resources.static_shared_bytes + dynamic_shared_bytes + gpu.reserved_shared_bytes:
        unit = 256 if gpu.compute_capability < (8, 0) else 128
        limits["shared memory"] = gpu.shared_bytes_per_sm // (cdiv(shared, unit) * unit)
    if resources.barriers and gpu.compute_capability >= (9, 0):
        limits["barriers"] = gpu.blocks_per_sm * BARRIERS_PER_SLOT.get(gpu.compute_capability, 1) // resources.barriers
    return limits


def blocks_per_sm(gpu: Gpu, resources: Resources, threads: int, dynamic_shared_bytes: int) -> int:
    return min(block_limits(gpu, resources, threads, dynamic_shared_bytes).values())


def fullest_block(gpu: Gpu, resources: Resources, dynamic_shared_bytes: int) -> int:
    """The largest block that keeps the most threads resident, which is the driver's rule too."""
    sizes = range(resources.max_threads or MAX_THREADS_PER_BLOCK, 0, -WARP)
    return max(sizes, key=lambda threads: threads * blocks_per_sm(gpu, resources, threads, dynamic_shared_bytes))


def occupancy(gpu: Gpu, threads: int, resident: int) -> float:
    """The share of an SM's warp slots that `resident` blocks fill."""
    return resident * cdiv(threads, WARP) * WARP / gpu.threads_per_sm


def waves(blocks: int, resident: int, gpu: Gpu) -> float:
    """The grid in units of a full card, with `resident` blocks on each SM."""
    return blocks / (resident * gpu.sms)
