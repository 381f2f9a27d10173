"""Pointing, filtering, hiding, copying and printing, in a real browser."""

import io
import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pandas as pd
import pytest

from bench.analysis import comparison
from bench.analysis.history import COLUMNS, History
from bench.analysis.table import Analysis
from bench.report.page import write_report
from bench.store.reader import load_run
from bench.workflows import results
from tests.report.browsing import column, figure, selected

RESULTS = Path(__file__).parents[2] / "results"


@pytest.fixture(scope="module")
def gemm(tmp_path_factory):
    return write_report([results.analyse(RESULTS / "h100/gemm.jsonl")], tmp_path_factory.mktemp("gemm"))


def test_pointing_at_a_mark_names_it_and_clicking_selects_its_row(browse, gemm):
    page = browse(gemm)
    # The marks that matplotlib drew in the first kernel's colour, of which the legend's is the last.
    mark = figure(page, "throughput").locator("use[style*='#0072b2']").nth(4)
    mark.hover(force=True)
    assert figure(page, "throughput").locator(".tip").inner_text().startswith("naive, size=4096, block=32")
    assert "time_us: 21152" in figure(page, "throughput").locator(".tip").inner_text()
    mark.click(force=True)
    assert [selected(page)[name] for name in ("kernel", "size", "time_us")] == ["naive", "4096", "21152"]
    assert page.evaluate("document.activeElement.getBoundingClientRect().bottom <= innerHeight + 1")
    assert figure(page, "roofline").locator(".rings circle").count() == 1


@pytest.mark.parametrize("name", ["waves", "waves_trace", "gemm_ncu", "gemm_shapes"])
def test_every_figure_answers_the_keyboard(browse, analysis, name):
    page, kernels = browse(analysis(name)), set(analysis(name).table.kernel)
    for each in page.locator("figure").all():
        each.locator(".frame").focus()
        page.keyboard.press("ArrowRight")
        tip = each.locator(".tip").inner_text()
        page.keyboard.press("Enter")
        assert selected(page)["kernel"] in kernels
        assert f"time_us: {selected(page)['time_us']}" in tip


def test_a_filter_dims_the_other_marks_and_a_legend_hides_a_kernel(browse, gemm):
    page = browse(gemm)
    throughput = figure(page, "throughput")
    page.get_by_role("searchbox").fill("pipelined size>=2048")
    assert throughput.locator(".dimmed").count() == 7
    assert len(throughput.locator(".copies polyline").get_attribute("points").split()) == 2 + 1
    assert figure(page, "blocks").locator(".veil").count() == 4
    page.get_by_role("searchbox").fill("")
    throughput.get_by_role("button", name="naive").focus()
    page.keyboard.press("Enter")
    assert (page.locator(".dimmed").count(), throughput.locator(".gone use").count()) == (0, 5)
    assert figure(page, "roofline").locator(".gone").first.is_hidden()
    throughput.get_by_role("button", name="naive").click()
    assert page.locator(".gone").count() == 0


def test_filters_as_people_type_them(browse, gemm):
    page, table = browse(gemm), results.analyse(RESULTS / "h100/gemm.jsonl").table
    meant = {
        "tiled block=16 time_us<100": "kernel == 'tiled' and block == 16 and time_us < 100",
        "_tiled": "kernel in ('dynamic_tiled', 'register_tiled')",
        "time_us < 100": "time_us < 100",
        "block!=16": "block != 16 or block.isna()",
        "size=2^12": "size == 4096",
        "size >= 2**11, and SIZE == 2,048": "size == 2048",
        "kernel=Tiled": "kernel == 'tiled'",
        'kernel = "tiled" best=true': "kernel == 'tiled' and best",
        "best=no roof_pct<=5%": "not best and roof_pct <= 5",
        "time_us=21152": "kernel == 'naive' and size == 4096 and block == 32",
    }
    for typed, query in meant.items():
        page.get_by_role("searchbox").fill(typed)
        assert page.get_by_role("status").inner_text() == f"{len(table.query(query, engine='python'))} of 75 points", (
            typed
        )
    bad = {
        "naive tme_us<3": "no column tme_us",
        "size=big": "takes a number",
        "size>": "needs a value",
        "<3": "a column",
    }
    for typed, words in (bad | {"best=maybe": "yes or no", "kernel>a": "only =", "tiled blok": "“blok”"}).items():
        page.get_by_role("searchbox").fill(typed)
        assert words in page.get_by_role("status").inner_text()


def test_the_view_is_in_the_url_for_each_run_of_a_page(browse, analysis):
    page = browse(analysis("three"), analysis("gemm"))
    second = page.locator("#run-2")
    second.get_by_role("searchbox").fill("tiled size<=512")
    second.get_by_role("button", name="time_us", exact=True).dblclick()
    figure(page, "throughput").last.get_by_role("button", name="cublas").click()
    second.locator("tbody tr").nth(2).click()
    page.locator("nav a").first.click()
    before = second.locator(".points tbody").inner_html(), second.locator(".gone").count()
    page.reload()
    assert (second.locator(".points tbody").inner_html(), second.locator(".gone").count()) == before
    assert page.get_by_role("status").all_inner_texts() == ["3 of 3 points", "6 of 75 points"]


def test_copied_rows_are_those_of_the_export(browse, recorded):
    run, name = recorded("gemm"), '=cmd,"x"'
    renamed = tuple(replace(each, kernel=name) if each.kernel == "naive" else each for each in run.results)
    page = browse(analysis := Analysis(replace(run, results=renamed)))
    page.evaluate("addEventListener('copy', event => { window.copied = event.clipboardData.getData('text/plain'); })")
    page.get_by_role("searchbox").fill("cmd")
    page.get_by_role("button", name="Copy as CSV").click()
    copied, rows = pd.read_csv(io.StringIO(page.evaluate("copied"))), analysis.table.query("kernel == @name")
    assert set(copied.kernel) == {f"'{name}"}
    assert copied.time_us.tolist() == pytest.approx(rows.time_us.tolist(), rel=1e-5)


def test_on_a_phone_in_the_dark(browse, gemm):
    page = browse(gemm, viewport={"width": 390, "height": 800}, color_scheme="dark")
    assert page.evaluate("document.documentElement.scrollWidth <= 390")
    label = figure(page, "roofline").locator("text", has_text="FLOP per byte")
    assert label.bounding_box()["height"] >= 10
    assert label.evaluate("text => getComputedStyle(text).fill") == "rgb(228, 228, 228)"
    page.locator(".points .scroll").evaluate("box => { box.scrollLeft = 9999; }")
    lefts = [cell.bounding_box()["x"] for cell in page.locator(".points tbody tr").first.locator("td").all()[:3]]
    assert 0 < lefts[0] < lefts[1] < lefts[2] < 300


def test_each_column_explains_itself_and_a_bound_is_marked(browse, gemm):
    page = browse(gemm)
    page.get_by_role("button", name="sol_pct").focus()
    assert "speed of light" in page.locator(".meaning").inner_text()
    marked = {
        (tail.startswith("≥"), basis)
        for tail, basis in zip(*(column(page, n) for n in ("tail_pct", "tail_basis")), strict=True)
    }
    assert (True, "at least") in marked
    assert (False, "at least") not in marked


def test_a_printed_page_holds_every_row(browse, recorded):
    run = recorded("saxpy")
    page = browse(Analysis(replace(run, results=run.results * 3)))
    assert len(column(page, "kernel")) == 80
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    assert len(column(page, "kernel")) == 3 * len(run.results)
    box, table = (page.locator(each).bounding_box() for each in (".points .scroll", ".points table"))
    assert (table["height"] <= box["height"] + 1, table["width"] < 1000) == (True, True)


def test_two_runs_of_one_card(browse, recorded, scaled, tmp_path):
    base = recorded("gemm")
    factors = {40: 1.3, 50: 0.8}
    changed = tuple(scaled(each, factors.get(row, 1)) for row, each in enumerate(base.results))
    other = replace(base, header=replace(base.header, id="newer"), results=changed)
    page = browse(results.comparison_report(results.compared([Analysis(base), Analysis(other)], "ab", None), tmp_path))
    sides = [row.split("\t") for row in page.locator("table").first.locator("tr").all_inner_texts()[1:]]
    assert [side[:2] for side in sides] == [["base", base.header.id], ["other", "newer"]]
    assert sides[0][2].startswith(base.header.started[:10])
    first, second = page.locator(".changes li").all_inner_texts()
    assert (first.startswith(f"slower {base.results[40].kernel}"), "+30.0%" in first, "-20.0%" in second) == (True,) * 3
    assert column(page, "verdict")[:3] == ["slower", "faster", "same"]
    figure(page, "speedup").locator("use[style*='fill-opacity: 0;']").first.click(force=True)
    assert selected(page)["verdict"] in ("slower", "faster")


def test_across_cards_the_rule_is_stated_and_applied_where_a_roof_binds(browse, tmp_path):
    analyses = [Analysis(load_run(RESULTS / f"{card}/saxpy.jsonl")) for card in ("h100", "h200")]
    compared = results.compared(analyses, "ab", None)
    bound = analyses[0].table.bound.isin(["dram", "l2"]).sum()
    assert 0 < compared.table.scaling_pct.notna().sum() == bound < len(compared.table)
    page = browse(results.comparison_report(compared, tmp_path))
    assert "only for a point that reached 60% of its roof" in page.inner_text("body")
    figure(page, "rooflines").locator(".frame").press("End")
    tip = figure(page, "rooflines").locator(".tip").inner_text()
    assert re.search(r"TFLOP/s on NVIDIA H.00.*\n\w+, size=(67108864|268435456)", tip), tip


def test_a_history_leads_with_its_newest_regression(browse, recorded, scaled, tmp_path):
    run, history = recorded("gemm"), History()
    for night in range(20):
        factors = [3 if row < 15 and night >= 8 else 1.5 if (row, night) == (30, 19) else 1 for row in range(75)]
        started = (datetime(2027, 3, 1, tzinfo=UTC) + timedelta(night)).isoformat()
        times = tuple(map(scaled, run.results, factors))
        history.add(replace(run, header=replace(run.header, started=started), results=times))
    page = browse(results.history_report([history], comparison.frame(history.rows(), COLUMNS), tmp_path))
    assert (column(page, "change_pct")[:2], "+50.0%" in page.locator(".changes li").first.inner_text()) == (
        ["50", "200"],
        True,
    )
    texts = page.locator("svg text").all_text_contents()
    assert (f"{run.results[30].kernel}: slower by 50.0%" in texts, any("Mar" in text for text in texts)) == (True, True)
