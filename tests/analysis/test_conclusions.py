"""What the top of a report says about recorded runs."""

import io
import shlex
from dataclasses import replace

import pytest
from rich.console import Console

from bench.analysis.conclusions import answer
from bench.analysis.table import Analysis
from bench.report.terminal import run_view
from bench.store.reader import load_run
from tests.conftest import ROOT


def by_kernel(run):
    return {each.kernel: each for each in answer(Analysis(run)).kernels}


def test_one_problem_its_winner_and_no_advice_about_another_size(recorded):
    found = answer(Analysis(recorded("gemm")))
    assert found.sentence == "At size=4096, pipelined wins: 2,611 µs, 79% of the measured roof."
    assert not [finding for each in found.kernels for finding in each.findings]
    assert "occupancy" not in {finding.kind for each in found.kernels for finding in each.elsewhere}


@pytest.mark.parametrize("path", sorted(ROOT.glob("results/h100/*.jsonl")), ids=lambda path: path.stem)
def test_every_kernel_off_its_roof_has_a_next_step(recorded, path):
    analysis = Analysis(recorded(path.stem))
    for each in answer(analysis).kernels:
        at_roof = analysis.table.roof_pct.fillna(analysis.table.sol_pct).fillna(0)[each.row] >= 85
        assert at_roof or each.findings or each.command.startswith("bench profile ")


def test_the_suggested_command_names_the_file_that_was_run(command, tmp_path, recorded):
    (tmp_path / "my suites").mkdir()
    (tmp_path / "my suites/s.yaml").write_text("use: saxpy\nname: other\nsweep: {kernel: per_element, size: 9}")

    for name, stored in (("my suites/s.yaml", "my suites/s.yaml"), (tmp_path / "my suites/s.yaml", "s.yaml")):
        command("check", name, "--no-report", "--out", out := tmp_path / f"{len(stored)}.jsonl")
        assert load_run(out).header.file == stored
    run = recorded("gemm")
    words = shlex.split(by_kernel(replace(run, header=replace(run.header, file="my suites/s.yaml")))["naive"].command)
    assert words[:4] + words[5:] == ["bench", "profile", "my suites/s.yaml", "--point", "--tool", "ncu"]


def test_like_is_compared_with_like_and_the_range_is_given(recorded):
    branchy, branchless = (by_kernel(recorded("divergence"))[name] for name in ("branchy", "branchless"))
    assert (branchy.sentence[:6], branchless.sentence[:6], "1.97×" in branchless.sentence) == ("554 µs", "281 µs", True)
    assert "from 3.28× (count=1, warm) to 166× (count=64, warm)" in by_kernel(recorded("launch"))["fused"].notes[0]
    histogram = by_kernel(recorded("histogram"))
    assert (histogram["cupy"].sentence[:9], "size=67108864" in histogram["global_atomics"].sentence) == (
        "25,179 µs",
        True,
    )


def test_a_kernel_that_fails_its_largest_point_does_not_lead(recorded):
    run = recorded("gemm")
    failed = {"status": "wrong_result", "verified": False, "time_us": None, "reason": "no"}
    results = [replace(r, **failed) if (r.kernel, r.params["size"]) == ("pipelined", 4096) else r for r in run.results]
    run = replace(run, results=tuple(results))
    assert answer(Analysis(run)).sentence.startswith("At size=4096, cublas wins")
    pipelined = by_kernel(run)["pipelined"]
    assert ("at size=2048" in pipelined.sentence, pipelined.notes[0]) == (
        True,
        "It failed at size=4096 (wrong_result).",
    )


def test_a_trace_gives_the_tail(recorded):
    run = recorded("waves_trace")
    row = Analysis(run).table.set_index("kernel").loc["latency"]
    assert (row.tail_pct, row.tail_basis) == (pytest.approx(32, abs=1.5), "traced")
    assert [finding.kind for finding in by_kernel(run)["latency"].findings] == ["tail"]


def test_a_tail_is_told_at_the_step_past_a_full_wave(recorded):
    (note,) = by_kernel(recorded("waves"))["latency"].notes
    assert "1,057 blocks are 1 wave and 1 more, and the partly filled wave costs 48%" in note


@pytest.mark.parametrize("name", ["gemm", "saxpy", "tensor_gemm", "waves"])
def test_the_terminals_view_fits_a_screen(recorded, name):
    console = Console(file=io.StringIO(), width=10_000)
    for part in run_view(Analysis(recorded(name)), str):
        console.print(part)
    assert len(console.file.getvalue().splitlines()) <= 28
