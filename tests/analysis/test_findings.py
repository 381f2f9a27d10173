"""Each finding fires on a recorded point that is changed in one way, and stays quiet just short of that."""

from dataclasses import replace

import pytest

from bench.analysis.findings import findings
from bench.analysis.table import Analysis


@pytest.fixture
def found(recorded):
    run = recorded("gemm")
    (base,) = [r for r in run.results if (r.kernel, r.params["size"], r.params.get("block")) == ("tiled", 4096, 16)]

    def found(launch=None, resources=None, **fields):
        geometry = replace(base.launches[0], **launch or {})
        geometry = replace(geometry, resources=replace(geometry.resources, **resources or {}))
        result = replace(base, launches=(geometry,), **fields)
        return findings(Analysis(replace(run, results=(result,)))).get("tiled", [])

    return found


def grid(blocks):
    return {"launch": {"grid": (blocks, 1, 1)}}


def held(blocks_per_sm, **resources):
    return {"launch": {"blocks_per_sm": blocks_per_sm}, "resources": resources}


TINY = {"flops": 100, "bytes": 100}
LOADS = {"flops": 100}
FP64 = {"resources": {"fp64_instructions": 2}}
CASES = [
    ("idle SMs", grid(2), grid(132), "2 blocks use 1.5% of the 132 SMs"),
    ("part of a wave", grid(133), grid(264), "at least 50%"),
    ("tail", grid(1057), grid(1056), "1 wave and 1 more"),
    ("partial warp", {"launch": {"block": (250, 1, 1)}}, {"launch": {"block": (224, 1, 1)}}, "leaves 6"),
    (
        "occupancy",
        held(2, registers=128) | LOADS,
        held(6, registers=40) | LOADS,
        "25% of the warp slots can be filled, held down by 128",
    ),
    (
        "occupancy",
        held(4, static_shared_bytes=48000) | LOADS,
        held(7, static_shared_bytes=30000) | LOADS,
        "48,000 bytes of shared",
    ),
    ("occupancy", held(2, registers=128) | LOADS, held(2, registers=128), "25% of the warp slots"),
    ("spills", {"resources": {"spill_bytes": 64}}, {"resources": {"stack_bytes": 64}}, "spills 64 bytes"),
    ("fp64", FP64, FP64 | {"unit": "fp64"}, "2 fp64 instructions"),
    ("launch-bound", TINY | {"time_us": 1.5}, TINY | {"time_us": 15}, "1.50 µs"),
    ("throttled", {"sm_clock_mhz": 1584}, {"sm_clock_mhz": 1965}, "1584 MHz"),
    ("impossible count", {"bytes": 10**11}, {"bytes": 10**10}, "declared bytes"),
    ("impossible count", {"flops": 10**13}, {"flops": 10**13, "unit": "bf16"}, "declared FLOP"),
]


@pytest.mark.parametrize(("kind", "firing", "quiet", "evidence"), CASES, ids=[case[0] for case in CASES])
def test_each_finding(found, kind, firing, quiet, evidence):
    (finding,) = found(**firing)
    assert (finding.kind, finding.where) == (kind, "size=4096, block=16")
    assert evidence in finding.evidence
    assert found(**quiet) == []


def test_findings_are_ranked_and_a_kernel_at_its_roof_gets_none(found):
    faults = {"launch": {"block": (250, 1, 1), "grid": (2, 1, 1)}, "resources": {"spill_bytes": 8}}
    assert [finding.kind for finding in found(**faults)] == ["idle SMs", "spills", "partial warp"]
    assert found(**faults, time_us=2200) == []
