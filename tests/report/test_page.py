"""The report in a real browser."""

import shutil
from dataclasses import replace

import pytest

from bench.analysis.table import Analysis
from bench.report.page import write_report


@pytest.fixture
def browse(tmp_path):
    """Opens a report alone in a folder, and afterwards checks that it asked for nothing and raised nothing."""
    api = pytest.importorskip("playwright.sync_api")
    if not (chromium := next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)):
        pytest.skip("needs Chromium on PATH")
    problems = []
    with api.sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_context(offline=True).new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", lambda dialog: problems.append(dialog))
        page.on("request", lambda request: request.url.endswith("alone.html") or problems.append(request.url[:80]))

        def browse(*analyses):
            alone = write_report(analyses, tmp_path / "report").rename(tmp_path / "alone.html")
            page.goto(alone.as_uri())
            return page

        yield browse
    assert not problems


def column(page, name):
    index = page.locator(".points th").all_inner_texts().index(name) + 1
    return page.locator(f".points td:nth-child({index})").all_inner_texts()


def test_order_sorting_and_filtering(browse, analysis):
    page = browse(analysis("gemm"))
    assert page.locator("h2").all_inner_texts() == ["Conclusions", "Figures", "Points", "How the run was made"]
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 1000)") == [True] * 4
    page.get_by_role("button", name="time_us", exact=True).click()
    times = [float(time) for time in column(page, "time_us")]
    assert (len(times), times) == (75, sorted(times))
    page.get_by_role("searchbox").fill("naive block=16 size>=2048")
    assert column(page, "size") == ["2048", "4096"]
    assert page.get_by_role("status").inner_text() == "2 of 75 points"


def test_ten_thousand_points_are_paged_and_all_searched(browse, analysis):
    page = browse(analysis("many"))
    assert len(column(page, "kernel")) == 200
    page.get_by_role("searchbox").fill("name_19 size=3200")
    assert len(column(page, "kernel")) == 10
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_hostile_names_and_failures_stay_text(browse, recorded):
    run, name = recorded("gemm"), "</script><img src=x onerror=alert(1)>"
    failed = replace(run.results[1], kernel=name, status="crashed", reason=name, time_us=None)
    header = replace(run.header, suite=replace(run.suite, name=name))
    page = browse(Analysis(replace(run, header=header, results=(replace(run.results[0], kernel=name), failed))))
    assert column(page, "kernel") == [name, name]
    assert page.locator(".remarks pre").inner_text() == name
    assert page.locator("h1").inner_text().startswith(name)


@pytest.mark.parametrize("points", [0, 1])
def test_a_run_with_next_to_nothing_in_it(browse, recorded, points):
    run = replace(recorded("gemm"), ceilings={})
    page = browse(Analysis(replace(run, results=run.results[:points])))
    assert page.get_by_role("status").inner_text() == f"{points} of {points} points"
