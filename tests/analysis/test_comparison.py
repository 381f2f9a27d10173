"""Comparisons of recorded runs, some with their times scaled."""

import json
from dataclasses import replace

import junitparser
import pytest

from bench.analysis.comparison import best_choices, compare
from bench.analysis.table import Analysis
from bench.store.reader import load_run

UNTIMED = {"time_us": None, "samples_us": (), "sample_allocations": (), "method": None}


@pytest.fixture
def run(recorded):
    """The cold points of 2,048 and up, whose intervals are narrow."""
    run = recorded("gemm")
    return replace(run, results=tuple(result for result in run.results if result.params["size"] >= 2048))


def first(run, changed, **fields):
    other = replace(run, results=(changed, *run.results[1:]), **fields)
    table = compare(Analysis(run), [Analysis(other)])
    return table.verdict[0], table.reason[0]


def test_a_run_against_itself(command, run, save):
    header = replace(run.header, suite=replace(run.suite, axes=("alpha",)))
    results = [
        replace(r, key=f"k{value}", params={"alpha": value}) for r, value in zip(run.results, (0.5, 1, 2), strict=False)
    ]
    results[2] = replace(results[2], status="skipped", reason="too big", **UNTIMED)
    path = save(replace(run, header=header, results=tuple(results)), "r.jsonl")
    done = command("compare", path, path, "--format", "json")
    assert done.returncode == 0, done.stderr
    assert [(row["alpha"], row["verdict"]) for row in json.loads(done.stdout)] == [
        (0.5, "same"),
        (1, "same"),
        (2, "same"),
    ]


def test_256_regressions_exit_1(command, run, save, scaled, tmp_path):
    many = [replace(run.results[0], key=str(index), kernel=f"<k{index}>") for index in range(256)]
    base = save(replace(run, results=tuple(many)), "base.jsonl")
    other = save(replace(run, results=tuple(scaled(result, 1.03) for result in many)), "other.jsonl")
    done = command("compare", base, other, "--junit", "j.xml", "--summary", "s.md", "--no-report")
    assert (done.returncode, done.stdout.count(",slower,")) == (1, 256)
    (suite,) = junitparser.JUnitXml.fromfile(str(tmp_path / "j.xml"))
    assert (suite.tests, suite.failures) == (256, 256)
    assert all(part in (tmp_path / "s.md").read_text() for part in ("failed", "256 slower", r"\<k0\>"))


@pytest.mark.parametrize(("factor", "verdict"), [(1.005, "same"), (1.02, "slower"), (0.98, "faster")])
def test_changes(run, scaled, factor, verdict):
    assert first(run, scaled(run.results[0], factor))[0] == verdict


def test_a_change_that_is_inside_the_tables_interval_is_never_called_one(recorded, scaled):
    run = recorded("saxpy")
    table = Analysis(run).table
    widest = (table.time_high_us / table.time_us).tolist()
    other = replace(
        run, results=tuple(scaled(result, ratio) for result, ratio in zip(run.results, widest, strict=True))
    )
    for base, changed in zip(run.results, other.results, strict=True):
        alone = (Analysis(replace(run, results=(each,))) for each in (base, changed))
        assert compare(next(alone), [next(alone)]).verdict[0] != "slower"
    assert max(widest) > 1.03


def test_noise_and_clocks_make_a_change_unsure(run, scaled):
    slower = scaled(run.results[0], 1.03)
    noisy = replace(slower, samples_us=tuple(s * (1 + 0.03 * (-1) ** i) for i, s in enumerate(slower.samples_us)))
    assert first(run, noisy)[0] == "unsure"
    assert first(run, replace(slower, sm_clock_mhz=1900)) == (
        "unsure",
        f"the clock went from {slower.sm_clock_mhz:.0f} to 1900 MHz",
    )
    assert first(run, replace(scaled(slower, 2), sm_clock_mhz=1900))[0] == "slower"


@pytest.mark.parametrize(
    ("fields", "verdict", "phrase"),
    [
        ({"status": "crashed", "reason": "a trap", **UNTIMED}, "broken", "a trap"),
        ({"status": "skipped", "reason": "too big", **UNTIMED}, "broken", "too big"),
        ({"code_hash": "edited"}, "same", "code changed"),
        ({"problem_hash": "other"}, "incomparable", "shapes"),
        ({"method": "gated"}, "incomparable", "'graph' to 'gated'"),
    ],
)
def test_what_else_may_have_changed(run, fields, verdict, phrase):
    found, reason = first(run, replace(run.results[0], **fields))
    assert (found, phrase in reason) == (verdict, True)


def test_cache_state_profilers_and_points_that_do_not_match(run):
    point = run.results[0]
    warm = replace(point, cache="warm", key=point.key.replace(" cold ", " warm "))
    assert first(run, warm) == ("incomparable", "the cache state changed from cold to warm")
    assert first(run, point, segments=(replace(run.segments[0], profiler="nsys"),))[0] == "incomparable"
    table = compare(Analysis(run), [Analysis(replace(run, results=(replace(point, key="other"), *run.results[1:])))])
    assert (table.verdict.iloc[0], table.verdict.iloc[-1], len(table)) == ("new", "missing", len(run.results) + 1)


def test_a_dry_run_is_refused(command, run, save, tmp_path):
    path = save(replace(run, segments=(replace(run.segments[0], device="emulator"),)), "dry.jsonl")
    for done in (command("compare", path, path), command("history", tmp_path)):
        assert (done.returncode, "holds no timings" in done.stderr) == (2, True)


def test_across_gpus(command, root, tmp_path):
    paths = [root / f"results/{card}/saxpy.jsonl" for card in ("h100", "h200")]
    h100, h200 = (Analysis(load_run(path)) for path in paths)
    table = compare(h100, [h200])
    assert (len(table), table.verdict.isna().all()) == (198, True)
    large = table.query("size == 2**26 and cache == 'cold'")
    assert list(large.predicted_speedup) == pytest.approx([4814 / 3352] * 10, rel=0.03)
    assert (
        large.query("kernel == 'vectorised'").scaling_pct.min()
        > large.query("kernel == 'per_element'").scaling_pct.max()
    )
    choices = best_choices(h100, h200)
    assert len(choices) == 54
    assert all((c["base_best"] == c["other_best"]) <= (c["other_loss_pct"] == 0) for c in choices)
    done = command("compare", *paths)
    assert (done.returncode, "failed to scale" in done.stderr) == (0, True)
    assert len(list(tmp_path.glob("reports/*/*.png"))) == 2
