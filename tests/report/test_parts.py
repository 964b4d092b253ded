from io import BytesIO
from itertools import combinations, pairwise

import numpy as np
import pytest
from PIL import Image

from audit.records.figures import Layer, Panel
from audit.report import selection
from audit.report.charts.drawing import as_png, draw
from audit.report.charts.layout import chart_of
from audit.report.charts.scales import scale_for
from audit.report.tables import layout
from audit.report.tables.table import ReportTable, numbers, words


def set_alone(column):
    return layout.fitted(ReportTable("", [column]))[0][0]


@pytest.mark.parametrize(
    ("values", "kind", "cells"),
    [
        ([1e-9, 0.0312, None], "p", ["<0.001", "0.031", "–"]),
        ([-1e-9, -2.5], "fixed", ["0.0000", "−2.5000"]),
        ([12.3456, -1.23456], "number", ["12.346", "−1.235"]),
        ([12345.6, 1234.5, 1.2346e-9], "number", ["12,346", "1,234", "1.235e−9"]),
        ([0.176, 0.0001], "percent", ["17.6%", "<0.1%"]),
    ],
)
def test_cells(values, kind, cells):
    assert set_alone(numbers("", values, kind)).cells == cells


def test_decimal_points_are_aligned_by_padding():
    assert set_alone(numbers("", [1200.0, 0.25, 3.5], "plain")).classes == ["n p5", "n p0", "n p2"]


def test_a_wide_table_is_split_and_loses_no_column():
    columns = [numbers(f"c{k}", [-12345.678], "fixed") for k in range(14)]
    parts = layout.fitted(ReportTable("", [words("Term", ["x"]), numbers("Empty", [None]), *columns]))
    assert len(parts) > 1 and all(part[0].heading == "Term" for part in parts)
    assert [column.heading for part in parts for column in part[1:]] == [f"c{k}" for k in range(14)]
    assert all(sum(column.width for column in part) == pytest.approx(100, abs=0.1) for part in parts)


@pytest.mark.parametrize(
    ("values", "kind", "labels"),
    [
        ([-1, 1], "linear", ["−1.0", "−0.5", "0", "0.5", "1.0"]),
        ([0, 4e6], "linear", ["0", "1m", "2m", "3m", "4m"]),
        ([0.01, 100], "log", ["0.01", "0.1", "1", "10", "100"]),
        ([18262, 19400], "date", ["2020", "2021", "2022", "2023"]),
        ([18262, 18265], "date", ["1 Jan", "2 Jan", "3 Jan", "4 Jan"]),
    ],
)
def test_ticks(values, kind, labels):
    assert [label for _, label in scale_for(values, kind, 6).ticks] == labels


@pytest.mark.parametrize("kind", ["linear", "log", "date"])
@pytest.mark.parametrize(
    "values", [[], [None], [0], [5, 5], [-3, 1e-300], [1e9, 1e9 + 1e-3], [-1e200, 1e200], [1e-40, 3e-40]]
)
def test_any_values_get_an_axis_with_distinct_ticks(values, kind):
    labels = [label for _, label in scale_for(values, kind, 5).ticks]
    assert 0 < len(labels) <= 8
    assert all(one != next_one for one, next_one in pairwise(labels))


@pytest.mark.parametrize(
    "mark",
    [
        Layer(kind="points", x=[8, None], y=[2, 1]),
        Layer(kind="density", x=[0, 7.5, 8.5], y=[1.5, 2.5, 10], counts=[[0, 50], [0, 0]]),
        Layer(kind="intervals", x=[8], y=[2], low=[7.5], high=[8.5]),
    ],
)
def test_marks_are_drawn_where_the_axes_say(mark):
    chart = chart_of(Panel(layers=[Layer(kind="rule", role="reference", x=[0, 10], y=[0, 10]), mark]), "half")
    pixels = np.asarray(Image.open(BytesIO(as_png(draw(chart)))).convert("RGB"), dtype=int)
    rows, columns = np.nonzero(pixels[..., 2] - pixels[..., 0] > 50)
    assert columns.mean() / pixels.shape[1] == pytest.approx(chart.x.share(8), abs=0.005)
    assert 1 - rows.mean() / pixels.shape[0] == pytest.approx(chart.y.share(2), abs=0.005)


def test_names_of_points_stay_apart_and_inside():
    layer = Layer(kind="points", x=[1, 1, 1, 0], y=[5, 5, 5, 0], names=["a", "b", "c"])
    chart = chart_of(Panel(layers=[layer]), "half")
    assert all(0 < name.y < 1 for name in chart.names)
    assert all(abs(a.y - b.y) * chart.height > 1 for a, b in combinations(chart.names, 2))


def test_a_narrowed_figure_keeps_each_estimate_with_its_candidate(awkward):
    def estimates(figures):
        panel = figures[0].panels[0]
        layer = next(layer for layer in panel.layers if layer.kind == "intervals")
        return {panel.categories[int(y)]: ends for y, *ends in zip(layer.y, layer.x, layer.low, strict=True)}

    everyone, few = (estimates(selection.narrowed(awkward.comparison.figures, awkward, most)) for most in (12, 3))
    assert len(few) == 3 and awkward.proposed in few
    assert all(everyone[name] == ends for name, ends in few.items())
