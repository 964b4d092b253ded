"""Where a panel's parts go. The marks become a picture; every label stays text, set by the templates.

Lengths are in ems of the labels' type, so a panel scales as one piece.
"""

import math
from dataclasses import dataclass
from hashlib import sha256
from typing import Literal

from audit.records.figures import Layer, Panel
from audit.report.charts.scales import Scale, scale_for
from audit.report.text import breadth, clip

Size = Literal["half", "third"]

_WIDTHS: dict[Size, float] = {"half": 36, "third": 23.4}
_HEIGHTS: dict[Size, float] = {"half": 17.5, "third": 12.5}
_CHARACTER = 0.64  # a digit, which is wider than the average letter
_LINE = 1.2
_RIGHT_MARGIN = 1.2

INK = "#1c2530"
BLUE = "#2f6a9f"
GREY = "#6b7683"
PALE = "#dde4ec"
ACCENT = "#c8500a"


@dataclass(frozen=True)
class Pen:
    colour: str
    dash: Literal["solid", "dashed", "dotted"] = "solid"
    width: float = 1.3  # points
    marker: Literal["o", "D", "^"] = "o"


# Neighbours differ in dash or marker as well as hue, for colour-blind readers and greyscale printers.
_SERIES = (
    Pen(ACCENT, marker="D"),
    Pen("#17456e", "dashed", marker="^"),
    Pen("#00795a", "dotted"),
    Pen("#7db8e0"),
    Pen("#a8548a", "dashed", marker="D"),
    Pen(INK, "dotted", marker="^"),
)
_ROLES = {"data": Pen(BLUE, width=0.5), "reference": Pen(GREY, "dashed", 0.7), "alert": Pen(ACCENT, marker="D")}


@dataclass(frozen=True)
class PointLabel:
    """A label beside a point. `x` and `y` are shares of the plot."""

    text: str
    x: float
    y: float


@dataclass(frozen=True)
class Chart:
    panel: Panel
    size: Size
    x: Scale
    y: Scale
    gutter: float  # left of the plot, for the y labels
    height: float  # of the plot
    categories: list[str]

    @property
    def width(self) -> float:
        return _WIDTHS[self.size] - self.gutter - _RIGHT_MARGIN

    @property
    def key(self) -> str:
        """Equal for charts that look the same, in any process."""
        marks = self.panel.model_dump_json(include={"layers", "x_scale"})
        return sha256(ascii((self.size, marks, self.categories)).encode()).hexdigest()[:20]

    @property
    def strokes(self) -> list[tuple[Layer, Pen]]:
        strokes = []
        series = 0
        for layer in self.panel.layers:
            strokes.append((layer, _ROLES.get(layer.role) or _SERIES[series % len(_SERIES)]))
            series += layer.role == "fit"
        return strokes

    @property
    def names(self) -> list[PointLabel]:
        """From the edges inwards, each moved towards the middle where it would overprint."""
        line = _LINE / self.height
        placed = list[PointLabel]()
        names = [
            PointLabel(clip(text, 20), self.x.share(x), self.y.share(y))
            for layer in self.panel.layers
            for text, x, y in zip(layer.names, layer.x, layer.y, strict=False)
        ]
        for name in sorted((n for n in names if math.isfinite(n.x + n.y)), key=lambda name: -abs(name.y - 0.5)):
            y = name.y
            step = math.copysign(line / 4, 0.5 - name.y)
            while any(abs(other.y - y) < line and abs(other.x - name.x) < 0.9 for other in placed):
                y += step
            placed.append(PointLabel(name.text, name.x, y))
        return placed


def chart_of(panel: Panel, size: Size) -> Chart:
    if panel.categories:
        gutter, row, categories = _category_room(panel.categories, _WIDTHS[size] * 0.48)
        y = Scale(len(categories) - 0.5, -0.5, False, [])
        height = row * len(categories)
    else:
        categories = []
        height = _HEIGHTS[size]
        y = scale_for((value for layer in panel.layers for value in _heights(layer)), "linear", round(height / 3))
        gutter = 1 + _CHARACTER * max(3, *(len(label) for _, label in y.ticks), 0)
    room = max(3, round((_WIDTHS[size] - gutter) / 4.8))
    x = scale_for((value for layer in panel.layers for value in _spans(layer)), panel.x_scale, room)
    return Chart(panel, size, x, y, gutter, height, categories)


def _category_room(labels: list[str], most: float) -> tuple[float, float, list[str]]:
    """The gutter, the height of a row, and the labels as they fit in up to four lines."""
    per_line = int((most - 1) / _CHARACTER)
    longest = max(map(breadth, labels))
    lines = 1 if longest <= per_line else min(4, math.ceil(longest / (per_line * 0.85)))
    gutter = min(most, 1.6 + _CHARACTER * longest)
    return gutter, lines * _LINE + 0.7, [clip(label, int(per_line * 3.4)) for label in labels]


def _spans(layer: Layer) -> list[float | None]:
    return [*layer.x, *layer.low, *layer.high] if layer.kind == "intervals" else layer.x


def _heights(layer: Layer) -> list[float | None]:
    return [*layer.y, *layer.low, *layer.high] if layer.kind == "band" else layer.y
