import itertools
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from bench.analysis.table import Analysis
from bench.report.page import write_report


@pytest.fixture
def analysis(recorded):
    """A recorded run; or the gemm run cut to `three` points, or its points repeated under new labels to `many`."""

    def analysis(name):
        if name not in ("three", "many", "unknown card"):
            return Analysis(recorded(name))
        run = recorded("gemm")
        if name == "three":
            return Analysis(replace(run, results=run.results[:3]))
        if name == "unknown card":
            gpu = replace(run.gpu, peak_gb_per_s=None, peak_tflop_per_s={})
            return Analysis(replace(run, segments=(replace(run.segments[0], gpu=gpu),)))
        labels = itertools.product(range(20), range(1, 51), range(1, 11))
        results = [
            replace(result, kernel=f"_a_rather_long_kernel_name_{kernel}", params={"size": 64 * size, "block": block})
            for (kernel, size, block), result in zip(labels, itertools.cycle(run.results))
        ]
        return Analysis(replace(run, results=tuple(results)))

    return analysis


@pytest.fixture(scope="module")
def chromium():
    api = pytest.importorskip("playwright.sync_api")
    if not (program := next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)):
        pytest.skip("needs Chromium on PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def browse(chromium, tmp_path):
    """Opens a page, or the report of some runs, alone in a folder. Then checks that it asked for and raised nothing."""
    problems, contexts = [], []

    def browse(*subjects, **options):
        written = subjects[0] if isinstance(subjects[0], Path) else write_report(subjects, tmp_path / "report")
        contexts.append(chromium.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", lambda dialog: problems.append(dialog))
        page.on("request", lambda request: "alone.html" in request.url[:300] or problems.append(request.url[:80]))
        page.goto(Path(shutil.copy(written, tmp_path / "alone.html")).as_uri())
        return page

    yield browse
    for context in contexts:
        context.close()
    assert not problems
