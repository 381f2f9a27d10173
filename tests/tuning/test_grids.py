"""A search chooses from just the points that a run would make."""

from pathlib import Path

import pytest

from bench.runner.options import Options
from bench.runner.runner import named
from bench.runner.searching import Searching
from bench.search.allowed import Allowed
from bench.store.reader import load_run
from bench.suites.yaml.load import load_suite
from bench.suites.yaml.space import YamlSpace
from bench.workflows.run import run_on
from tests.scripted import H100
from tests.tuning.suites import PROBLEM, Card, files

ROOT = Path(__file__).parents[2]
ODD = [
    "sweep: {a: [1, 2], b: [a, 2 * a, sms], c: [0.5, 1e-3]}",
    "sweep: {'n, a': [[8, 1], [16, 2], [16, 3]], b: [1, 2], c: [\"'x y'\", \"'c=1'\"]}",
    "sweep: [{a: [1, 2], b: 1, c: 1}, {n: [8, 32], a: [2, 3], b: [1, 2], c: 1}]",
    "sweep: {a: [0, 1, 2], b: [1, 2, 4], c: {from: 1, to: 64, times: 4}}\nwhere: a != 0 and b % a == 0 or c > 16",
    "sweep: {a: [0, 1, 2], b: [1, 2, 4], c: 1, n: [8, 9]}\nwhere: [a != 0, n % a == 0]",
    "sweep: {'kernel, a': [[k, 1], [k, 2]], 'cache, b': [[cold, 1], [warm, 2], [warm, 3]], c: [1, 1]}",
]


def assert_same_points(path):
    space, found = YamlSpace(load_suite(path), lambda: H100), set()
    for tunable in space.tunables():
        for choice in (each for each in Allowed(tunable.grid, 0).walk() if each is not None):
            if point := tunable.point(choice):
                found.add(point.key)

                assert (tunable.cache, tunable.sizes) == (point.timing.cache, space.info.sizes(point.params))
                assert space.point_of(named(point, "ok"), space.info.axes).key == point.key
    assert found == {point.key for point in space.points()}


@pytest.mark.parametrize("path", [*ROOT.glob("suites/*.yaml"), *ROOT.glob("examples/*/*.yaml")], ids=lambda p: p.stem)
def test_bundled_suites_and_examples(path):
    assert_same_points(path)


@pytest.mark.parametrize("sweep", ODD)
def test_odd_sweeps(project, sweep):
    project.write(files() | {"s.yaml": f'{PROBLEM}kernels: {{k: {{call: "k.py:k"}}}}\n{sweep}'})
    assert_same_points(project.folder / "s.yaml")


PYTHON = """
import bench, numpy as np

@bench.suite(sweep={"n": [16, 32]})
def doubled(n):
    return {"x": np.random.rand(n).astype("float32")}

@doubled.reference
def plain(x, stream):
    stream.now_us += 700
    return 2 * x

@doubled.kernel(
    sweep={"a": range(1, 1001), "b": range(1, 1001), "c": range(500), "kind": [np.float32, np.float64]},
    where=lambda a, b: a <= b,
)
def ours(x, a, b, c, kind, stream):
    stream.now_us += 400 + a + b + c
    return (2 * x.astype(kind)).astype("float32")
"""


def test_a_python_suite_of_a_billion_combinations(project, tmp_path):
    project.write({"s.py": PYTHON})
    options = Options(out=tmp_path / "run.jsonl", searching=Searching(points=40))
    run_on([Card()], [project.folder / "s.py"], options)
    run = load_run(options.out)
    assert all(result.params["a"] <= result.params["b"] for result in run.results if result.kernel == "ours")
    assert sorted(result.kernel for result in run.results if result.key in run.winners) == ["ours"] * 2 + ["plain"] * 2
