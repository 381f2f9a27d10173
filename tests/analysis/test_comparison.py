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
        (2, "skipped"),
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
        ({"verified": False}, "broken", "it was verified"),
        ({"code_hash": "edited"}, "same", "code changed"),
        ({"problem_hash": "other"}, "incomparable", "shapes"),
        ({"method": "gated"}, "same", "'graph' to 'gated'"),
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


def on_another_card(run, results):
    return replace(run, results=tuple(results), segments=tuple(replace(s, card_id="another") for s in run.segments))


def test_identical_binaries_on_another_card_are_not_red(command, root, tmp_path):
    """Both are real runs, of which five points differ by up to 5.8%."""
    other = root / "tests/analysis/transpose-another-h200.jsonl"
    done = command("compare", root / "results/h200/transpose.jsonl", other, "--format", "json", "--no-report")
    moved = [row for row in json.loads(done.stdout) if row["change_pct"] > 3]
    assert (done.returncode, "--against REV" in done.stderr) == (0, True)
    assert {(row["verdict"], "--against" in row["reason"]) for row in moved} == {("unsure", True)}


@pytest.mark.parametrize(
    ("factor", "code", "verdict"),
    [(1, "", "same"), (1, "edited", "unsure"), (1.06, "", "unsure"), (0.94, "", "unsure"), (1.3, "edited", "slower")],
)
def test_another_card_explains_only_so_much(run, scaled, factor, code, verdict):
    point = replace(scaled(run.results[0], factor), code_hash=code or run.results[0].code_hash)
    assert compare(Analysis(run), [Analysis(on_another_card(run, [point]))]).verdict[0] == verdict


@pytest.mark.parametrize(("factor", "stream", "graph"), [(1.52, "unsure", "slower"), (3, "slower", "slower")])
def test_launches_on_a_stream_vary_with_the_host(recorded, scaled, factor, stream, graph):
    run = recorded("launch")
    table = compare(Analysis(run), [Analysis(replace(run, results=tuple(scaled(r, factor) for r in run.results)))])
    assert table.groupby("kernel").verdict.agg(set).to_dict() == {
        "stream": {stream},
        "graph": {graph},
        "fused": {graph},
    }


def test_a_stream_that_the_host_stays_ahead_of_is_judged_closely(run, scaled):
    run = replace(run, results=tuple(replace(result, method="stream") for result in run.results))
    assert first(run, scaled(run.results[0], 1.02))[0] == "slower"


@pytest.mark.parametrize("method", ["gated", "synchronous", "graph, with host delays"])
def test_a_point_that_is_much_slower_is_red_whatever_its_method(recorded, scaled, method):
    run = recorded("saxpy")
    slow = replace(run, results=tuple(replace(scaled(result, 3), method=method) for result in run.results))
    assert set(compare(Analysis(run), [Analysis(slow)]).verdict) == {"slower"}


def test_another_method_may_explain_a_change_only_where_the_code_is_the_same(run, scaled):
    point = replace(scaled(run.results[0], 1.2), method="gated")
    assert (first(run, point)[0], first(run, replace(point, code_hash="edited"))[0]) == ("unsure", "slower")


def once(result):
    return replace(result, samples_us=(result.time_us,), sample_allocations=(0,))


@pytest.mark.parametrize("case", ["no point in common", "one sample each", "10× with one sample each", "all skipped"])
def test_a_comparison_that_judged_nothing_has_not_passed(command, run, save, scaled, tmp_path, case):
    base = replace(run, results=tuple(map(once, run.results))) if "sample" in case else run
    change = {
        "no point in common": lambda r: replace(r, key=f"other {r.key}", kernel="other"),
        "one sample each": lambda r: scaled(r, 1.2),
        "10× with one sample each": lambda r: scaled(r, 10),
        "all skipped": lambda r: replace(r, status="skipped", reason="too big", **UNTIMED),
    }[case]
    other = replace(base, results=tuple(map(change, base.results)))
    paths = save(other if case == "all skipped" else base, "a.jsonl"), save(other, "b.jsonl")
    done = command("compare", *paths, "--summary", "s.md", "--junit", "j.xml", "--no-report")
    (suite,) = junitparser.JUnitXml.fromfile(str(tmp_path / "j.xml"))
    assert (done.returncode, "failed" in (tmp_path / "s.md").read_text(), suite.failures) == (1, True, suite.tests)
    assert ("not a pass" in done.stderr) == ("10×" not in case)


def test_one_run_that_was_judged_does_not_carry_another_that_was_not(command, run, save):
    others = tuple(replace(result, key=f"other {result.key}", kernel="other") for result in run.results)
    base, unrelated = (
        save(run, "a.jsonl"),
        save(replace(run, header=replace(run.header, id="b"), results=others), "b.jsonl"),
    )
    assert [command("compare", base, base, *more, "--no-report").returncode for more in ([], [unrelated])] == [0, 1]


def test_cautions_follow_a_run_into_every_output(command, run, save, tmp_path):
    shared = replace(run, segments=(replace(run.segments[0], other_processes=2),))
    throttled = replace(run, results=(replace(run.results[0], sm_clock_mhz=1400), *run.results[1:]))
    base, other = save(shared, "h/a.jsonl"), save(throttled, "h/b.jsonl")
    for line in (["compare", base, other], ["history", "h"]):
        done = command(*line, "--summary", summary := tmp_path / f"{line[0]}.md", "--junit", "j.xml")
        page = tmp_path / done.stderr.rpartition("Report: ")[2].strip()
        for text in (done.stdout, done.stderr, *(file.read_text() for file in (summary, tmp_path / "j.xml", page))):
            assert ("throttled" in text, "other processes on the GPU in the base" in text) == (True, True)
