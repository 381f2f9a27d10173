"""`bench compare --against`, on real repositories. Times come from a scripted card, but in the last test."""

import csv
import io
from contextlib import nullcontext

import pytest

from bench.cli.app import app
from bench.engine.task import Outcome
from bench.store.reader import load_run
from tests.scripted import ScriptedCard, twice
from tests.workflows.revisions import FAILS_CHECK, LAUNCH, PROBLEM, SUITE, verdict


@pytest.mark.parametrize("cache", ["cold", "warm"])
def test_half_a_percent_either_way_and_no_change(project, against, cache):
    times = {"up": 402, "down": 398, "hardly": 400.1, "doubled": 800}
    suite = PROBLEM + "kernels:\n" + "".join(f"  {name}: {{source: {name}.cu, {LAUNCH}}}\n" for name in times)
    project.commit({"s.yaml": suite} | {f"{name}.cu": twice(400) for name in times})
    project.write({f"{name}.cu": twice(us) for name, us in times.items()})
    table = against(settings=[f"cache={cache}"])
    assert table.verdict.tolist() == ["slower", "faster", "same", "slower"]
    assert table.change_pct.tolist() == pytest.approx([0.5, -0.5, 0.025, 100], abs=0.15, rel=0.004)
    assert table.base_us.tolist() == pytest.approx([400] * 4, rel=0.002)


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


def test_sides_that_cannot_share_the_card_are_timed_one_after_the_other(project, against):
    class Crowded(ScriptedCard):
        def run(self, task, then=None):
            return Outcome("skipped", "no memory") if task.base else super().run(task)

    project.commit({"s.yaml": SUITE, "k.cu": twice(400)})
    project.write({"k.cu": twice(420)})
    found, reason = verdict(against(executor=Crowded()))
    assert (found, "one after the other" in reason) == ("slower", True)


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
