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
            "Other terms held fixed, one more unit of z goes with 2.00 lower y.",
        ),
        ("y ~ g", lambda f: 1 + 5 * (f.g == "c"), "with g = c rather than a go with 5.00 higher y"),
        ("y ~ 0 + g", lambda f: 1 + 5 * (f.g == "c"), "with g = c rather than a go with 5.00 higher y"),
        ("log(y) ~ x", lambda f: 1.5**f.x, "One more unit of x goes with 50.0% higher geometric-mean y"),
        ("log10(y) ~ x", lambda f: 0.8**f.x, "20.0% lower"),
        ("y ~ log(w)", lambda f: 100 * np.log(f.w), "1% more w goes with 0.995 higher y"),
        ("log(y) ~ log2(w)", lambda f: f.w**2, "1% more w goes with 2.01% higher"),
        (
            "y ~ x * g",
            lambda f: f.x * (1 + 2 * (f.g == "b")),
            "1.00 higher y where g = a, 3.00 higher y where g = b",
        ),
        ("y ~ w + I(w^2)", lambda f: 9 - (f.w - 2) ** 2, "Read w and I(w^2) together."),
        ("y ~ w + I(w^2)", lambda f: 9 - (f.w - 2) ** 2, "highest near 2.0"),
    ],
)
def test_linear_readings(formula, response, words):
    assert words in sentences(formula, response)


def test_a_log_link_is_read_as_a_ratio():
    assert "25.0% higher expected y" in sentences("y ~ x", lambda f: 1.25**f.x, family="gamma")


def test_a_square_is_never_read_alone():
    assert "one more unit" not in sentences("y ~ x + I(x^2)", lambda f: f.x + f.x**2).lower()
