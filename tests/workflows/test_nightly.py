"""Nights on real repositories. Their times come from scripted cards."""

import shutil

import pytest

from bench.engine.task import Outcome
from bench.runner.options import Options
from bench.workflows.history import accept_red, read_history
from bench.workflows.nightly import Nightly, run_night
from tests.scripted import ScriptedCard, twice

SUITE = """
arrays: {x: {shape: 32, dtype: float}, y: {shape: 32, dtype: float}}
expect: {y: 2 * x}
kernels:
  k: &k {source: k.cu, entry: twice, args: [32, x, y], block: 32, grid: 1}
  other: {<<: *k, source: other.cu}
"""
FIRST = {"s.yaml": SUITE, "k.cu": twice(400), "other.cu": twice(500)}


@pytest.fixture
def night(project, tmp_path):
    """Runs a night on a card, and gives each kernel's row. Reading the history afterwards must give the same."""

    def night(*card, bisecting_s=600, **more):
        night.card, plan = ScriptedCard(*card, **more), Nightly(tmp_path / "h", bisecting_s=bisecting_s)
        rows = run_night(project.folder / "s.yaml", night.card, plan, Options()).rows()
        ((replayed, _),) = read_history(plan.folder, plan.floor).values()
        assert replayed.rows() == rows
        return {row["kernel"]: row for row in rows}

    return night


def told(row, *names):
    return row["verdict"], *(row[name] for name in names)


def eight_commits(project, changes):
    """Each edits the source, and `changes` gives its new text by the commit's number."""
    text, commits = twice(400), []
    for number in range(8):
        text = changes.get(number, text)
        commits.append(project.commit({"k.cu": f"// {number}\n{text}"}, f"Change <{number}>"))
    return commits


@pytest.mark.parametrize(("slowness", "culprit"), [(1.058, 0), (0.95, 4), (1, 7)])
def test_on_another_card_there_is_no_alarm_and_the_commit_that_cost_2_percent_is_named(
    project, night, slowness, culprit
):
    project.commit(FIRST)
    night("a")
    assert {row["verdict"] for row in night("b", slowness).values()} == {"same"}
    commits = eight_commits(project, {culprit: twice(408)})
    rows = night("c", slowness)
    assert told(rows["k"], "cause", "first_bad") == ("slower", "code", f"{commits[culprit][:12]} Change <{culprit}>")
    assert (rows["k"]["change_pct"], rows["other"]["verdict"] != "slower") == (pytest.approx(2, abs=0.2), True)


def test_the_summary_names_the_commit_as_text(project, night, command, tmp_path):
    project.commit(FIRST)
    night("a")
    commit = project.commit({"k.cu": twice(440)}, "Use <b>*this*")
    night("b", 1.04)
    done = command("history", "h", "--summary", "s.md")
    assert (done.returncode, f"First bad commit: {commit[:12]} Use <b>*this* (1 of" in done.stderr) == (1, True)
    summary = (tmp_path / "s.md").read_text()
    assert (r"Use \<b\>\*this\* (1 of" in summary, "Tonight's card has changed the time" in summary) == (True, True)


def test_a_much_slower_card_is_called_that(project, night):
    project.commit(FIRST)
    night("a")
    assert told(night("b", 1.2)["k"], "cause") == ("same", "card")
    assert told(night("b", 1.2)["k"], "cause") == ("same", None)


@pytest.mark.parametrize("edited", [False, True])
def test_a_slowdown_on_the_same_card_with_the_same_code_is_called_that(project, night, edited):
    project.commit(FIRST)
    night("a")
    project.commit({"k.cu": twice(400.1)} if edited else {})
    row = night("a", 1.03, driver="590")["k"]
    assert told(row, "cause", "first_bad") == ("slower", "environment", None)
    assert "driver 580 to 590" in row["also_changed"]


def test_it_stays_red_with_no_second_search_until_it_is_accepted(project, night, tmp_path):
    project.commit(FIRST)
    night("a")
    commits = eight_commits(project, {2: twice(420)})
    night("b")
    project.commit({})
    assert told(night("c")["k"], "commits") == ("slower", f"{commits[1][:12]}..{commits[2][:12]}")
    assert night.card.timed.count("k") == 2
    assert accept_red(tmp_path / "h", 0.01, ()) == 1
    assert night("d")["k"]["verdict"] == "same"


def test_a_point_that_was_slower_and_is_now_broken_gets_a_new_search(project, night):
    project.commit(FIRST)
    night()
    project.commit({"k.cu": twice(440)}, "Slow")
    assert night()["k"]["first_bad"].endswith(" Slow")
    project.commit({"k.cu": twice(440, factor=3)}, "Wrong")
    project.commit({})
    assert night()["k"]["first_bad"].endswith(" Wrong")


def test_a_wrong_result_that_shows_only_beside_the_good_commit_is_red(project, tmp_path):
    class Racy(ScriptedCard):
        def run(self, task, then=None):
            return Outcome("wrong_result", "a race") if task.base else super().run(task)

    for files in (FIRST, {"k.cu": twice(400.1)}):
        project.commit(files)
        nights = run_night(project.folder / "s.yaml", Racy(), Nightly(tmp_path / "h"), Options())
    assert told(nights.rows()[0], "reason") == ("broken", "wrong_result: a race")


def test_after_a_good_commit_was_lost_a_later_one_takes_its_place(project, night):
    project.commit(FIRST)
    night("a")
    shutil.rmtree(project.folder / ".git")
    project.git("init", "-q")
    project.commit({"k.cu": twice(400.1)})
    assert "judged from the history" in night("b")["k"]["reason"]
    project.commit({"k.cu": twice(408)}, "Slow")
    assert night("c")["k"]["first_bad"].endswith(" Slow")


def test_small_losses_add_up_though_every_night_has_a_new_card(project, night):
    project.commit(FIRST)
    night("0")
    found = []
    for number in (1, 2, 3):
        project.commit({"k.cu": twice(400 + 1.6 * number)})
        found.append(night(str(number), 1 - 0.01 * number)["k"]["verdict"])
    assert found == ["same", "same", "slower"]


def test_a_gain_is_kept_across_cards(project, night):
    project.commit(FIRST)
    night("a")
    project.commit({"k.cu": twice(388)})
    assert told(night("b", 1.04)["k"], "cause") == ("faster", "code")
    undone = project.commit({"k.cu": twice(400)}, "Undo")
    assert told(night("a")["k"], "first_bad") == ("slower", f"{undone[:12]} Undo")


def test_a_small_earlier_loss_and_commits_that_do_not_build_mislead_no_search(project, night):
    project.commit(FIRST)
    night()
    commits = eight_commits(project, {0: twice(405), 2: "not C++", 4: twice(405), 6: twice(440)})
    assert night()["k"]["first_bad"].startswith(commits[6][:12])


def test_a_culprit_among_commits_that_do_not_build_gives_a_range(project, night):
    project.commit(FIRST)
    night()
    commits = eight_commits(project, {3: "not C++", 5: twice(440)})
    row = night()["k"]
    assert told(row, "commits", "first_bad") == ("slower", f"{commits[2][:12]}..{commits[5][:12]}", None)
    assert "could not be timed" in row["reason"]


def test_a_search_that_ran_out_of_time_goes_on_the_next_night(project, night):
    project.commit(FIRST)
    night()
    commits = eight_commits(project, {5: twice(440)})
    row = night(bisecting_s=0)["k"]
    assert (told(row, "first_bad"), "ran out" in row["reason"]) == (("slower", None), True)
    assert night()["k"]["first_bad"].startswith(commits[5][:12])


def test_a_wrong_result_a_merge_and_uncommitted_changes_are_found_too(project, night):
    project.commit(FIRST)
    night()
    project.git("checkout", "-q", "-b", "side")
    eight_commits(project, {3: twice(400, factor=3)})
    project.git("checkout", "-q", "main")
    project.commit({"notes.txt": ""})
    project.git("merge", "-q", "side", "-m", "Merge")
    project.commit({})
    project.write({"other.cu": twice(550)})
    rows = night()
    assert (rows["k"]["verdict"], rows["k"]["first_bad"][13:]) == ("broken", "Merge")
    assert told(rows["other"], "first_bad") == ("slower", "uncommitted changes")


@pytest.mark.parametrize(
    ("case", "phrase"),
    [
        ("no repository", "is in no git repository"),
        ("rewritten", "has no revision"),
        ("no longer builds", "its last good commit no longer builds"),
        ("uncommitted", "had changes that were not committed"),
    ],
)
def test_with_no_good_commit_to_time_it_says_so_and_judges_from_the_history(project, night, write, case, phrase):
    header = write("outside.h", "")
    project.commit(FIRST | {"k.cu": f'#include "{header}"\n' + twice(400)})
    if case == "uncommitted":
        project.write({"k.cu": twice(390)})
    night()
    if case in ("no repository", "rewritten"):
        shutil.rmtree(project.folder / ".git")
    if case == "no longer builds":
        header.unlink()
    project.write({"k.cu": twice(440)})
    if case == "rewritten":
        project.git("init", "-q")
        project.commit({})
    row = night()["k"]
    assert (row["verdict"], row["cause"], row["first_bad"]) == ("slower", None, None)
    assert ("judged from the history" in row["reason"], phrase in row["reason"]) == (True, True), row["reason"]
