"""What a revision is built from: its files, its submodules, and what it shares with the working tree."""

import shutil

import numpy as np
import pytest

from bench.compiler.cache import cache_folder
from bench.errors import BenchError
from tests.conftest import Project
from tests.scripted import twice
from tests.workflows.revisions import FAILS_CHECK, RIGHT, SUITE, WITH_HEADER, WRONG, verdict


def test_the_working_tree_and_the_index_are_left_alone(project, against):
    hook = project.folder / ".git/hooks/post-index-change"
    project.commit({"s.yaml": SUITE, "k.cu": twice(400), ".gitattributes": "*.cu export-ignore"})
    project.write({"k.cu": twice(500)})
    project.git("add", "k.cu")
    project.write({"k.cu": twice(440), "untracked.txt": "mine"})
    hook.write_text(f"#!/bin/sh\ntouch '{project.folder}/hooked'\n")
    hook.chmod(0o755)

    def state():
        return {
            path: (path.stat().st_mtime_ns, path.read_bytes()) for path in project.folder.rglob("*") if path.is_file()
        }

    before = state()
    assert against().change_pct["k"] == pytest.approx(10, abs=0.2)
    assert state() == before
    assert str(cache_folder()) not in against.path.read_text()


@pytest.mark.parametrize("how", ["beside", "include", "absolute", "option", "option from the current folder"])
def test_the_base_is_built_with_its_own_headers(project, against, worker, monkeypatch, how):
    monkeypatch.chdir(project.folder)
    keys, header = {
        "beside": ("", "suites/factor.h"),
        "include": ("include: [../inc], ", "inc/factor.h"),
        "absolute": (f"include: ['{project.folder}/inc'], ", "inc/factor.h"),
        "option": ("options: [-I../inc], ", "inc/factor.h"),
        "option from the current folder": ("options: [-Iinc], ", "inc/factor.h"),
    }[how]
    project.commit({"suites/s.yaml": SUITE.replace("entry", keys + "entry"), "suites/k.cu": WITH_HEADER, header: WRONG})
    project.write({header: RIGHT})
    assert FAILS_CHECK in verdict(against(executor=worker(), suite="suites/s.yaml"))[1]


def test_a_family_in_the_repository_is_that_revisions_and_an_installed_one_serves_both(project, against, monkeypatch):
    """The bundled families are in the repository for those who work in a clone of bench."""
    family = {"kernels/mine/mine.yaml": SUITE, "kernels/mine/k.cu": twice(400)}
    site = project.folder / ".venv/site-packages"
    project.commit(family | {"s.yaml": "use: mine", ".gitignore": ".venv"})
    project.write({f"{site}/{name}": text for name, text in family.items()} | {f"{site}/a.dist-info/RECORD": ""})
    project.write(
        {"kernels/mine/mine.yaml": SUITE.replace("k.cu", "renamed.cu"), "kernels/mine/renamed.cu": twice(440)}
    )
    monkeypatch.setattr("bench.suites.yaml.load.BUNDLED", project.folder)
    assert verdict(against())[0] == "slower"
    monkeypatch.setattr("bench.suites.yaml.load.BUNDLED", site)
    monkeypatch.setattr("bench.engine.python.packages._installed_folders", lambda: {f"{site}/": True})
    assert verdict(against()) == ("same", "its binary and its launch are identical")


def test_a_header_that_can_only_come_from_the_working_tree_is_named(project, against):
    source = WITH_HEADER.replace("factor.h", f"{project.folder}/factor.h")
    project.commit({"s.yaml": SUITE, "k.cu": source, "factor.h": RIGHT})
    assert verdict(against())[0] == "same"
    project.write({"factor.h": RIGHT + "// edited"})
    found, reason = verdict(against())
    assert (found, "read factor.h from the working tree" in reason) == ("incomparable", True)


def test_untracked_data_other_clones_and_neighbours_serve_both_sides(project, against, write):
    write("neighbour/a.h", "#define A 1\n")
    Project(project.folder / "build/dependency").commit({"b.h": "#define B 1\n"})
    np.save(project.folder / "x.npy", np.arange(32, dtype=np.float32))
    suite = SUITE.replace("float}, y", "float, fill: x.npy}, y").replace(
        "entry", "include: [../neighbour, build/dependency], entry"
    )
    headers = '#include "a.h"\n#include "b.h"\n'
    project.commit({"s.yaml": suite, "k.cu": headers + twice(400, factor="(A + B)"), ".gitignore": "*.npy\nbuild"})
    project.write({"k.cu": headers + twice(440, factor="(A + B)")})
    assert verdict(against())[0] == "slower"


def test_a_submodule_is_built_at_its_own_commit_or_named(project, against, tmp_path):
    library = Project(tmp_path / "library")
    library.commit({"k.cu": twice(400)})
    project.git("submodule", "add", "-q", str(library.folder), "third party")
    first = project.commit({"s.yaml": SUITE.replace("k.cu", "third party/k.cu")})
    library.commit({"k.cu": twice(440)})
    project.git("submodule", "update", "-q", "--remote")
    project.commit({})
    assert against(first).change_pct["k"] == pytest.approx(10, abs=0.2)
    project.git("rm", "-q", "third party")
    project.commit({"s.yaml": SUITE, "k.cu": twice(480)})
    assert against(first).change_pct["k"] == pytest.approx(20, abs=0.3)
    shutil.rmtree(project.folder / ".git/modules")
    with pytest.raises(BenchError, match="lacks that revision of the submodule third party: run `git submodule"):
        against(first)


def test_what_cannot_be_compared_gets_a_clear_answer(project, against, tmp_path):
    empty = project.commit({})
    broken = project.commit({"s.yaml": SUITE + "swep: {}", "k.cu": twice(400)})
    project.commit({"s.yaml": SUITE})
    for revision, message in [
        ("mian", "has no revision 'mian'. Name one commit"),
        ("--all", "has no revision '--all'"),
        ("", "has no revision ''"),
        ("HEAD~1..HEAD", "has no revision"),
        ("HEAD:k.cu", "has no revision"),
        (empty, f"s.yaml does not exist at {empty[:12]}"),
        (broken, f"cannot be run at {broken[:12]}: s.yaml:6: .*swep"),
    ]:
        with pytest.raises(BenchError, match=message):
            against(revision)
    project.git("clone", "-q", "--depth=1", project.folder.as_uri(), "../shallow")
    with pytest.raises(BenchError, match="This clone is shallow: run `git fetch --unshallow`"):
        against("HEAD~1", suite="../shallow/s.yaml")
    shutil.rmtree(project.folder / ".git")
    with pytest.raises(BenchError, match=r"s\.yaml is in no git repository"):
        against()
    assert list(tmp_path.glob("*.jsonl")) == []


def test_it_works_inside_a_git_hook_and_in_a_linked_worktree(project, against, monkeypatch):
    project.commit({"s.yaml": SUITE, "k.cu": twice(400)})
    project.git("tag", "-a", "v1", "-m", "A release")
    project.git("worktree", "add", "-q", "../linked")
    project.write({"../linked/k.cu": twice(440)})
    monkeypatch.setenv("GIT_DIR", ".git")
    monkeypatch.setenv("GIT_INDEX_FILE", ".git/index")
    assert verdict(against("v1", suite="../linked/s.yaml"))[0] == "slower"


def test_nothing_is_written_through_a_link_in_the_revision(project, against, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (project.folder / "data").symlink_to(outside)
    project.commit({"s.yaml": SUITE, "k.cu": twice(400)})
    project.write({"data": None, "data/x.npy": ""})
    assert (verdict(against())[0], list(outside.iterdir())) == ("same", [])
