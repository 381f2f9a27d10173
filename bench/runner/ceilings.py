"""A card's ceilings: measured by the bundled probe suites, and cached for each card and driver."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from bench.compiler.cache import cache_folder, digest, write_whole
from bench.compiler.sources import file_digest
from bench.hardware.cards import TENSOR_UNITS
from bench.model.point import Point
from bench.model.records import DRAM_CEILINGS, LINK_CEILINGS, Ceiling, Result
from bench.model.status import FAILURES
from bench.runner.progress import Observer, Progress
from bench.runner.runner import Runner
from bench.suites.yaml.load import BUNDLED, load_suite
from bench.suites.yaml.space import YamlSpace

_STORED = TypeAdapter(list[Ceiling])


@dataclass(frozen=True)
class Probes:
    """A suite whose kernels are named after the ceilings that they measure, up to any dot."""

    suite: str
    measure: str
    names: tuple[str, ...]
    suffix: str = ""


# Sustained load comes last, so that it slows no other probe.
PROBES = (
    Probes("ceiling_launch", "µs", ("launch",)),
    Probes("ceiling_dram", "GB/s", DRAM_CEILINGS),
    Probes("ceiling_l2", "GB/s", ("l2",)),
    Probes("ceiling_shared", "GB/s", ("shared",)),
    Probes("ceiling_transfer", "GB/s", LINK_CEILINGS),
    Probes("ceiling_fma", "TFLOP/s", ("fp32", "fp64", "half2")),
    Probes("ceiling_tensor", "TFLOP/s", TENSOR_UNITS),
    Probes("ceiling_tensor_sustained", "TFLOP/s", TENSOR_UNITS, suffix="_sustained"),
)
ALL_NAMES = tuple(name + probes.suffix for probes in PROBES for name in probes.names)
PROBE_FILES = ("suites/ceiling_*", "kernels/*_probe/*.*", "kernels/*.cuh", "kernels/*/*.py")
ALWAYS_NEEDED = ("launch", *DRAM_CEILINGS, "l2", "shared")


def needed_by(points: Sequence[Point | Result]) -> set[str]:
    link = LINK_CEILINGS if any(point.host_bytes for point in points) else ()
    return {*ALWAYS_NEEDED, *link, *(point.unit for point in points if point.unit and point.flops)}


def ceilings_for(runner: Runner, names: Collection[str], observe: Observer, next_up: Sequence[Point]) -> list[Ceiling]:
    """All the cached ceilings, with any of `names` that is missing measured now, while `next_up` compiles."""
    known = _cached(runner)
    missing = set(names) - known.keys()
    # A profiler would slow the probes, and its user did not ask to see them.
    if missing and not runner.conditions.profiler:
        known |= measure_ceilings(runner, missing, observe, next_up)[0]
    return list(known.values())


def measure_ceilings(
    runner: Runner, names: Collection[str], observe: Observer, next_up: Sequence[Point] = ()
) -> tuple[dict[str, Ceiling], list[Result]]:
    """The ceilings, and the probes that failed."""
    plans = []
    for probes in PROBES:
        if wanted := {name for name in probes.names if name + probes.suffix in names}:
            space = YamlSpace(load_suite(BUNDLED / "suites" / f"{probes.suite}.yaml"), lambda: runner.gpu)
            plans.append((probes, space, [point for point in space.points() if _name(point.kernel) in wanted]))
            runner.builds.start(plans[-1][2], "plan")
    runner.builds.start(next_up, "plan")
    best: dict[str, Ceiling] = {}
    failed = []
    for done, (probes, space, points) in enumerate(plans):
        observe(Progress("ceilings", done, len(plans)))
        if probes.suffix:
            # Only the burst's winner is worth a long load.
            points = [point for point in points if point.kernel in {ceiling.probe for ceiling in best.values()}]
        for result in (each.result for each in runner.results(space, points, card=0)):
            if result.status in FAILURES:
                failed.append(result)
            elif result.time_us:
                ceiling = _ceiling(probes, result, result.time_us)
                if ceiling.name not in best or ceiling.value > best[ceiling.name].value:
                    best[ceiling.name] = ceiling
    observe(Progress("ceilings", len(plans), len(plans)))
    conditions = runner.conditions
    if not conditions.other_processes and not conditions.profiler:
        write_whole(_cache_file(runner), _STORED.dump_json(list((_cached(runner) | best).values())))
    return best, failed


def _name(kernel: str) -> str:
    return kernel.partition(".")[0]


def _ceiling(probes: Probes, result: Result, time_us: float) -> Ceiling:
    values = {
        "µs": time_us,
        "GB/s": (result.bytes or 0) / time_us / 1e3,
        "TFLOP/s": (result.flops or 0) / time_us / 1e6,
    }
    return Ceiling(
        name=_name(result.kernel) + probes.suffix,
        value=round(values[probes.measure], 3),
        measure=probes.measure,
        probe=result.kernel,
        sm_clock_mhz=result.sm_clock_mhz,
    )


def _cache_file(runner: Runner) -> Path:
    conditions = runner.conditions
    key = digest(conditions.card_id, conditions.gpu, conditions.versions, _probes_digest())
    return cache_folder() / "ceilings" / f"{key}.json"


@cache
def _probes_digest() -> str:
    return digest([file_digest(file) for file in sorted(file for each in PROBE_FILES for file in BUNDLED.glob(each))])


def _cached(runner: Runner) -> dict[str, Ceiling]:
    with suppress(OSError, ValidationError):
        return {ceiling.name: ceiling for ceiling in _STORED.validate_json(_cache_file(runner).read_bytes())}
    return {}
