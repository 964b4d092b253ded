"""A chart's marks as a picture.

It draws on matplotlib's Agg renderer directly: a Figure with Axes takes several times as long, and would follow
the user's own matplotlib settings.
"""

from collections.abc import Iterable, Sequence
from io import BytesIO
from typing import Any

import numpy as np
from matplotlib.backend_bases import GraphicsContextBase
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.colors import to_rgb, to_rgba
from matplotlib.path import Path
from matplotlib.transforms import Affine2D
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from audit.records.figures import Layer
from audit.report.charts.layout import GREY, PALE, Chart, Pen
from audit.report.charts.scales import Scale

_DPI = 300
_POINT = _DPI / 72
_EM = 6.5 * _POINT  # as printed
_DASHES = {"solid": None, "dashed": [3.5, 2.2], "dotted": [1.1, 1.5]}
_MARKERS = {"o": Path.unit_circle(), "D": Path.unit_regular_polygon(4), "^": Path.unit_regular_polygon(3)}
_GRID = Pen("#e9edf1", width=0.5)
_AXIS = Pen(GREY, width=1)
_THIN = np.array(to_rgb("#c2d7ea"))
_DENSE = np.array(to_rgb("#1d4f7c"))
_BACK_TO_FRONT = ("band", "density", "points", "rule", "line", "intervals")


def draw(chart: Chart) -> Image.Image:
    canvas = _Canvas(chart)
    canvas.grid()
    for layer, pen in sorted(chart.strokes, key=lambda pair: (pair[0].role == "alert", _depth(pair[0]))):
        getattr(canvas, layer.kind)(layer, pen)
    canvas.stroke([(0, 0), (1, 0)], _AXIS)
    return Image.fromarray(np.asarray(canvas.renderer.buffer_rgba())).convert("RGB")


def as_jpeg(picture: Image.Image) -> bytes:
    """For the PDF. WeasyPrint embeds a JPEG as it is, and takes longer to encode PNGs anew than to set the pages."""
    file = BytesIO()
    picture.save(file, "JPEG", quality=80, subsampling=0, optimize=True)
    return file.getvalue()


def as_png(picture: Image.Image) -> bytes:
    """With a palette, which is a third the size of full colour."""
    picture = picture.quantize(64, Image.Quantize.FASTOCTREE)
    # Averaging leaves the background a shade off the paper's white.
    picture.putpalette([255 if level > 251 else level for level in picture.getpalette() or []])
    file = BytesIO()
    picture.save(file, "PNG", bits=8, compress_level=3)
    return file.getvalue()


def _depth(layer: Layer) -> int:
    return _BACK_TO_FRONT.index(layer.kind)


def _shares(scale: Scale, values: Iterable[float | None]) -> NDArray[np.float64]:
    return np.array([scale.share(value) for value in values], dtype=float)


class _Canvas:
    """One method for each kind of layer. Coordinates are shares of the plot."""

    def __init__(self, chart: Chart) -> None:
        self.chart = chart
        self.dense = any(layer.kind == "density" for layer in chart.panel.layers)
        width = round(chart.width * _EM)
        height = round(chart.height * _EM)
        self.renderer: Any = RendererAgg(width, height, _DPI)  # type: ignore[no-untyped-call]
        self.to_pixels = Affine2D().scale(width, height)
        self.fill([(0, 0), (1, 0), (1, 1), (0, 1)], (1, 1, 1, 1))

    def context(self, pen: Pen) -> GraphicsContextBase:
        context: GraphicsContextBase = self.renderer.new_gc()
        context.set_foreground(pen.colour)
        context.set_linewidth(pen.width)
        context.set_dashes(0, _DASHES[pen.dash])
        return context

    def stroke(self, vertices: ArrayLike, pen: Pen) -> None:
        self.renderer.draw_path(self.context(pen), Path(vertices), self.to_pixels)

    def fill(self, vertices: ArrayLike, colour: Sequence[float]) -> None:
        context = self.context(Pen(GREY, width=0))
        self.renderer.draw_path(context, Path(vertices), self.to_pixels, colour)

    def mark(self, places: NDArray[np.float64], pen: Pen, radius: float, opacity: float = 1) -> None:
        size = Affine2D().scale(radius * _POINT * (1 if pen.marker == "o" else 1.35))
        context = self.context(Pen(pen.colour, width=0))
        colour = to_rgba(pen.colour, opacity)
        self.renderer.draw_markers(context, _MARKERS[pen.marker], size, Path(places), self.to_pixels, colour)

    def places(self, x: Iterable[float | None], y: Iterable[float | None]) -> NDArray[np.float64]:
        return np.column_stack([_shares(self.chart.x, x), _shares(self.chart.y, y)])

    def rules(self, across: Iterable[float], up: Iterable[float], pen: Pen) -> None:
        for x in across:
            self.stroke([(x, 0), (x, 1)], pen)
        for y in up:
            self.stroke([(0, y), (1, y)], pen)

    def grid(self) -> None:
        chart = self.chart
        rows = _shares(chart.y, range(len(chart.categories)))
        self.rules((x for x, _ in chart.x.ticks), [*rows, *(y for y, _ in chart.y.ticks)], _GRID)

    def rule(self, layer: Layer, pen: Pen) -> None:
        self.rules(_shares(self.chart.x, layer.x), _shares(self.chart.y, layer.y), pen)

    def line(self, layer: Layer, pen: Pen) -> None:
        if layer.role == "fit" and self.dense:
            self.stroke(self.places(layer.x, layer.y), Pen("#ffffff", width=pen.width + 0.9))
        self.stroke(self.places(layer.x, layer.y), pen)

    def band(self, layer: Layer, _: Pen) -> None:
        outline = np.vstack([self.places(layer.x, layer.low), self.places(layer.x, layer.high)[::-1]])
        self.fill(outline[np.isfinite(outline).all(axis=1)], to_rgba(PALE, 0.8))

    def points(self, layer: Layer, pen: Pen) -> None:
        radius, opacity = (1.9, 1.0) if len(layer.x) <= 45 else (1.35, 0.8) if len(layer.x) <= 200 else (1.15, 0.5)
        if self.dense and layer.role == "data":
            radius = 1.0
            opacity = 0.55
        self.mark(self.places(layer.x, layer.y), pen, radius, opacity)

    def intervals(self, layer: Layer, pen: Pen) -> None:
        peers = [other for other in self.chart.panel.layers if other.kind == "intervals"]
        # Layers that share a row stand a little apart.
        shared = len({y for peer in peers for y in peer.y}) < sum(len(peer.y) for peer in peers)
        offset = (peers.index(layer) - (len(peers) - 1) / 2) * 0.6 / len(peers) if shared else 0
        rows = [(y or 0) + offset for y in layer.y]
        for row, low, high in zip(rows, layer.low, layer.high, strict=False):
            self.stroke(self.places([low, high], [row, row]), Pen(pen.colour, width=1.1))
        self.mark(self.places(layer.x, rows), pen, 2)

    def density(self, layer: Layer, _: Pen) -> None:
        counts = np.array(layer.counts)
        if not counts.any():
            return
        depth = (np.log(counts.clip(1)) / np.log(counts.max(initial=12)))[..., None]
        cells = np.dstack([_THIN + depth * (_DENSE - _THIN), counts > 0])
        corners = np.dstack(np.meshgrid(_shares(self.chart.x, layer.x), _shares(self.chart.y, layer.y)))
        context = self.context(Pen(GREY, width=0))
        (rows, columns) = counts.shape
        # No offsets, no antialiasing (which would show seams) and no edges.
        self.renderer.draw_quad_mesh(
            context, self.to_pixels, columns, rows, corners, np.zeros((1, 2)), Affine2D(), cells.reshape(-1, 4),
            False, np.zeros((0, 4)),
        )  # fmt: skip
