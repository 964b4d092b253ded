from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from audit.plan.loading import make_plan
from audit.study.models import prepare


@pytest.fixture
def train():
    return pd.read_csv(Path(__file__).with_name("train.csv"), parse_dates=["day"])


@pytest.fixture
def model():
    """A formula made ready to fit."""
    return lambda data, formula, **options: prepare(data, make_plan(None, [formula], options)).models[0]


@pytest.fixture
def design(model):
    """A formula's design as a frame, indexed by the positions of the rows that it uses."""

    def design(data, formula, **options):
        built = model(data, formula, **options)
        rows = np.flatnonzero(built.usable.mask)
        return pd.DataFrame(built.design.block(rows).T, index=rows, columns=built.design.names)

    return design
