"""Two revisions of Python code in one worker, each with its own modules."""

import json
import shutil
import sys

import pytest

from bench.store.reader import load_run
from tests.scripted import twice
from tests.workflows.revisions import CALL, FAILS_CHECK, PROBLEM, SUITE, verdict


def test_a_python_file_that_is_named_by_an_absolute_path_and_is_new(project, against):
    project.commit({"s.yaml": CALL.replace("k.py", f"{project.folder}/k.py")})
    project.write({"k.py": "def k(x, y): y[:] = x + x"})
    assert verdict(against()) == ("new", "it was invalid: that revision has no k.py")


def install(project, site, monkeypatch, how):
    """Makes the package in src/ importable, as each kind of installer does."""
    source = project.folder / "src"
    (information := site / "mylib-1.dist-info").mkdir(parents=True)
    (information / "direct_url.json").write_text(json.dumps({"url": project.folder.as_uri(), "dir_info": {}}))
    (information / "RECORD").write_text("mylib/__init__.py,,\n" if how == "copied" else "")
    if how == "copied":
        shutil.copytree(source / "mylib", site / "mylib")
    elif how == "finder":
        (site / "sitecustomize.py").write_text(
            "import sys, importlib.machinery as m\n"
            "class Finder:\n"
            f"    def find_spec(n, *_): return m.PathFinder.find_spec(n, [{str(source)!r}] if n == 'mylib' else [])\n"
            "sys.meta_path.append(Finder)\n"
        )
    else:
        monkeypatch.syspath_prepend(source)
    monkeypatch.syspath_prepend(site)


@pytest.mark.parametrize("how", ["beside", "on the path", "with no __init__", "finder", "copied"])
def test_each_side_imports_its_own_modules(project, against, worker, tmp_path, monkeypatch, how):
    package = "suites/mylib" if how == "beside" else "src/mylib"
    # The second import is made while the two take turns.
    kernel = "import mylib.tag\ndef k(x, y):\n    from mylib import ops\n    ops.run(x, y, mylib.tag.TAG)"
    ops = f"def run(x, y, tag):\n    y[:] = 2 * x\n    open({str(tmp_path / 'seen')!r}, 'a').write(tag + '%s ')"
    files = {"suites/s.yaml": CALL + "sweep: {n: [8, 16]}", "suites/k.py": kernel}
    files |= {} if how == "with no __init__" else {f"{package}/__init__.py": ""}
    project.commit(files | {f"{package}/ops.py": ops % "old", f"{package}/tag.py": "TAG = 'old'"})
    project.write({f"{package}/ops.py": ops % "new", f"{package}/tag.py": "TAG = 'new'"})
    if how != "beside":
        install(project, project.folder / ".venv/site-packages", monkeypatch, how)
    against(executor=worker(), suite="suites/s.yaml")
    pairs = load_run(against.path).pairs.values()
    assert [(p.before.verified, p.after.verified, p.reason) for p in pairs] == [(True, True, None)] * 2
    seen = (tmp_path / "seen").read_text().split()
    assert (set(seen), seen.count("oldold")) == ({"oldold", "newnew"}, seen.count("newnew"))


def test_what_was_built_from_the_working_tree_never_stands_in_for_the_base(project, against, worker, monkeypatch):
    monkeypatch.chdir(project.folder)
    monkeypatch.syspath_prepend(project.folder / "build")
    kernels = 'kernels: {k: {call: "k.py:k"}, text: {call: "text.py:k"}}'
    files = {"s.yaml": PROBLEM + kernels, ".gitignore": "build", "factor.txt": "2.0", "build/made.py": "F = 2"}
    files["k.py"] = "import made\ndef k(x, y): y[:] = made.F * x"
    project.commit(files | {"text.py": "F = float(open('factor.txt').read())\ndef k(x, y): y[:] = F * x"})
    project.write({"factor.txt": "2"})
    table = against(executor=worker())
    assert table.verdict.tolist() == ["incomparable"] * 2
    assert "read factor.txt from the working tree" in table.reason["text"]


@pytest.mark.torch
def test_two_revisions_of_a_pytorch_operator_never_meet(project, against, worker, tmp_path):
    source = f"""
        import torch
        @torch.library.custom_op("mine::twice", mutates_args=())
        def twice(x: torch.Tensor) -> torch.Tensor:
            open({str(tmp_path / "seen")!r}, "a").write("%s ")
            return %d * x
        def k(x): return torch.ops.mine.twice(x)
        """
    project.commit({"s.yaml": CALL + "sweep: {n: [8, 16]}", "k.py": source % ("old", 3)})
    project.write({"k.py": source % ("new", 2)})
    against(executor=worker())
    pairs = load_run(against.path).pairs.values()
    assert [(p.before.status, p.after.status, p.after.verified) for p in pairs] == [
        ("wrong_result", "untimed", True)
    ] * 2


def test_a_base_that_crashes_costs_only_its_own_side(project, against, worker):
    project.commit({"s.yaml": CALL, "k.py": "import os\ndef k(x, y): os.abort()"})
    project.write({"k.py": "def k(x, y): y[:] = 2 * x"})
    assert verdict(against(executor=worker())) == (
        "new",
        "it was crashed: the worker died of SIGABRT: a failed assert or an abort",
    )


def test_one_worker_serves_one_revision_after_another(project, against, worker, monkeypatch):
    """Both are checked out at one path, here inside the working tree."""
    monkeypatch.setenv("BENCH_CACHE", str(project.folder / ".cache"))
    right = project.commit({"s.yaml": CALL, "k.py": "def k(x, y): y[:] = x + x", ".gitignore": ".cache"})
    wrong = project.commit({"k.py": "def k(x, y): y[:] = x * x"})
    project.write({"s.yaml": SUITE, "k.cu": twice(400)})
    executor = worker()
    assert [FAILS_CHECK in verdict(against(each, executor))[1] for each in (right, wrong)] == [False, True]
    assert [path.name for path in (project.folder / ".cache/revisions").iterdir()] == ["0.lock"]


def test_a_framework_that_is_itself_the_project_is_never_compared_with_itself(project, against, worker, monkeypatch):
    project.commit({"s.yaml": CALL, "k.py": "def k(x, y): y[:] = x + x", "python/triton/__init__.py": ""})
    monkeypatch.delitem(sys.modules, "triton", raising=False)
    monkeypatch.syspath_prepend(project.folder / "python")
    assert verdict(against(executor=worker())) == (
        "incomparable",
        "triton is imported from the working tree, and cannot be loaded twice",
    )


PYTHON_SUITE = """
import bench, numpy as np, ops

@bench.suite(sweep={"n": [64]}, flops=lambda n: ops.COST * n)
def twice(n): return {"x": np.random.rand(n).astype("f4")}

@twice.reference
def plain(x): return 2 * x

@twice.kernel
def mine(x): return ops.run(x)
"""


def test_a_python_suite_is_each_revisions_own(project, against, worker):
    project.commit({"s.py": PYTHON_SUITE, "ops.py": "COST = 1\ndef run(x): return x + x"})
    project.write({"ops.py": "COST = 2\ndef run(x): return x * 2", "s.py": PYTHON_SUITE.replace("rand(n)", "randn(n)")})
    against(executor=worker(), suite="s.py")
    pairs = load_run(against.path).pairs.values()
    assert [(pair.before.verified, pair.after.verified, pair.after.flops) for pair in pairs] == [(True, True, 128)] * 2
    project.write({"ops.py": "COST = 2\ndef run(x): return x * 3"})
    assert against(executor=worker(), suite="s.py").verdict["mine"] == "broken"
    project.commit({})
    project.write({"ops.py": "COST = 2\ndef run(x): return x * 2"})
    assert FAILS_CHECK in against(executor=worker(), suite="s.py").reason["mine"]
