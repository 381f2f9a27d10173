import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import bench
from bench.errors import BenchError
from bench.store.paths import without_paths
from bench.store.reader import load_run

# Written on an H100 by the release that introduced format 1. It is never regenerated.
FORMAT_1 = Path(__file__).with_name("format-1.jsonl")


def held_in(old, new):
    """Later releases may add fields, at any depth."""
    if isinstance(old, dict):
        return isinstance(new, dict) and all(key in new and held_in(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return isinstance(new, list) and len(old) == len(new) and all(map(held_in, old, new))
    return old == new


def test_format_1_opens_whole(save):
    copy = save(load_run(FORMAT_1), "copy.jsonl")
    before, after = ([json.loads(line) for line in path.read_text().splitlines()] for path in (FORMAT_1, copy))
    assert {record["type"] for record in before} == {"header", "segment", "ceiling", "point", "trace"}
    assert len(before) == len(after)
    for record in before:
        assert any(held_in(record, other) for other in after)
    statuses = {"ok", "skipped", "wrong_result", "out_of_bounds", "compile_error", "crashed", "timeout"}
    assert set(bench.load(FORMAT_1).status) == statuses


def test_a_search_and_a_profile_open_whole():
    """Both were written on an H200, and are never regenerated."""
    search, profile = (
        load_run(FORMAT_1.with_name("search.jsonl")),
        load_run(FORMAT_1.parent / "../program/cupy-h200.jsonl"),
    )
    assert (len(search.results), len(search.winners), search.tuning.objective) == (216, 3, "time")
    assert (profile.program.tool, [each.calls for each in profile.results], len(profile.profiles)) == (
        "nsys",
        [3] * 3,
        3,
    )


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)
@given(st.floats(0, 1))
def test_a_file_cut_anywhere_gives_its_whole_points(tmp_path, share):
    data = FORMAT_1.read_bytes()
    data = data[: int(share * len(data))]
    (tmp_path / "cut.jsonl").write_bytes(data)
    if data.count(b"\n") < 2:
        with pytest.raises(BenchError):
            load_run(tmp_path / "cut.jsonl")
    else:
        whole = data.rpartition(b"\n")[0].count(b'{"type":"point"')
        assert len(bench.load(tmp_path / "cut.jsonl")) == whole


def test_unknown_types_crlf_and_a_byte_order_mark_change_nothing(tmp_path):
    text = FORMAT_1.read_text() + '\n{"type": "from_the_future", "size": 1}\n'
    (tmp_path / "saved.jsonl").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_run(tmp_path / "saved.jsonl") == load_run(FORMAT_1)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: "", "not a run file"),
        (lambda text: "kernel,time\na,1\n", ":1: not a line of a run file"),
        (lambda text: "[1]\n", "no `type`"),
        (lambda text: text + text, "several runs"),
        (lambda text: text.replace('"format":1', '"format":2'), "Upgrade bench"),
        (lambda text: text.replace('"status":"ok"', '"status":3'), r":\d+: damaged point \(status"),
        (lambda text: text.replace('"sample_allocations":[0,', '"sample_allocations":['), "damaged point"),
        (lambda text: text.replace('"time_us":', '"time_us":NaN,"was":'), "damaged point"),
        (lambda text: text.replace('"registers":', '"registers":-'), "damaged point"),
        (lambda text: text.replace('"sms":132', '"sms":0'), "damaged segment"),
    ],
)
def test_foreign_and_damaged_files(tmp_path, edit, message):
    (tmp_path / "run.jsonl").write_text(edit(FORMAT_1.read_text()))
    with pytest.raises(BenchError, match=message):
        load_run(tmp_path / "run.jsonl")


def test_paths_lose_their_folders_and_arithmetic_keeps_its_slashes(tmp_path):
    (folder := tmp_path / "my kernels").mkdir()
    texts = [f"in {folder}/k.cu, line 2", f"-I{folder}/include", "a /b/ c", "n/2/m", "../k.cu"]
    assert list(map(without_paths, texts)) == ["in k.cu, line 2", "-Iinclude", "a /b/ c", "n/2/m", "../k.cu"]
