"""Plot data in a few generic shapes. Its size is bounded whatever the number of rows."""

from typing import Literal

from audit.records.base import Number, Record


class Layer(Record):
    """One set of marks. `kind` says which fields are filled.

    points:    x, y, and `names` beside the points where given
    line:      x, y
    band:      x, low, high
    density:   x and y as cell edges; `counts[row of y][column of x]`
    intervals: x as estimates, with low and high where known; y as positions in the panel's `categories`
    rule:      horizontal lines at each y, vertical lines at each x
    """

    kind: Literal["points", "line", "band", "density", "intervals", "rule"]
    role: Literal["data", "fit", "reference", "alert"] = "data"
    label: str | None = None
    of_rows: bool = False  # each mark may be one row of the data
    x: list[Number] = []
    y: list[Number] = []
    low: list[Number] = []
    high: list[Number] = []
    names: list[str] = []
    counts: list[list[int]] = []


class Panel(Record):
    title: str = ""
    x_label: str = ""
    y_label: str = ""
    x_scale: Literal["linear", "log", "date"] = "linear"  # dates are days since 1970
    categories: list[str] = []  # labels of the y positions 0, 1, ..., top down
    layers: list[Layer]


class Figure(Record):
    name: str
    title: str
    look_for: str
    shows: str
    panels: list[Panel]
