"""The table and the wave model, on runs recorded on an H100."""

from dataclasses import replace

import pytest

import bench
from bench.analysis import summary
from bench.analysis.table import Analysis
from bench.analysis.tails import WaveModel, fit


def row(table, **values):
    (found,) = table.query(" and ".join(f"`{name}` == {value!r}" for name, value in values.items())).itertuples()
    return found


def test_the_columns_of_the_contract_come_first(recorded):
    assert " ".join(Analysis(recorded("gemm")).table.columns).startswith(
        "suite gpu kernel size block cache status reason verified time_us time_low_us time_high_us flops bytes "
        "gb_per_s tflop_per_s intensity floor_us sol_pct roof_pct bound blocks registers blocks_per_sm occupancy_pct "
        "waves sm_clock_mhz speedup "
    )


def test_rates_speedups_and_the_best_block(recorded):
    table = Analysis(recorded("gemm")).table
    tiled, cublas = row(table, kernel="tiled", size=2048, block=16), row(table, kernel="cublas", size=2048)
    assert (tiled.flops, tiled.bytes, tiled.blocks, tiled.blocks_per_sm) == (2 * 2048**3, 12 * 2048**2, 16384, 8)
    assert tiled.tflop_per_s == pytest.approx(17_179_869_184 / tiled.time_us / 1e6)
    assert tiled.floor_us == pytest.approx(256.8, abs=0.1)
    assert tiled.sol_pct == pytest.approx(100 * tiled.tflop_per_s / 66.9, rel=1e-3)
    assert tiled.waves == pytest.approx(16384 / 1056)
    assert tiled.time_low_us < tiled.time_us < tiled.time_high_us
    assert (tiled.speedup, cublas.speedup) == (cublas.time_us / tiled.time_us, 1)
    assert [row(table, kernel="tiled", size=2048, block=block).best for block in (8, 16, 32)] == [False, False, True]


def test_each_class_of_bound(recorded):
    gemm, saxpy, waves = (Analysis(recorded(name)).table for name in ("gemm", "saxpy", "waves"))
    vectorised = {"kernel": "vectorised", "block": 256}
    assert row(saxpy, size=4096, cache="cold", **vectorised).bound == "launch"
    assert row(saxpy, size=2**26, cache="cold", **vectorised).bound == "dram"
    assert row(gemm, kernel="cublas", size=4096).bound == "compute"
    assert row(gemm, kernel="naive", size=256, block=32).bound == "latency"
    assert row(gemm, kernel="naive", size=4096, block=32).bound == "far"
    assert row(waves, kernel="latency", size=4224).bound == "latency"
    warm = row(saxpy, size=2**22, cache="warm", **vectorised)
    assert (warm.sol_pct > 100, warm.roof_pct < 100, warm.bound) == (True, True, "l2")


def test_no_recorded_point_passes_a_measured_roof(root):
    # That probe's bytes are those of shared memory, which neither DRAM's roof nor L2's holds down.
    paths = [path for path in root.glob("results/*/*.jsonl") if path.stem != "ceiling_shared"]
    assert [path.name for path in paths if bench.load(path).roof_pct.max() > 102] == []


def test_the_interval_is_wider_where_a_process_has_its_own_speed(recorded):
    table = Analysis(recorded("saxpy")).table
    warm, cold = (row(table, kernel="vectorised", size=2**22, block=256, cache=cache) for cache in ("warm", "cold"))
    assert cold.time_high_us / cold.time_us < 1.01 < 1.03 < warm.time_high_us / warm.time_us


def test_a_pinned_transfer_is_bound_by_the_link(recorded):
    table = Analysis(recorded("transfer")).table
    assert [row(table, kernel=f"{kind}_upload", size=2**24).bound for kind in ("pinned", "pageable")] == ["link", "far"]


def test_a_card_outside_the_table_is_judged_by_its_measurements(recorded):
    run = recorded("gemm")
    unknown = replace(run.segments[0], gpu=replace(run.gpu, peak_gb_per_s=None, peak_tflop_per_s={}))
    table = Analysis(replace(run, segments=(unknown,))).table
    assert (table.sol_pct.isna().all(), table.roof_pct.notna().all()) == (True, True)


def test_an_axis_named_like_a_column(recorded):
    run = recorded("gemm")
    header = replace(run.header, suite=replace(run.suite, axes=("waves",)))
    table = Analysis(replace(run, header=header, results=(replace(run.results[0], params={"waves": 3}),))).table
    assert (table.param_waves[0], table.waves[0] < 1) == (3, True)


def test_cautions(recorded):
    run = recorded("gemm")
    assert summary.cautions(Analysis(run)) == []
    shared = replace(run.segments[0], other_processes=1, profiler="nsys")
    slow = replace(run.results[0], sm_clock_mhz=1188)
    text = " ".join(summary.cautions(Analysis(replace(run, segments=(shared,), results=(slow,)))))
    assert all(phrase in text for phrase in ("1 other process was", "under nsys", "1188 of 1980 MHz"))


def test_three_grids_predict_the_others_and_tell_the_kernels_apart(recorded):
    analysis = Analysis(recorded("waves"))
    assert [len(staircase.fitted_to) for staircase in analysis.staircases] == [3, 3, 3]
    for staircase in analysis.staircases:
        errors = staircase.errors().values()
        assert sum(abs(error) <= 0.1 for error in errors) >= 0.9 * len(errors) > 45
    latency, fma = (row(analysis.table, kernel=kernel, size=1453) for kernel in ("latency", "fma"))
    assert (latency.tail_pct > 25, latency.tail_free_blocks, latency.tail_basis) == (True, 1056, "fitted")
    assert (fma.tail_pct < 10, fma.tail_free_blocks) == (True, 1452)


@pytest.mark.parametrize("straggler", [0.25, 0.5, 1])
def test_a_fit_recovers_the_model_that_made_its_times(straggler):
    true = WaveModel(100, 8, False, 5, 40, straggler)
    found = fit({grid: true.time_us(grid) for grid in (800, 801, 3200)}, WaveModel(100, 8, False))
    assert (found.start_us, found.wave_us, found.straggler) == pytest.approx((5, 40, straggler), rel=0.02)
