import itertools

import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, Bbox

from bench.report.page import plots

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
    for plot in plots(analysis(name)):
        seen.add(plot.name)
        labels = outlines(plot.figure, monkeypatch)
        assert len(labels) > 5
        pairs = itertools.combinations(labels, 2)
        assert not [(plot.name, a, b) for a, b in pairs if labels[a].intersects_path(labels[b])]
        page = plot.figure.bbox.padded(1)
        assert not [(plot.name, text) for text, path in labels.items() if page.count_contains(path.vertices) < 5]
    assert seen == figures
