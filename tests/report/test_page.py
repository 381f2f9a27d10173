"""The report in a real browser."""

from dataclasses import replace

import pytest

from bench.analysis.table import Analysis
from tests.report.browsing import column


def test_order_sorting_and_filtering(browse, analysis):
    page = browse(analysis("gemm"))
    assert page.locator("h2").all_inner_texts() == ["Conclusions", "Figures", "Points", "How the run was made"]
    assert page.locator("figure svg").count() == 4
    page.get_by_role("button", name="time_us", exact=True).click()
    times = [float(time) for time in column(page, "time_us")]
    assert (len(times), times) == (75, sorted(times))
    page.get_by_role("searchbox").fill("naive block=16 size>=2048")
    assert column(page, "size") == ["2048", "4096"]
    assert page.get_by_role("status").inner_text() == "2 of 75 points"


def test_ten_thousand_points_are_paged_and_all_searched(browse, analysis):
    page = browse(analysis("many"))
    assert len(column(page, "kernel")) == 80
    page.get_by_role("searchbox").fill("name_19 size=3200")
    assert len(column(page, "kernel")) == 10
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_hostile_names_and_failures_stay_text(browse, recorded):
    run, name = recorded("gemm"), "--></svg></script><img src=x onerror=alert(1)>"
    failed = replace(run.results[1], kernel=name, status="crashed", reason=name, time_us=None)
    header = replace(run.header, suite=replace(run.suite, name=name))
    page = browse(Analysis(replace(run, header=header, results=(replace(run.results[0], kernel=name), failed))))
    assert column(page, "kernel") == [name, name]
    assert page.locator(".remarks pre").inner_text() == name
    assert page.locator("svg text", has_text="</svg>").count() > 0
    assert page.locator("h1").inner_text().startswith(name)


@pytest.mark.parametrize("points", [0, 1])
def test_a_run_with_next_to_nothing_in_it(browse, recorded, points):
    run = replace(recorded("gemm"), ceilings={})
    page = browse(Analysis(replace(run, results=run.results[:points])))
    assert page.get_by_role("status").inner_text() == f"{points} of {points} points"
