"""Histories made from one recorded point, scaled night by night."""

import csv
import io
import random
from dataclasses import replace
from datetime import date, timedelta

import pytest

from bench.analysis.changepoints import change_points
from bench.analysis.history import History
from bench.analysis.table import Analysis


@pytest.fixture
def night(recorded, scaled):
    run = recorded("gemm")

    def night(number, factor=1.0, segment=None, **fields):
        header = replace(
            run.header, id=f"{number:06}", started=f"{date(2027, 2, 1) + timedelta(number)}T02:00:00+00:00"
        )
        where = replace(run.segments[0], git_commit=f"commit{number}", **segment or {})
        point = replace(scaled(run.results[-1], factor), **fields)
        return replace(run, header=header, segments=(where,), results=(point,) if factor else ())

    return night


def verdicts(runs):
    history, found = History(), []
    for run in runs:
        history.add(run)
        found += [judged.row["verdict"] for judged in history.judged.values()]
    return found


@pytest.mark.parametrize(
    ("factors", "expected"),
    [
        ([1, 1, 1.02, 1, 1], "new same slower same same"),
        ([1, 1, 0.9, 1, 1], "new same faster same same"),
        ([1, *[1.02] * 9], "new" + " slower" * 9),
        ([1, 1, 1, 0.9, 0.9, 0.9, 0.9, 1], "new same same faster faster same same slower"),
        ([2, 1, 1, 1, 1, 1, 1, 1.3], "new faster same same same same same slower"),
        ([2, 1, *[1.4] * 23], "new faster" + " slower" * 23),
        ([3, 2.4, 2, 1.6, 1.3, 1.1, 1.1, 1.13], "new faster faster faster faster faster same slower"),
        ([1, 1, 1, 1, 1, 1.3, 1, 1, 1.03], "new same same same same slower same same slower"),
    ],
    ids=[
        *("a spike passes", "a lucky night sets no standard", "a regression stays red", "a gain is kept"),
        *("a gain is no noise", "a gain counts at once", "nor are many gains noise", "nor is one spike"),
    ],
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


def noisy(run):
    (point,) = run.results
    samples = tuple(sample * (1 + 0.25 * (-1) ** index) for index, sample in enumerate(point.samples_us))
    return replace(run, results=(replace(point, samples_us=samples),))


def last_row(runs):
    history = History()
    for run in runs:
        history.add(run)
    return history.rows()[0]


def test_a_noisy_night_does_not_let_a_slow_time_in(night):
    runs = [night(0), noisy(night(1, 1.5)), *(night(number, 1.5) for number in range(2, 14))]
    assert verdicts(runs) == ["new", "unsure", *["slower"] * 12]
    assert (last_row(runs)["commits"], last_row(runs)["change_points"]) == ("commit0..commit1", "2027-02-02")


def test_a_small_gain_from_a_change_of_code_counts_at_once(night):
    assert verdicts([night(0), night(1, 0.95, code_hash="better"), night(2)]) == ["new", "faster", "slower"]


@pytest.mark.parametrize(("first_slow", "nights"), [(19, 20), (20, 20), (3, 10), (2, 10), (2, 2)])
@pytest.mark.parametrize("accepted", [False, True])
def test_a_step_is_dated_to_its_first_slow_night(night, first_slow, nights, accepted):
    chance, history = random.Random(0), History()
    for number in range(1, nights + 1):
        run = night(number - 1, chance.gauss(1.1 if number >= first_slow else 1, 0.001))
        history.add(run, [run.results[0].key] if accepted and number == first_slow else ())
    assert history.rows()[0]["change_points"] == f"2027-02-{first_slow:02}"


def test_a_night_with_host_delays_is_judged_and_sets_no_standard(night):
    delayed = {"method": "graph, with host delays"}
    found = verdicts([night(0, 1.2, **delayed), night(1), night(2, 1.2, **delayed), night(3), night(4, 1.03)])
    assert found == ["new", "unsure", "unsure", "same", "slower"]


def test_what_is_inside_the_interval_is_never_red_however_steady_the_nights(recorded, scaled):
    analysis = Analysis(recorded("saxpy"))
    widths = analysis.table.time_high_us / analysis.table.time_us
    run = replace(analysis.run, results=(point := analysis.run.results[widths.idxmax()],))
    assert widths.max() > 1.03
    assert "slower" not in verdicts([*[run] * 30, replace(run, results=(scaled(point, widths.max()),))])


def test_each_card_has_a_level_of_its_own(night):
    nights = [("a", 1), ("b", 1.05), ("c", 0.97), ("b", 1.05), ("a", 1), ("b", 1.08), ("d", 1.3), ("c", 0.97)]
    found = verdicts(night(number, factor, {"card_id": card}) for number, (card, factor) in enumerate(nights))
    assert found == ["new", "unsure", "unsure", "same", "same", "slower", "slower", "same"]


def test_a_gain_on_one_card_holds_on_the_others(night):
    runs = [night(0, 2, {"card_id": "a"}), night(1, 1, {"card_id": "b"}, code_hash="better")]
    assert verdicts([*runs, night(2, 1.3, {"card_id": "a"}, code_hash="worse")]) == ["new", "faster", "slower"]


def test_a_dry_run_in_the_folder_is_passed_over(command, night, save):
    for number, segment in enumerate([{}, {"device": "emulator"}, {}]):
        save(night(number, 1, segment), f"h/{number}.jsonl")
    done = command("history", "h", "--no-report")
    assert (done.returncode, "Passed over h/1.jsonl" in done.stderr, ",same," in done.stdout) == (0, True, True)
