"""`bench tune` from a suite to its run file, on scripted cards."""

import math
import time
from collections import Counter
from dataclasses import replace

import pytest

import bench
from bench.analysis import summary
from bench.analysis.comparison import compare
from bench.analysis.conclusions import answer
from bench.analysis.importance import effects
from bench.analysis.table import Analysis
from bench.engine.task import Outcome
from bench.errors import BenchError
from bench.model.records import Ceiling
from bench.runner.options import Options
from bench.runner.progress import NewsLines, Progress
from bench.runner.searching import Searching
from bench.store.reader import load_run
from bench.workflows.run import run_on
from tests.scripted import IDLE_WATTS, twice
from tests.tuning.suites import BOWL, LARGE, PROBLEM, WIDE_BOWL, Card, files, winners


def keys(run):
    return [result.key for result in run.results]


def test_a_small_grid_is_tried_whole_and_its_clear_losers_briefly(project, tune):
    project.write(files())
    run = tune()
    assert (len(run.results), winners(run), run.passed) == (16, [(3, 2, 1)], True)
    assert summary.ending(run) == "The search ended with every configuration tried."
    least_us = math.inf
    for result in run.results:
        assert result.time_us == pytest.approx(eval(BOWL, dict(result.params)))
        brief = result.time_us > 1.15 * least_us + 1e-6
        assert (result.status, result.verified) == (("brief", False) if brief else ("ok", True))
        least_us = min(least_us, result.time_us)
    table = bench.load(tune.path)
    assert (table.status == "brief").sum() >= 4
    assert table[table.best][["a", "b"]].values.tolist() == [[3, 2]]


def test_a_large_grid_ends_by_itself_at_its_best(project, tune):
    project.write(files(LARGE, WIDE_BOWL))
    run = tune()
    assert (winners(run), summary.ending(run)) == ([(13, 7, 4)], "The search ended when it no longer gained.")
    assert len(run.results) < 300


def test_a_billion_combinations_with_a_narrow_where(project, tune):
    axis = "{from: 1, to: 1000}"
    where = "where: [a % 8 == 0 and a * b <= 4096, c < b]"
    project.write(files(f"{{a: {axis}, b: {axis}, c: {axis}}}", WIDE_BOWL, more=where))
    tried = [result.params for result in tune(40).results]
    assert len(tried) == 40
    assert all(p["a"] % 8 == 0 and p["a"] * p["b"] <= 4096 and p["c"] < p["b"] for p in tried)


def test_a_seed_repeats_its_choices(project, tune):
    project.write(files(LARGE, WIDE_BOWL))
    assert keys(tune(30, seed=5)) == keys(tune(30, seed=5)) != keys(tune(30, seed=6))


@pytest.mark.parametrize(
    "then",
    [
        "y[0] += a == 3",
        "assert a != 3",
        # Right on the declared inputs, which are all that a brief look sees.
        "y[:] = y.clip(-2, 2) if a == 3 else y",
    ],
)
def test_a_configuration_that_fails_cannot_win(project, tune, then):
    project.write(files(us=f"{BOWL} + a", then=then))
    run = tune()
    assert (winners(run), run.passed) == ([(2, 2, 1)], True)
    assert not any(result.verified for result in run.results if result.params["a"] == 3)


def test_a_search_in_which_all_fail_has_no_winner_and_does_not_pass(project, tune):
    project.write(files(then="y[0] = 7"))
    run = tune()
    assert (len(run.results), run.winners, run.passed) == (16, {}, False)


def test_a_lucky_time_loses_the_race(project, tune):
    class Lucky(Card):
        def run(self, task, then=None):
            outcome = super().run(task)
            if task.point.params["a"] == 2 and not task.base and outcome.measurement:
                return replace(outcome, measurement=replace(outcome.measurement, time_us=495))
            return outcome

    project.write(files("{a: [1, 2, 3], b: 1, c: 1}", "500 + 5 * a"))
    run = tune(cards=[Lucky()])
    (winner,) = run.winners.values()
    assert (winners(run), sorted(winner.rivals.values())) == ([(1, 1, 1)], [pytest.approx(0.99, abs=0.02)])
    assert bench.load(tune.path).query("best").a.tolist() == [1]


def test_a_leader_that_fails_in_its_race_gives_way(project, tune):
    class Flaky(Card):
        def run(self, task, then=None):
            if task.base and task.base.params["a"] == 1:
                return Outcome("wrong_result", "now and then", base=Outcome("wrong_result"))
            return super().run(task)

    project.write(files("{a: [1, 2, 3], b: 1, c: 1}", "500 + 5 * a"))
    run = tune(cards=[Flaky()])
    assert winners(run) == [(2, 1, 1)]
    assert [result.status for result in run.results if result.params["a"] == 1] == ["wrong_result"]


@pytest.mark.parametrize("budget", [1, 7, 16, 50])
def test_a_number_of_points_is_kept_to(project, tune, budget):
    project.write(files(LARGE, WIDE_BOWL))
    run = tune(budget)
    assert (len(run.results), summary.ending(run)) == (budget, "The search ended at the budget.")


def test_a_budget_is_shared_between_problems_which_learn_from_each_other(project, tune):
    project.write(files(LARGE.replace("{a:", "{n: [16, 32, 64], a:"), WIDE_BOWL))
    run = tune(180)
    counts = Counter(result.params["n"] for result in run.results)
    assert (counts.total() <= 180, min(counts.values()) > 45) == (True, True)
    first = [next(result for result in run.results if result.params["n"] == n) for n in (16, 32)]
    assert first[1].time_us < 520 < first[0].time_us
    assert len(set(winners(run))) == 1


def test_a_time_ends_the_search(project, tune, monkeypatch):
    class Slow(Card):
        def run(self, task, then=None):
            waited.append(60)
            return super().run(task)

    waited, now = [], time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: now() + sum(waited))
    project.write(files(LARGE, WIDE_BOWL))
    run = tune("20m", cards=[Slow()])
    assert (len(run.results), summary.ending(run)) == (20, "The search ended at the budget.")


def test_it_stops_at_the_roof(project, tune, monkeypatch):
    dram = Ceiling(name="dram_copy", value=1.0, measure="GB/s", probe="scripted")
    monkeypatch.setattr("bench.runner.recording.ceilings_for", lambda *_: [dram])
    project.write(files(LARGE, "500 if a > 15 else 900", more="bytes: 500000"))
    run = tune()
    assert (summary.ending(run), run.results[-1].time_us) == ("The search ended at the roof.", pytest.approx(500))
    assert sum(result.time_us < 600 for result in run.results) == 1


def test_an_interrupted_search_keeps_its_points_and_goes_on(project, tune):
    def interrupt(progress):
        if progress.done == 25:
            raise KeyboardInterrupt

    project.write(files(LARGE, WIDE_BOWL))
    with pytest.raises(KeyboardInterrupt):
        tune(observe=interrupt)
    before = load_run(tune.path)
    assert (len(before.results), summary.ending(before)) == (25, "The search ended before the finalists had raced.")
    after = tune(60, resume=tune.path, cards=[card := Card()])
    assert (keys(after)[:25], len(after.results), len(after.winners)) == (keys(before), 85, 1)
    assert {task.point.key for task in card.tasks if task.cutoff_us}.isdisjoint(keys(before))


def test_after_an_edit_old_times_only_say_where_to_look(project, tune):
    project.write(files(LARGE, WIDE_BOWL))
    (best,) = winners(tune(70))
    project.write(files(LARGE, f"2 * {WIDE_BOWL}", name="edited.py"))
    run = tune(5, resume=tune.path)
    assert (len(run.results), winners(run), min(result.time_us for result in run.results) >= 999) == (5, [best], True)


def test_run_completes_a_search_and_a_search_completes_a_run(project, tune, tmp_path):
    project.write(files())
    tune(10)
    run_on([Card()], [project.folder / "s.yaml"], Options(resume=tune.path))
    assert Counter(result.status for result in load_run(tune.path).results) == {"ok": 16}
    run_on([Card()], [project.folder / "s.yaml"], Options(["a=1,2"], out=tmp_path / "part.jsonl"))
    run = tune(resume=tmp_path / "part.jsonl", settings=["a=1,2,3"])
    assert (len(run.results), winners(run)) == (12, [(3, 2, 1)])


def test_cards_share_the_tries(project, tune):
    launch = "entry: twice, defines: {COST: 1000 * us}, args: [n, x, y], block: 64, grid: 1"
    suite = f"{PROBLEM}kernels: {{k: {{source: k.cu, {launch}}}}}\nsweep: {{us: [520, 700, 500, 900]}}"
    project.write({"s.yaml": suite, "k.cu": twice(1).replace("1000", "COST")})
    run = tune(cards=[Card("first"), Card("second")])
    assert Counter(run.segment_of(result).card_id for result in run.results)["second"] in (1, 2)
    assert [result.params["us"] for result in run.results if result.key in run.winners] == [500]


def test_each_kernel_and_cache_state_has_its_own_search(project, tune):
    kernels = '{k: {call: "k.py:k"}, fixed: {call: "k.py:k", params: {a: 1, b: 1}}}'
    suite = f"{PROBLEM}kernels: {kernels}\nsweep: {{'a, b': [[3, 1], [3, 2], [4, 4]], c: 1, cache: [cold, warm]}}"
    project.write(files() | {"s.yaml": suite})
    assert sorted(winners(tune())) == [(1, 1, 1)] * 2 + [(3, 2, 1)] * 2


def test_energy_is_an_objective_and_leaves_out_what_empties_the_cache(project, tune):
    project.write(files("{a: [1, 2, 3], b: 1, c: 1}", "400 + 100 * a", "stream.extra_microjoules += us * 600 / a**2"))
    run = tune(objective="energy")
    assert winners(run) == [(3, 1, 1)]
    for row in bench.load(tune.path).itertuples():
        watts = IDLE_WATTS + 600 / row.a**2
        assert (row.watts, row.joules) == pytest.approx((watts, watts * row.time_us / 1e6), rel=1e-3)
        assert row.best == (row.a == 3)
    assert effects(run, "k")[0].best == "3"
    assert answer(Analysis(run)).sentence.startswith("k (a=3, b=1, c=1) takes 117 mJ in 700 µs")
    assert tune(resume=tune.path).objective == "energy"
    assert winners(tune(resume=tune.path, objective="time")) == [(1, 1, 1)]


def test_energy_is_a_column_in_any_run_and_resuming_adds_it(project, tmp_path):
    project.write(files("{a: 3, b: 2, c: 1}"))
    run_on([Card()], [project.folder / "s.yaml"], Options(out=(path := tmp_path / "run.jsonl")))
    assert bench.load(path).joules.isna().all()
    run_on([Card()], [project.folder / "s.yaml"], Options(resume=path, energy=True))
    assert bench.load(path).joules.tolist() == pytest.approx([IDLE_WATTS * 500e-6])


def test_two_searches_are_compared_where_both_looked(project, tune):
    project.write(files(LARGE, WIDE_BOWL, "y[0] += a == 1"))
    base = Analysis(tune(40))
    assert set(compare(base, [Analysis(tune(30))]).verdict) <= {"same", "unsure"}
    project.write(files(LARGE, f"2.5 * {WIDE_BOWL}", name="edited.py"))
    assert set(compare(base, [Analysis(tune(30))]).verdict) == {"slower"}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"s.yaml": files()["s.yaml"].replace("expect: {y: 2 * x}", "")}, "no unverified point can win"),
        (files(more="where: a > 9"), "no point of 's' passes `where`"),
        (files(LARGE, more="where: a + b + c > 99"), "no point of 's' passes `where`"),
    ],
)
def test_suites_that_cannot_be_searched(project, tune, changes, message):
    project.write(files() | changes)
    with pytest.raises(BenchError, match=message):
        tune()
    assert not tune.path.exists()


@pytest.mark.parametrize(
    ("budget", "limits"),
    [
        *(
            ("60s", (60, math.inf)),
            ("1.5 min", (90, math.inf)),
            ("2H", (7200, math.inf)),
            ("5 minutes", (300, math.inf)),
        ),
        *(("500", (math.inf, 500)), (1_000, (math.inf, 1000)), (None, (math.inf, math.inf))),
    ],
)
def test_budgets(budget, limits):
    searching = Searching.of(budget, 0, None)
    assert (searching.seconds, searching.points) == limits


@pytest.mark.parametrize("budget", ["0", "0s", "-5", "1.5", 2.5, "500ms", "soon", "", True])
def test_a_budget_that_says_nothing_clear(budget):
    with pytest.raises(BenchError, match="Give a time"):
        Searching.of(budget, 0, None)


def test_a_dry_run_cannot_search(command):
    done = command("tune", "saxpy", "--device", "auto", env={"CUDA_VISIBLE_DEVICES": ""})
    assert (done.returncode, "GPU" in done.stderr, done.stdout) == (2, True, "")


def test_the_best_so_far_is_shown(project, tune):
    project.write(files())
    tune(observe=(seen := []).append)
    assert (seen[-1].done, seen[-1].news) == (16, "500 µs at a=3, b=2, c=1")
    observe = NewsLines((lines := []).append)
    for news in ("", "7 µs", "7 µs"):
        observe(Progress("k", 3, 0, None, news))
    assert lines == ["k: best so far 7 µs; 3 tried in all"]
