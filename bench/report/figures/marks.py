"""Which rows of its table a figure's marks stand for, so that a page can name, dim and hide them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import NDArray

Drawn = TypeVar("Drawn", bound=Artist)
# For a mark that stands for no row.
NO_ROW = -1
# Of more marks than this in one series, only one is drawn in each square of this many points.
CROWDED = 300
CELL_PT = 1.5
SVG_DPI = 72


@dataclass(frozen=True)
class Marks:
    """A line has a row for each of its points. Any other artist has `boxes`: left, bottom, right and top, as data.

    `notes` say what each mark shows beyond its row. A legend hides all that has the same `kernel`.
    """

    kernel: str | None
    rows: Sequence[int]
    notes: Sequence[str] = ()
    boxes: Sequence[Sequence[float]] = ()


_tagged: WeakKeyDictionary[Artist, Marks] = WeakKeyDictionary()


def tag(
    artist: Drawn,
    kernel: str | None,
    rows: Iterable[int] = (),
    notes: Iterable[str] = (),
    boxes: Iterable[Sequence[float]] = (),
) -> Drawn:
    _tagged[artist] = Marks(kernel, [int(row) for row in rows], list(notes), list(boxes))
    return artist


def kernel_of(artist: Artist) -> str | None:
    return _tagged[artist].kernel if artist in _tagged else None


def located(figure: Figure, prefix: str) -> dict[str, list[dict[str, Any]]]:
    """The series and legend entries of a figure that has been laid out, with the ids and places that its SVG has."""
    series, keys = list[dict[str, Any]](), list[dict[str, Any]]()
    for axes in figure.axes:
        for artist in (each for each in axes.get_children() if each in _tagged):
            marks = _tagged[artist]
            artist.set_gid(name := f"{prefix}-{len(series)}")
            found = {"id": name, "kernel": marks.kernel, "rows": marks.rows, "notes": marks.notes}
            if marks.boxes:
                found["boxes"] = _in_svg(figure, axes, np.reshape(marks.boxes, (-1, 2))).reshape(-1, 4).tolist()
            elif marks.rows and isinstance(artist, Line2D):
                places = _in_svg(figure, axes, np.asarray(artist.get_xydata()))
                found["places"] = places.tolist()
                _thin(artist, places)
            series.append(found)
    for text in (text for legend in figure.legends for text in legend.get_texts() if kernel_of(text)):
        text.set_gid(name := f"{prefix}-key-{len(keys)}")
        keys.append({"id": name, "kernel": kernel_of(text)})
    return {"series": series, "keys": keys}


def _in_svg(figure: Figure, axes: Axes, data: NDArray[Any]) -> NDArray[Any]:
    """What cannot be drawn lies far outside."""
    across, up = axes.transData.transform(data).T * SVG_DPI / figure.dpi
    places = np.column_stack([across, figure.get_figheight() * SVG_DPI - up])
    return np.where(np.isfinite(places), places.round(1), -999)


def _thin(line: Line2D, places: NDArray[Any]) -> None:
    if len(places) > CROWDED and line.get_markevery() is None:
        line.set_markevery(sorted(np.unique((places // CELL_PT) @ [1, 1j], return_index=True)[1].tolist()))
