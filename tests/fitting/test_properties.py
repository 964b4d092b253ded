"""What must not change a result: the order of rows, the units of a column, the size of a block."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from audit.numerics import blocks
from tests.fitting.tools import audited, estimates, simulated

SETTINGS = {
    "plain": (["y ~ x + g", "y ~ x * z + g + u"], {}),
    "weighted-clusters": (["y ~ x + g", "log(y) ~ x + z"], {"weights": "w", "cluster": "firm"}),
    "series": (["y ~ x + lag(x) + z"], {"time": "t"}),
    "logistic": (["event ~ x + g", "event ~ x + z + u"], {"cluster": "firm"}),
    "poisson": (["claims ~ x + z + offset(log(w))"], {"family": "poisson", "time": "t", "hac_lags": 70}),
    "ridge": ([{"formula": "y ~ x + z + u", "penalty": {"alpha": "cv"}}], {}),
}
each_setting = pytest.mark.parametrize(("formulas", "options"), SETTINGS.values(), ids=SETTINGS)


def table(seed):
    frame = simulated(400, seed)
    frame.loc[::37, "u"] = np.nan
    return frame


def numbers(value):
    if isinstance(value, dict):
        return [n for key, item in value.items() if key not in ("figures", "durbin_watson") for n in numbers(item)]
    if isinstance(value, list | tuple):
        return [number for item in value for number in numbers(item)]
    return [np.nan if value is None else value] if isinstance(value, int | float | None) else []


def assert_same(ours, theirs):
    parts = {"specifications", "comparison", "findings"}
    assert_allclose(
        numbers(ours.model_dump(include=parts)), numbers(theirs.model_dump(include=parts)), rtol=1e-6, atol=1e-9
    )
    assert [f.status for f in ours.findings] == [f.status for f in theirs.findings]


@each_setting
@pytest.mark.parametrize("seed", [1, 2])
def test_row_order(formulas, options, seed):
    frame = table(seed)
    assert_same(
        audited(frame.sample(frac=1, random_state=seed), formulas, **options), audited(frame, formulas, **options)
    )


@each_setting
def test_block_size_and_threads(monkeypatch, formulas, options):
    whole = audited(table(3), formulas, **options)
    for name, value in (("BLOCK_CELLS", 0), ("FEWEST_BLOCK_ROWS", 14), ("THREADED_FROM_ROWS", 0)):
        monkeypatch.setattr(blocks, name, value)
    assert_same(audited(table(3), formulas, **options), whole)


@each_setting
@pytest.mark.parametrize("factor", [1e-7, 3e9])
def test_units(formulas, options, factor):
    frame = table(4)
    plain, scaled = (audited(frame.assign(x=frame.x * k), formulas, **options) for k in (1, factor))
    # Showing what units do to a raw penalty is that check's job.
    ours, theirs = ([f.status for f in r.findings if f.check != "penalty-sensitivity"] for r in (scaled, plain))
    assert ours == theirs
    assert_allclose(*([c.cv_loss for c in report.comparison.candidates] for report in (scaled, plain)), rtol=1e-6)
    for ours, theirs in zip(scaled.specifications, plain.specifications, strict=True):
        per_unit = [factor if "x" in c.name else 1 for c in ours.coefficients]
        assert_allclose(estimates(ours) * per_unit, estimates(theirs), rtol=1e-6)
        assert_allclose(*(numbers([[c.p_value, c.vif] for c in s.coefficients]) for s in (ours, theirs)), rtol=1e-5)
