"""`bench compare --against`, on real repositories. Times come from a scripted card, but in the last test."""

import csv
import io
import json
import shutil
import subprocess
import sys
from contextlib import nullcontext
from itertools import count

import numpy as np
import pytest

from bench.analysis.comparison import compare_revisions
from bench.cli.app import app
from bench.compiler.build import compile_variant
from bench.compiler.cache import cache_folder
from bench.compiler.sources import Sources
from bench.devices.choice import Target
from bench.engine.task import Outcome
from bench.errors import BenchError
from bench.model.turns import FLOOR
from bench.model.work import Variant
from bench.runner.options import Options
from bench.runner.supervisor import Supervisor
from bench.store.reader import load_run
from bench.workflows.against import compare_against
from bench.workflows.results import analyse
from tests.conftest import Project
from tests.scripted import H100, ScriptedCard, twice

PROBLEM = "arrays: {x: {shape: n, dtype: float}, y: {shape: n, dtype: float}}\nexpect: {y: 2 * x}\nparams: {n: 32}\n"
LAUNCH = "entry: twice, args: [n, x, y], block: 64, grid: 1"
SUITE = PROBLEM + f"kernels:\n  k: {{source: k.cu, {LAUNCH}}}\n"
CALL = PROBLEM + 'kernels: {k: {call: "k.py:k"}}\n'
WITH_HEADER = '#include "factor.h"\n' + twice(400, factor="FACTOR")
RIGHT, WRONG = "#define FACTOR 2\n", "#define FACTOR 3\n"
FAILS_CHECK = "the base fails today's check"


@pytest.fixture
def against(project, tmp_path):
    """The table of verdicts, by kernel. `against.path` is the last run."""
    numbers = count()

    def against(revision="HEAD", executor=None, suite="s.yaml", settings=()):
        options = Options(settings, out=tmp_path / f"{next(numbers)}.jsonl")
        against.path = compare_against(project.folder / suite, revision, executor or ScriptedCard(), options, FLOOR)
        return compare_revisions(analyse(against.path)).set_index("kernel")

    return against


@pytest.fixture
def worker():
    """Started late, so that it has the test's environment and folder."""
    made = []
    yield lambda: made.append(Supervisor(Target(emulated=H100))) or made[-1]
    for each in made:
        each.close()


def verdict(table):
    return table.verdict["k"], table.reason.fillna("")["k"]


@pytest.mark.parametrize("cache", ["cold", "warm"])
def test_half_a_percent_either_way_and_no_change(project, against, cache):
    times = {"up": 402, "down": 398, "hardly": 400.1, "doubled": 800}
    suite = PROBLEM + "kernels:\n" + "".join(f"  {name}: {{source: {name}.cu, {LAUNCH}}}\n" for name in times)
    project.commit({"s.yaml": suite} | {f"{name}.cu": twice(400) for name in times})
    project.write({f"{name}.cu": twice(us) for name, us in times.items()})
    table = against(settings=[f"cache={cache}"])
    assert table.verdict.tolist() == ["slower", "faster", "same", "slower"]
    assert table.change_pct.tolist() == pytest.approx([0.5, -0.5, 0.025, 100], abs=0.15)
    assert table.base_us.tolist() == pytest.approx([400] * 4, rel=0.002)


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


def test_a_point_whose_binary_and_launch_are_identical_is_verified_and_not_timed(project, against):
    kernels = {"k": "twice", "edited": "other", "relaunched": "twice"}
    lines = "".join(f"  {k}: {{source: k.cu, {LAUNCH.replace('twice', entry)}}}\n" for k, entry in kernels.items())
    project.commit({"s.yaml": f"{PROBLEM}kernels:\n{lines}", "k.cu": twice(400, "other") + twice(400)})
    relaunched = "block: 32".join(lines.rsplit("block: 64", 1))
    source = "// A comment, which moves every line.\n" + twice(500, "added") + twice(440, "other") + twice(400)
    project.write({"s.yaml": f"{PROBLEM}kernels:\n{relaunched}", "k.cu": source})
    table = against(executor=(card := ScriptedCard()))
    assert (card.timed, table.verdict.tolist()) == (["edited", "relaunched"], ["same", "slower", "same"])
    identical = load_run(against.path).results[0]
    assert (identical.status, identical.verified) == ("untimed", True)


def test_each_side_has_its_own_suite_and_params(project, against):
    suite = SUITE.replace("{n: 32}", "{n: 32, cost: %d}").replace("entry:", "defines: {COST: cost}, entry:")
    project.commit(
        {"s.yaml": suite % 400_000 + f"  gone: {{source: k.cu, {LAUNCH}}}", "k.cu": twice(1).replace("1000", "COST")}
    )
    project.write({"s.yaml": suite % 408_000 + f"  added: {{source: a.cu, {LAUNCH}}}", "a.cu": twice(400)})
    assert against().verdict.to_dict() == {"k": "slower", "added": "new", "gone": "missing"}


@pytest.mark.parametrize(
    ("before", "after", "expected", "phrase"),
    [
        ({}, {"k.cu": twice(400, factor=3)}, "broken", "wrong_result"),
        ({}, {"k.cu": "not C++"}, "broken", "compile_error"),
        ({"k.cu": twice(400, factor=3)}, {"k.cu": twice(400)}, "incomparable", FAILS_CHECK),
        ({"k.cu": "not C++"}, {"k.cu": twice(400)}, "new", "it was compile_error: k.cu, line 1"),
        ({"k.cu": twice(400, factor=3)}, {}, "broken", "wrong_result"),
        ({}, {"s.yaml": SUITE.replace("expect: {y: 2 * x}\n", "")}, "broken", "it was verified"),
        ({}, {"s.yaml": SUITE.replace("n: 32", "n: 48")}, "incomparable", "the shape, dtype or memory of x changed"),
        ({}, {"s.yaml": SUITE.replace("block: 64", "block: 2048")}, "broken", "skipped"),
        ({"s.yaml": SUITE.replace("block: 64", "block: 2048")}, {}, "skipped", "skipped"),
    ],
)
def test_both_sides_are_verified(project, against, before, after, expected, phrase):
    project.commit({"s.yaml": SUITE, "k.cu": twice(400)} | before)
    project.write(after)
    found, reason = verdict(table := against())
    assert (found, phrase in reason, table.change_pct.isna().all()) == (expected, True, True), reason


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


def test_a_python_file_that_is_named_by_an_absolute_path_and_is_new(project, against):
    project.commit({"s.yaml": CALL.replace("k.py", f"{project.folder}/k.py")})
    project.write({"k.py": "def k(x, y): y[:] = x + x"})
    assert verdict(against()) == ("new", "it was invalid: that revision has no k.py")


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


def test_sides_that_cannot_share_the_card_are_timed_one_after_the_other(project, against):
    class Crowded(ScriptedCard):
        def run(self, task, then=None):
            return Outcome("skipped", "no memory") if task.base else super().run(task)

    project.commit({"s.yaml": SUITE, "k.cu": twice(400)})
    project.write({"k.cu": twice(420)})
    found, reason = verdict(against(executor=Crowded()))
    assert (found, "one after the other" in reason) == ("slower", True)


def test_one_worker_serves_one_revision_after_another(project, against, worker, monkeypatch):
    """Both are checked out at one path, here inside the working tree."""
    monkeypatch.setenv("BENCH_CACHE", str(project.folder / ".cache"))
    right = project.commit({"s.yaml": CALL, "k.py": "def k(x, y): y[:] = x + x", ".gitignore": ".cache"})
    wrong = project.commit({"k.py": "def k(x, y): y[:] = x * x"})
    project.write({"s.yaml": SUITE, "k.cu": twice(400)})
    executor = worker()
    assert [FAILS_CHECK in verdict(against(each, executor))[1] for each in (right, wrong)] == [False, True]
    assert [path.name for path in (project.folder / ".cache/revisions").iterdir()] == ["0.lock"]


def test_a_framework_that_is_itself_the_project_is_never_compared_with_itself(project, against, monkeypatch):
    project.commit({"s.yaml": CALL, "k.py": "def k(x, y): y[:] = x + x", "python/triton/__init__.py": ""})
    monkeypatch.delitem(sys.modules, "triton", raising=False)
    monkeypatch.syspath_prepend(project.folder / "python")
    assert verdict(against()) == (
        "incomparable",
        "triton is imported from the working tree, and cannot be loaded twice",
    )


def test_nothing_is_written_through_a_link_in_the_revision(project, against, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (project.folder / "data").symlink_to(outside)
    project.commit({"s.yaml": SUITE, "k.cu": twice(400)})
    project.write({"data": None, "data/x.npy": ""})
    assert (verdict(against())[0], list(outside.iterdir())) == ("same", [])


def test_the_command_and_redrawing_its_run(project, command, tmp_path, monkeypatch, capfd):
    commit = project.commit({"s.yaml": SUITE + "sweep: {n: [8, 16], cache: [cold, warm]}", "k.cu": twice(400)})
    project.write({"k.cu": twice(402)})
    monkeypatch.setattr("bench.runner.supervisor.supervising", lambda *_, young: nullcontext([ScriptedCard()]))
    monkeypatch.chdir(tmp_path)
    line = ["compare", str(project.folder / "s.yaml"), "--against", "main", "--out", "r.jsonl", "--summary", "s.md"]
    with pytest.raises(SystemExit, match="1"):
        app([*line, "--no-report"])
    table = capfd.readouterr().out
    assert [row["verdict"] for row in csv.DictReader(io.StringIO(table))] == ["slower"] * 4
    assert all(part in (tmp_path / "s.md").read_text() for part in ("failed", "4 slower"))
    again = command("compare", "r.jsonl", "--no-report")
    assert (again.returncode, again.stdout, commit[:12] in again.stderr) == (1, table, True)
    assert command("compare", "r.jsonl", "--floor", "1", "--no-report").returncode == 0
    assert command("report", "r.jsonl", "--out", "page").returncode == 0
    assert ("4 slower" in (tmp_path / "page/report.html").read_text(), (tmp_path / "page/changes.png").exists()) == (
        True,
        True,
    )
    assert command("export", "r.jsonl").stdout.count(",ok,") == 4


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (["gemm"], "add --against REV"),
        (["a.jsonl", "--against", "HEAD"], "takes one suite"),
        (["a.jsonl", "b.jsonl", "--set", "n=1"], "go with --against"),
        (["RUN"], "is one run"),
    ],
)
def test_a_wrong_command_line(command, root, line, message):
    done = command("compare", *(root / "results/h100/gemm.jsonl" if word == "RUN" else word for word in line))
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr


def test_two_launchers_never_share_a_static_variable(project, tmp_path):
    """The loader merges such variables across libraries, unless they are hidden. This needs no GPU."""
    source = (
        "inline int& tile() { static int t = %d; return t; }\nvoid launch(int* out, cudaStream_t) { *out = tile()++; }"
    )
    project.write({"a.cu": source % 64, "b.cu": source % 128})
    images = [
        compile_variant(Variant(project.folder / f"{n}.cu", "launch", host=True), "sm_90", Sources()).image
        for n in "ab"
    ]
    program = (
        "import ctypes as c, sys\n"
        "for image in sys.argv[1:]:\n"
        "    out, stream = c.c_int(), c.c_void_p(); pointer = c.pointer(out)\n"
        "    library = c.CDLL(image); library.bench_anchor\n"
        "    library.bench_launch_0((c.c_void_p * 2)(c.addressof(pointer), c.addressof(stream))); print(out.value)"
    )
    done = subprocess.run([sys.executable, "-c", program, *images], capture_output=True, text=True)
    assert done.stdout.split() == ["64", "128"], done.stderr


CHAIN = """
__global__ void chain(int turns, const float* x, float* y) {
    float v = x[threadIdx.x], w = v;
#pragma unroll 1
    for (int turn = 0; turn < TURNS; ++turn) w = w * 0.999f + 1;
    y[threadIdx.x] = w == -turns ? w : 2 * v;
}
void launch(const float* x, float* y, cudaStream_t stream) { chain<<<1, 32, 0, stream>>>(1, x, y); }
"""


@pytest.mark.gpu
@pytest.mark.parametrize("cache", ["cold", "warm"])
def test_kernels_launchers_and_callables_on_a_gpu(project, against, gpu_supervisor, cache):
    suite = f"""{PROBLEM}kernels:
      kernel: {{source: k.cu, entry: chain, args: [1, x, y], block: 32, grid: 1}}
      launcher: {{source: k.cu, launcher: launch, args: [x, y]}}
      callable: {{call: "k.py:k"}}
      untouched: {{call: "plain.py:k"}}
    """
    kernel = CHAIN.partition("void launch")[0].replace("__global__", 'extern "C" __global__')
    files = {
        "s.yaml": suite,
        "k.cu": '#include "turns.h"\n' + CHAIN,
        "plain.py": "def k(x, y, xp): xp.add(x, x, out=y)",
    }
    files["k.py"] = (
        f"import cupy, numpy, turns\nchain = cupy.RawKernel({kernel!r}.replace('TURNS', turns.TURNS), 'chain')\n"
        "def k(x, y): chain((1,), (32,), (numpy.int32(1), x, y))"
    )
    project.commit(files | {"turns.h": "#define TURNS 4000", "turns.py": "TURNS = '4000'"})
    project.write({"turns.h": "#define TURNS 4080", "turns.py": "TURNS = '4080'"})
    table = against(executor=gpu_supervisor, settings=[f"cache={cache}"])
    assert table.verdict.tolist() == ["slower", "slower", "slower", "same"], table.reason.tolist()
    assert table.change_pct.tolist()[:3] == pytest.approx([2] * 3, abs=0.5)
