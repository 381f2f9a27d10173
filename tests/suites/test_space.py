"""A space makes points only when they are needed, and a late mistake costs one point."""

from itertools import islice

import pytest

import bench
from bench.model.space import by_problem
from bench.suites.yaml.kernel import KernelPlan


@pytest.fixture
def made(monkeypatch):
    """The key of each point that is evaluated."""
    keys, point = [], KernelPlan.point

    def counted(*arguments):
        keys.append((found := point(*arguments)).key)
        return found

    monkeypatch.setattr(KernelPlan, "point", counted)
    return keys


def test_a_million_points_cost_only_those_that_are_asked_for(sweep, made):
    space = sweep("use: gemm\nsweep: {kernel: [naive, cublas], block: [8, 16, 32], size: {from: 1, to: 250000}}")
    first = [(point.kernel, point.params["size"]) for point in islice(space.points(), 5)]
    assert first == [("naive", 1), ("naive", 1), ("naive", 1), ("cublas", 1), ("naive", 2)]
    assert (space.most_points(), space.info.size_axes, len(set(made))) == (10**6, ("size",), 5)


def test_no_point_is_made_twice(sweep, made):
    space = sweep("use: gemm\nwhere: block <= size\nsweep: [{size: [16, 64], block: [8, 32]}, {size: 64, block: 8}]")
    assert sorted(point.key for point in space.points()) == sorted(made)


def test_a_point_at_values_that_the_sweep_does_not_list(sweep):
    space = sweep("use: gemm\nwhere: block <= size\nsweep: {size: 64, block: 8}")
    point = space.point("tiled", {"size": "2 * sms", "block": "24"})
    assert (point.arrays[0].shape, point.variants[0].entry) == ((264, 264), "tiled<24>")
    assert space.point("tiled", {"size": "16", "block": "24"}) is None


def test_a_problem_stays_together_across_the_parts_of_a_union(sweep):
    space = sweep(
        "use: gemm\nsweep: [{kernel: naive, size: [8, 16]}, {kernel: cublas, size: {from: 8, to: 24, step: 8}}]"
    )
    problems = [[(point.kernel, point.params["size"]) for point in each] for each in by_problem(space, space.points())]
    assert problems == [[("naive", 8), ("cublas", 8)], [("naive", 16), ("cublas", 16)], [("cublas", 24)]]


@pytest.mark.parametrize(
    ("axes", "sizes"),
    [
        ("size: [8, 16], block: [4, 8]", ("size",)),
        ("'size, block': [[8, 4], [16, 8]]", ("size", "block")),
        ("'size, block': [[8, 4], [8, 8]]", ("size",)),
        ("alpha: [1, 2], m: [4, 8]", ("alpha", "m")),
    ],
)
def test_which_axes_size_the_problem(sweep, axes, sizes):
    assert sweep(f"use: gemm\nsweep: {{kernel: naive, {axes}}}").info.size_axes == sizes


@pytest.mark.parametrize(
    ("line", "phrase"),
    [
        ("flops: 1 / (n - 2)^2", "by zero"),
        ("where: 1 / (n - 2) < 9", "by zero"),
        ("bytes: -1 if n == 2 else 4", "cannot be negative"),
        ("params: {root: 1 - n % 2}", "holds NaN"),
    ],
)
def test_a_mistake_that_only_a_later_point_shows_costs_that_point(command, write, tmp_path, line, phrase):
    write("k.py", "def k(y): y[:] = 1")
    reference = "sqrt(y * 0 + 1 - 2 * root)" if "root" in line else "1"
    suite = f"""
        arrays: {{y: {{shape: n, dtype: float}}}}
        expect: {{y: {reference}}}
        kernels: {{k: {{call: "k.py:k"}}}}
        {line}
        sweep:
          n: """
    late = command("check", write("s.yaml", suite + "[1, 2, 3]"), "--no-report", "--out", "late.jsonl")
    table = bench.load(tmp_path / "late.jsonl")
    assert (late.returncode, list(table.n), list(table.status)) == (1, [1, 2, 3], ["untimed", "invalid", "untimed"])
    assert (table.reason[1].startswith("s.yaml:"), phrase in table.reason[1]) == (True, True)
    first = command("check", write("s.yaml", suite + "[2, 3]"), "--no-report", "--out", "first.jsonl")
    assert (first.returncode, phrase in first.stderr, (tmp_path / "first.jsonl").exists()) == (2, True, False)


def test_invalid_values_are_points_of_their_own_and_leave_the_axis_a_number(command, write, tmp_path):
    suite = write("s.yaml", "use: saxpy\nsweep: {kernel: cupy, size: [64, 1/0, 2/0, big, 2.5, 128]}")
    done = command("check", suite, "--no-report", "--out", "r.jsonl")
    table = bench.load(tmp_path / "r.jsonl")
    assert (list(table["size"].dropna()), list(table.status).count("invalid")) == ([64, 128], 4)
    assert "invalid cupy (size=2/0)" in done.stdout
