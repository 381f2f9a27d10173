import itertools
from dataclasses import replace

import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, Bbox

from bench.analysis.table import Analysis
from bench.report.exploring import styled
from bench.report.figures import roofline, timeline
from bench.report.figures.marks import kernel_of, located
from bench.report.page import drawing

ORDINARY = {"roofline", "throughput", "waves"}


def outlines(figure, monkeypatch):
    """The rectangle of every label that is really drawn, turned as it is."""
    drawn, draw = {}, Text.draw
    canvas = FigureCanvasAgg(figure)
    canvas.draw()

    def spy(text, renderer):
        if text.get_visible() and text.get_text().strip():
            box, angle = text.get_window_extent(renderer), text.get_rotation()
            if angle % 90:
                width, height, _ = renderer.get_text_width_height_descent(
                    text.get_text(), text.get_fontproperties(), False
                )
                place = (
                    Affine2D().translate(-width / 2, -height / 2).rotate_deg(angle).translate(*box.get_points().mean(0))
                )
                drawn[text] = Path(place.transform(Bbox.from_bounds(0, 0, width, height).corners()[[0, 1, 3, 2, 0]]))
            else:
                drawn[text] = Path(box.padded(-1).corners()[[0, 1, 3, 2, 0]])
        draw(text, renderer)

    with monkeypatch.context() as patch:
        patch.setattr(Text, "draw", spy)
        canvas.draw()
    return drawn


@pytest.mark.parametrize(
    ("name", "figures"),
    [
        *((name, ORDINARY | {"blocks"}) for name in ("gemm", "saxpy", "vector_add", "many", "unknown card")),
        ("gemm_ncu", ORDINARY | {"blocks", "hierarchy"}),
        *((name, ORDINARY) for name in ("three", "gemm_shapes", "tensor_gemm", "intensity")),
        ("launch", {"throughput", "waves"}),
        ("waves", ORDINARY | {"staircase"}),
        ("waves_trace", ORDINARY | {"timeline"}),
    ],
)
def test_no_label_overlaps_another_or_leaves_the_figure(analysis, monkeypatch, name, figures):
    seen = set()
    for plot in styled(drawing(analysis(name))):
        seen.add(plot.name)
        labels = outlines(plot.figure, monkeypatch)
        assert len(labels) > 5
        pairs = itertools.combinations(labels, 2)
        assert not [(plot.name, a, b) for a, b in pairs if labels[a].intersects_path(labels[b])]
        page = plot.figure.bbox.padded(1)
        assert not [(plot.name, text) for text, path in labels.items() if page.count_contains(path.vertices) < 5]
    assert seen == figures


def marks_of(plot):
    plot.figure.draw_without_rendering()
    return [series for series in located(plot.figure, "")["series"] if series["rows"]]


@pytest.mark.parametrize("name", ["waves", "waves_trace", "gemm", "launch", "transpose_ncu"])
def test_no_kernel_is_dropped_silently(analysis, name):
    table = analysis(name).table
    for plot in styled(drawing(analysis(name))):
        drawn = {table.kernel[row] for series in marks_of(plot) for row in series["rows"]}
        assert plot.name == "blocks" or all(kernel in drawn or kernel in plot.caption for kernel in table.kernel)


def test_no_busy_sm_is_drawn_idle(analysis):
    found = analysis("waves_trace")
    (plot,) = styled([timeline.draw(found)])
    trace, image = found.run.traces[found.run.results[0].key], plot.figure.axes[0].images[0]
    late = {sm for sm, start in zip(trace.sm, trace.start_ns, strict=True) if start > 20_000}
    busy = image.get_array()[:, 3 * timeline.STEPS // 4, 0] == 0
    assert set(busy.nonzero()[0]) == late
    plot.figure.draw_without_rendering()
    assert plot.figure.axes[0].get_window_extent().height > 2 * len(busy)


def test_a_roofline_suits_its_data(analysis):
    (stack,) = styled([roofline.draw(analysis("saxpy"))])
    assert {len(series["rows"]) for series in marks_of(stack)} == {1}
    (shapes,) = styled([roofline.draw(analysis("gemm_shapes"))])
    assert {line.get_linestyle() for line in shapes.figure.axes[0].lines if kernel_of(line)} == {"None"}
    run = analysis("gemm").run
    untimed = tuple(replace(result, status="untimed", time_us=None) for result in run.results)
    dry = replace(run, results=untimed, segments=(replace(run.segments[0], device="emulator"),), ceilings={})
    (floors,) = styled([roofline.draw(Analysis(dry))])
    assert floors.figure.legends[0].get_texts()[0].get_text() == "naive and 6 more"
