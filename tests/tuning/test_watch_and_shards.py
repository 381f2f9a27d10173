"""A search under --watch, and shared between jobs, on scripted cards."""

import pytest

from bench.errors import BenchError
from bench.runner.options import Options
from bench.runner.progress import quietly
from bench.runner.searching import Searching
from bench.store.merging import append_run
from bench.store.reader import load_run
from bench.workflows.slurm import Cluster, run_on_slurm
from bench.workflows.tuning.watching import TuningWatch
from tests.scripted import twice
from tests.tuning.suites import PROBLEM, Card, files, winners

LAUNCH = "entry: twice, defines: {US: us}, args: [n, x, y], block: 64, grid: 1"
TWO_KERNELS = f"""{PROBLEM}
kernels: {{k: {{source: k.cu, {LAUNCH}}}, other: {{source: other.cu, {LAUNCH}}}}}
sweep: {{us: [500, 700, 900]}}
"""
SIZES = "{n: [8, 16, 32], a: [1, 2, 3, 4], b: 2, c: 1}"


def taking(us):
    return twice(1).replace("1000", f"1000 * ({us})")


def test_a_save_searches_only_what_it_changed_and_a_typo_loses_nothing(project, tmp_path):
    project.write({"s.yaml": TWO_KERNELS, "k.cu": taking("US"), "other.cu": taking("US")})
    options = Options(out=tmp_path / "r.jsonl", searching=Searching())
    watch = TuningWatch(card := Card(), str(project.folder / "s.yaml"), options)
    watch.first_round(quietly)
    saves, polls = [], []

    def wait(_):
        polls.append(None)
        assert len(polls) < 20
        if len(polls) == 5:
            project.write(saves.pop())

    rounds = watch.later_rounds(wait)

    def save(text):
        saves.append({"k.cu": text}), polls.clear(), card.tasks.clear()
        return next(rounds)

    ((now, before),) = save(taking("1300 - US")).changes
    assert (now.params["us"], now.time_us, before.params["us"]) == (900, pytest.approx(400, rel=0.01), 500)
    assert {task.point.kernel for task in card.tasks} == {"k"}

    kept = load_run(watch.path)
    assert "k: compile_error: k.cu, line" in save(taking("1300 - UZ")).error
    assert load_run(watch.path) == kept

    ((now, before),) = save(taking("2 * US")).changes
    assert (now.params["us"], before.params["us"], len(load_run(watch.path).winners)) == (500, 900, 2)


def merged(tune, path, shards=2, **options):
    done_in = path if path.exists() else None
    for run in [tune(shard=(index, shards), done_in=done_in, **options) for index in range(shards)]:
        assert append_run(path, run)
    return load_run(path)


@pytest.mark.parametrize("shards", [2, 4])
def test_jobs_share_the_problems_and_their_winners_are_merged(project, tune, tmp_path, shards):
    project.write(files(SIZES))
    assert {result.params["n"] for result in tune(shard=(0, 2)).results} == {8, 32}
    run = merged(tune, tmp_path / "all.jsonl", shards)
    assert (len(run.results), winners(run), run.passed) == (12, [(3, 2, 1)] * 3, True)


def test_jobs_go_on_from_a_merged_run_and_drop_only_their_own_points(project, tune, tmp_path):
    project.write(files(SIZES))
    assert len(merged(tune, tmp_path / "all.jsonl", budget=4).results) < 12
    run = merged(tune, tmp_path / "all.jsonl")
    assert (len(run.results), winners(run)) == (12, [(3, 2, 1)] * 3)
    project.write(files(SIZES, "500 + 100 * a", name="edited.py"))
    run = merged(tune, tmp_path / "all.jsonl")
    assert (len(run.results), winners(run)) == (12, [(1, 2, 1)] * 3)


@pytest.mark.parametrize(("device", "budget", "phrase"), [("auto", None, "need a GPU"), ("0", "1h", "Raise --minutes")])
def test_a_search_that_no_job_could_finish_is_not_submitted(project, monkeypatch, device, budget, phrase):
    pytest.importorskip("submitit")
    monkeypatch.setattr("shutil.which", lambda name: name)
    project.write(files())
    with pytest.raises(BenchError, match=phrase):
        run_on_slurm(
            str(project.folder / "s.yaml"), device, Cluster(2, 60), Options(searching=Searching.of(budget, 0, None))
        )
