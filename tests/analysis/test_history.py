"""Histories made from one recorded point, scaled night by night."""

import csv
import io
import random
from dataclasses import replace

import pytest

from bench.analysis.changepoints import change_points
from bench.analysis.history import History


@pytest.fixture
def night(recorded, scaled):
    run = recorded("gemm")

    def night(number, factor=1.0, segment=None, **fields):
        header = replace(run.header, id=f"{number:06}", started=f"2027-02-{number + 1:02}T02:00:00+00:00")
        where = replace(run.segments[0], git_commit=f"commit{number}", **segment or {})
        point = replace(scaled(run.results[-1], factor), **fields)
        return replace(run, header=header, segments=(where,), results=(point,) if factor else ())

    return night


def verdicts(runs):
    history, found = History(), []
    for run in runs:
        history.add(run)
        found += [row["verdict"] for _, row in history.judged.values()]
    return found


@pytest.mark.parametrize(
    ("factors", "expected"),
    [
        ([1, 1, 1.02, 1, 1], "new same slower same same"),
        ([1, 1, 0.9, 1, 1], "new same faster same same"),
        ([1, *[1.02] * 9], "new" + " slower" * 9),
        ([1, 1, 1, 0.9, 0.9, 0.9, 0.9, 1], "new same same faster faster faster same slower"),
    ],
    ids=["a spike passes", "a lucky night sets no standard", "a regression stays red", "a gain is kept"],
)
def test_sequences(night, factors, expected):
    found = verdicts(night(number, factor) for number, factor in enumerate(factors))
    assert [verdict.replace("unsure", "same") for verdict in found] == expected.split()


def test_a_slow_creep_turns_red_and_stays_so(night):
    found = verdicts(night(number, 1.002**number) for number in range(25))
    assert set(found[:5]) == {"new", "same"}
    assert set(found[12:]) == {"slower"}


def test_a_points_noise_is_learnt(night):
    chance = random.Random(1)
    found = verdicts(night(number, 1 + chance.uniform(-0.008, 0.008)) for number in range(28))
    assert "slower" not in found[8:]


def test_a_profiled_night_never_becomes_the_standard(night):
    assert verdicts([night(0, 2, {"profiler": "nsys"}), night(1), night(2, 1.02)]) == ["incomparable", "new", "slower"]


def test_the_gate_names_what_changed_and_is_red_until_accepted(command, night, save, tmp_path):
    def judged(*options):
        done = command("history", "h", *options)
        (row,) = csv.DictReader(io.StringIO(done.stdout))
        return done.returncode, row

    driver = {"versions": night(0).segments[0].versions | {"driver": "999"}}
    for number in range(8):
        save(night(number, 1.05, driver, code_hash="edited") if number >= 4 else night(number), f"h/{9 - number}.jsonl")
    code, row = judged()
    assert (code, row["verdict"], row["commits"], row["change_points"]) == (
        1,
        "slower",
        "commit3..commit4",
        "2027-02-05",
    )
    assert row["also_changed"].endswith("to 999, source")
    assert len(list(tmp_path.glob("reports/*/trends-*.png"))) == 1
    assert judged("--accept", "--no-report")[0] == 0
    for number, run, verdict in [(8, night(8, 1.05), "same"), (9, night(9, problem_hash="x"), "incomparable")]:
        save(run, f"h/later-{number}.jsonl")
        assert judged("--no-report")[1]["verdict"] == verdict
    assert judged("--no-report")[0] == 1


def test_a_missing_point_is_red_until_accepted(night):
    history, empty = History(), replace(night(1), results=())
    for run in (night(0), empty, empty):
        history.add(run)
    assert [row["verdict"] for row in history.rows()] == ["missing"]
    history.add(empty, accepted=history.red)
    history.add(empty)
    assert history.rows() == []


@pytest.mark.parametrize(
    ("level", "expected"),
    [
        (lambda i: 100, []),
        (lambda i: 150 if i == 20 else 100, []),
        (lambda i: 100 + i / 10, []),
        (lambda i: 110 if 30 <= i < 45 else 100, [30, 45]),
    ],
    ids=["flat", "spike", "drift", "comes and goes"],
)
def test_change_points(level, expected):
    chance = random.Random(0)
    assert change_points([level(i) * chance.gauss(1, 0.005) for i in range(120)], 0.05) == expected


def test_an_axis_named_like_a_column_keeps_its_values(night):
    run, history = night(0, params={"point": 7}), History()
    history.add(replace(run, header=replace(run.header, suite=replace(run.suite, axes=("point",)))))
    (row,) = history.rows()
    assert (row["param_point"], len(row["point"])) == (7, 10)
