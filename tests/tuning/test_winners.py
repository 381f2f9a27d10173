"""What a search gives back: exports, figures and the terminal's view."""

import io
import itertools
import json
import random
import shlex
from dataclasses import replace

import pytest
from rich.console import Console

from bench.analysis import winners
from bench.analysis.importance import effects
from bench.analysis.table import Analysis
from bench.cli.suites import present
from bench.devices.choice import Target
from bench.model.records import Geometry, Resources, Result
from bench.report import page
from bench.report.terminal import run_view
from bench.report.triton_configs import as_triton
from bench.runner.options import Options
from tests.tuning.suites import LARGE, files

# At each size another `a` is best, by 1.5% for each step away from it.
SLIDING = files("{n: [8, 16, 24, 32, 40, 48], a: [1, 2, 3, 4, 5, 6], b: 1, c: 1}", "500 * 1.015 ** abs(a - n / 8)")


def test_best_and_fewest_from_the_command_line(project, tune, command):
    project.write(SLIDING)
    tune()
    best, fewest = (json.loads(command("export", tune.path, o, "--format=json").stdout) for o in ("--best", "--fewest"))
    assert [(row["n"], row["a"], row["verified"]) for row in best] == [(8 * a, a, True) for a in range(1, 7)]
    assert [(row["a"], row["configuration_index"]) for row in fewest] == [(2, 0)] * 3 + [(5, 1)] * 3
    assert [row["over_best_pct"] for row in fewest] == pytest.approx([1.5, 0, 1.5] * 2, abs=0.02)
    refused = command("export", tune.path, "--format", "triton")
    assert (refused.returncode, "launches a Triton kernel" in refused.stderr, refused.stdout) == (2, True, "")


def test_best_serves_any_run_and_leaves_out_the_baseline(recorded):
    run = recorded("gemm")
    picked = [run.results[pick.row] for pick in winners.best(run)]
    assert len({result.params["size"] for result in picked}) == len(picked) > 1
    for result in picked:
        rivals = [each for each in run.results if each.params["size"] == result.params["size"] and each.verified]
        assert result.time_us == min(each.time_us for each in rivals if each.kernel != "cublas")


def made_of(run, rows, axes=("n", "a"), **fields):
    """Results with these params and times, in the place of a recorded run's."""
    suite = replace(run.suite, axes=axes, size_axes=("n",), baseline=None)
    common = {"kernel": "k", "cache": "cold", "status": "ok", "verified": True} | fields
    results = tuple(Result(params=params, key=str(params), time_us=us, **common) for params, us in rows)
    return replace(run, header=replace(run.header, suite=suite), results=results)


@pytest.mark.parametrize("seed", range(8))
def test_no_smaller_set_keeps_every_problem_within_two_percent(recorded, seed):
    chance = random.Random(seed)
    times = {(n, a): 100 + 7 * chance.random() for n in range(9) for a in range(8)}
    run = made_of(recorded("gemm"), [({"n": n, "a": a}, us) for (n, a), us in times.items()])

    def serves(kept):
        return all(min(times[n, a] for a in kept) <= 1.02 * min(times[n, a] for a in range(8)) for n in range(9))

    kept = {run.results[pick.row].params["a"] for pick in winners.fewest(run)}
    assert serves(kept)
    assert not any(map(serves, itertools.combinations(range(8), len(kept) - 1)))


def test_triton_configs_hold_what_the_sweep_sets_and_nothing_that_the_caller_passes(recorded):
    counts = ("registers", "static_shared_bytes", "stack_bytes", "spill_bytes", "barriers", "fp64_instructions")
    shape = {"grid": (1, 1, 1), "block": (32, 1, 1), "dynamic_shared_bytes": 0, "blocks_per_sm": 1}
    launch = Geometry(resources=Resources(compiler="triton", **dict.fromkeys(counts, 0)), **shape)
    run = made_of(recorded("gemm"), [({"n": n, "a": a}, abs(n - a) + 1) for n in (64, 96) for a in (32, 64, 100)])

    def launched(result):
        n, a = result.params.values()
        constants = {"N": n, "BLOCK": a, "EVEN": n % a == 0, "KIND": "it's", "MODE": f'"{a}\n'}
        options = {"num_warps": a // 32, "num_stages": 3, "num_ctas": 1}
        return replace(result, launches=(replace(launch, triton=constants | options),))

    source = as_triton([replace(run, results=tuple(map(launched, run.results)))], winners.best)
    assert source.splitlines() == [
        *("import triton", "", "configs = ["),
        """    triton.Config({'BLOCK': 64, 'MODE': '"64\\n'}, num_warps=2, num_stages=3),""",
        """    triton.Config({'BLOCK': 100, 'MODE': '"100\\n'}, num_warps=3, num_stages=3),""",
        "]",
    ]


def test_the_axes_that_matter_come_first_although_the_search_is_biased(project, tune):
    project.write(files(LARGE.replace("to: 20", "to: 6"), "500 * 2 ** ((a - 1) / 5) * 1.2 ** ((6 - c) / 5)"))
    found = effects(tune(80), "k")
    assert [(each.axis, each.best) for each in found[:2]] == [("a", "1"), ("c", "6")]
    assert [each.ratio for each in found] == pytest.approx([2, 1.2, 1], rel=0.07)


def test_the_report_and_the_terminal_lead_with_the_winners(project, tune):
    project.write(files(LARGE, "500 + 9 * a + b + c", "assert b > 9, f'b is {b}'"))
    analysis = Analysis(tune(60))
    assert [plot.name for plot in filter(None, page.drawing(analysis))][:2] == ["tries", "axes"]
    console = Console(file=io.StringIO(), width=200)
    console.print(*run_view(analysis, str), sep="\n")
    lines = console.file.getvalue().splitlines()
    assert len(lines) < 20
    assert any("dropped after a brief look" in line and "ended at the budget" in line for line in lines)


def test_a_failures_command_runs_that_point_without_walking_the_sweep(project, tune, command, capsys):
    axis = "{from: 1, to: 1000}"
    project.write(files(f"{{a: {axis}, b: {axis}, c: {axis}, word: [\"'a, b'\"]}}", "500 + a", "y[0] = 7"))
    source = project.folder / "k.py"
    source.write_text(source.read_text().replace("c, x", "c, word, x").replace("stream.now_us +=", "stream and"))
    tune(1)
    assert not present(str(project.folder / "s.yaml"), tune.path, Target(), Options(), with_report=False)
    line = capsys.readouterr().out.partition("repeat: ")[2].splitlines()[0]
    _, _, *arguments, _ = shlex.split(line)
    assert "1 point: 0 verified on the CPU emulator, 1 failed" in command("check", *arguments, "--no-report").stdout
