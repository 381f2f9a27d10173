"""How time follows the grid, and what a partly filled last wave costs.

The textbook has a last wave cost as much as a full one. That holds only if blocks do not slow each other down. In
general the last wave costs its own share of a full wave, but no less than one block takes when it runs alone.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bench.hardware.occupancy import cdiv
from bench.model.records import Gpu, Result, Timeline

GRIDS_TO_FIT = 3
# Below half a wave, blocks have so little company that their time no longer follows the model.
LEAST_WAVES = 0.5
TOLERANCE = 0.1
# A model that misses more than this share of its kernel's other grids is not used.
MOST_MISSES = 0.25
NEGLIGIBLE = 0.01
STRAGGLER_STEPS = 129
LONE_AS_SLOW = 0.75
# A first wave gives the rate of a full card only if its last block ends within this factor of its median one.
EVEN_WAVE = 1.25


@dataclass(frozen=True)
class WaveModel:
    """`pooled` blocks are bound by the memory system, which all SMs share; others wait for the busiest SM.

    `straggler` is the least that a last wave costs, as a share of a full wave: 1 is the textbook's rule.
    """

    sms: int
    blocks_per_sm: int
    pooled: bool
    start_us: float = 0
    wave_us: float = 1
    straggler: float = 0

    @property
    def wave_blocks(self) -> int:
        return self.sms * self.blocks_per_sm

    @property
    def latency_bound(self) -> bool:
        """A block takes about as long alone as in a full SM, so the SM would have had time for more."""
        return self.blocks_per_sm > 2 and self.straggler >= LONE_AS_SLOW

    def split(self, blocks: int) -> tuple[int, float]:
        """The waves before the last, and the last one's load as a share of a full wave."""
        full = (blocks - 1) // self.wave_blocks
        left = blocks - full * self.wave_blocks
        return full, left / self.wave_blocks if self.pooled else cdiv(left, self.sms) / self.blocks_per_sm

    def time_us(self, blocks: int) -> float:
        full, load = self.split(blocks)
        return self.start_us + self.wave_us * (full + max(load, self.straggler))

    def tail(self, blocks: int) -> float:
        """The share of the time that would be saved if the last blocks ran at a full card's rate."""
        return max(1 - (self.start_us + self.wave_us * blocks / self.wave_blocks) / self.time_us(blocks), 0)

    def nearest_without_tail(self, blocks: int) -> int:
        if self.tail(blocks) < NEGLIGIBLE:
            return blocks
        below = blocks // self.sms
        nearby = (
            self.sms * count for count in range(max(below - self.blocks_per_sm, 1), below + self.blocks_per_sm + 1)
        )
        free = [grid for grid in nearby if self.tail(grid) < NEGLIGIBLE]
        return min(free, key=lambda grid: abs(grid - blocks))


def choose_grids(grids: Sequence[int], shape: WaveModel) -> list[int]:
    """Pick the three grids that best constrain the fit: the emptiest last wave, and two full ones far apart."""
    left = {grid: shape.split(grid) for grid in grids}
    emptiest = min(left, key=lambda grid: (left[grid][0] == 0, round(left[grid][1] * 4), grid))
    del left[emptiest]
    first = min(left, key=lambda grid: (-round(left[grid][1] * 4), left[grid][0], -grid))
    del left[first]
    last = max(left, key=lambda grid: (round(left[grid][1] * 4), grid))
    return sorted((emptiest, first, last))


def fit(times_us: Mapping[int, float], shape: WaveModel) -> WaveModel | None:
    """Least relative squares. Where the grids leave the straggler open, the smallest that fits is taken."""
    full, load = np.array([shape.split(grid) for grid in times_us]).T
    times = np.array(list(times_us.values()))
    stragglers = np.linspace(0, 1, STRAGGLER_STEPS)
    waves, ones = (full + np.maximum(load, stragglers[:, None])) / times, 1 / times
    ww, wo, oo, w, o = (waves * waves).sum(1), waves @ ones, ones @ ones, waves.sum(1), ones.sum()
    with np.errstate(all="ignore"):
        start = np.nan_to_num((ww * o - wo * w) / (ww * oo - wo * wo), posinf=0).clip(0, times.min())
    wave = (w - start * wo) / ww
    errors = np.linalg.norm(start[:, None] * ones + wave[:, None] * waves - 1, axis=1)
    best = int(np.argmax(errors <= errors.min() + 1e-3))
    if wave[best] <= 0:
        return None
    figures = float(start[best]), float(wave[best]), float(stragglers[best])
    return WaveModel(shape.sms, shape.blocks_per_sm, shape.pooled, *figures)


@dataclass(frozen=True)
class Staircase:
    """One kernel at several grids whose blocks all do the same work. `rows` index the run's results."""

    rows: tuple[int, ...]
    times_us: dict[int, float]
    fitted_to: tuple[int, ...]
    model: WaveModel

    def explains(self, result: Result) -> bool:
        return abs(self.model.time_us(result.launches[0].blocks) / (result.time_us or math.inf) - 1) <= TOLERANCE

    def errors(self) -> dict[int, float]:
        """Relative, at the grids that the model has not seen."""
        return {
            grid: self.model.time_us(grid) / time_us - 1
            for grid, time_us in self.times_us.items()
            if grid not in self.fitted_to and grid >= LEAST_WAVES * self.model.wave_blocks
        }


def _block_work(result: Result) -> object:
    launch = result.launches[0]
    # A ragged last block and a scalar output do not make a different kernel.
    amount = (result.flops or result.bytes or 0) / launch.blocks
    work = round(math.log2(amount) * 32) if amount else None
    return result.kernel, result.cache, launch.block, launch.dynamic_shared_bytes, launch.resources, work


def staircases(results: Sequence[Result], bounds: Sequence[str | None], gpu: Gpu) -> list[Staircase]:
    """Every model that its kernel's measurements bear out."""
    groups: dict[object, list[int]] = defaultdict(list)
    for row, result in enumerate(results):
        if result.status == "ok" and result.time_us and len(result.launches) == 1:
            groups[_block_work(result)].append(row)
    found = []
    for rows in groups.values():
        times_us = {results[row].launches[0].blocks: results[row].time_us or 0 for row in rows}
        agree = all(
            abs((results[r].time_us or 0) / times_us[results[r].launches[0].blocks] - 1) < TOLERANCE for r in rows
        )
        largest = max(rows, key=lambda row: results[row].launches[0].blocks)
        shape = shape_of(results[largest], bounds[largest], gpu)
        if len(times_us) < GRIDS_TO_FIT or not agree or max(times_us) <= shape.wave_blocks:
            continue
        grids = choose_grids(list(times_us), shape)
        if model := fit({grid: times_us[grid] for grid in grids}, shape):
            staircase = Staircase(tuple(rows), times_us, tuple(grids), model)
            errors = staircase.errors().values()
            holds = all(abs(model.time_us(grid) / times_us[grid] - 1) <= TOLERANCE for grid in grids)
            if holds and sum(abs(error) > TOLERANCE for error in errors) <= MOST_MISSES * len(errors):
                found.append(staircase)
    return found


def traced_tail(timeline: Timeline) -> float | None:
    """As `WaveModel.tail`, with a full card's rate taken from the blocks that began before any had ended."""
    start = np.array(timeline.start_ns)
    end = start + timeline.duration_ns
    first = end[start < end.min()]
    if not 0 < len(first) < len(end) or first.max() > EVEN_WAVE * np.median(first):
        return None
    return max(float(1 - first.max() * len(end) / len(first) / end.max()), 0)


def shape_of(result: Result, bound: str | None, gpu: Gpu) -> WaveModel:
    """The model before any fit. With no straggler, it gives the least that a tail can cost."""
    launch_us = min(result.empty_kernel_us or 0, (result.time_us or 0) / 2)
    shape = WaveModel(gpu.sms, result.launches[0].blocks_per_sm, pooled=bound in ("dram", "l2"))
    wave_us = ((result.time_us or 1) - launch_us) / shape.time_us(result.launches[0].blocks)
    return WaveModel(shape.sms, shape.blocks_per_sm, shape.pooled, launch_us, wave_us)
