"""Sentences that read coefficients, on data whose coefficients are known almost exactly."""

import numpy as np
import pytest

from tests.fitting.tools import fitted, simulated


def sentences(formula, response, **options):
    frame = simulated(400).assign(y=lambda f: response(f) * (1 + 1e-7 * f.u))
    return " ".join(reading.sentence for reading in fitted(frame, formula, **options).interpretations)


@pytest.mark.parametrize(
    ("formula", "response", "words"),
    [
        (
            "y ~ x + z",
            lambda f: 3 * f.x - 2 * f.z,
            "Other terms held fixed, one more unit of z goes with y lower by 2.00.",
        ),
        ("y ~ g", lambda f: 1 + 5 * (f.g == "c"), "with g = c rather than a go with y higher by 5.00"),
        ("y ~ 0 + g", lambda f: 1 + 5 * (f.g == "c"), "with g = c rather than a go with y higher by 5.00"),
        ("log(y) ~ x", lambda f: 1.5**f.x, "One more unit of x goes with y 50.0% higher"),
        ("log10(y) ~ x", lambda f: 0.8**f.x, "y 20.0% lower"),
        ("y ~ log(w)", lambda f: 100 * np.log(f.w), "1% more w goes with y higher by 0.995"),
        ("log(y) ~ log2(w)", lambda f: f.w**2, "1% more w goes with y 2.01% higher"),
        (
            "y ~ x * g",
            lambda f: f.x * (1 + 2 * (f.g == "b")),
            "higher by 1.00 where g = a, y higher by 3.00 where g = b",
        ),
        ("y ~ w + I(w^2)", lambda f: 9 - (f.w - 2) ** 2, "Read w and I(w^2) together."),
        ("y ~ w + I(w^2)", lambda f: 9 - (f.w - 2) ** 2, "highest near 2.0"),
    ],
)
def test_linear_readings(formula, response, words):
    assert words in sentences(formula, response)


def test_a_log_link_is_read_as_a_ratio():
    assert "expected y 25.0% higher" in sentences("y ~ x", lambda f: 1.25**f.x, family="gamma")


def test_a_square_is_never_read_alone():
    assert "one more unit" not in sentences("y ~ x + I(x^2)", lambda f: f.x + f.x**2).lower()
