"""Any text gives a design or an AuditError: no other exception, no warning and no side effect."""

import random
from pathlib import Path

import numpy as np
import pytest

from audit.common.errors import AuditError
from audit.formula import syntax
from audit.formula.functions import PARAMETERS
from audit.formula.parser import parse_expression
from audit.plan.loading import make_plan
from audit.records.encoding import Encoding
from audit.study import models
from audit.tables.read import read_table
from audit.tables.table import Wanted

pytestmark = pytest.mark.filterwarnings("error")

COLUMNS = ["x", "z", "w", "k", "g", "h", "flag", "day", "m", "y"]
CONSTANTS = ["0", "1", "2", "3", "0.5", "-1", "1e300", "1e-300", "TRUE", "F", "Inf", "np.inf", "pi", "'a'", "''"]
CONSTANTS += ["'2024-06-01'", "c(3, 5, 7)", "c(-Inf, 5, Inf)", "c()", "1:3", "['a', 'b']", "."]
OPERATORS = [*syntax.PRECEDENCE, *"++++**::"]
JUNK = [*"()[]{}~,=.`'\"\\$#@!\n\0\u2212µ", "open('made', 'w')", "__import__('os')", "lambda: 0", ".mean()", "Q("]


def expression(rng, depth):
    kind = rng.random() if depth else rng.random() * 0.35
    if kind < 0.35:
        return rng.choice(COLUMNS if kind < 0.29 else CONSTANTS)
    if kind < 0.6:
        return rng.choice(["{} {} {}", "({} {} {})", "I({} {} {})"]).format(
            expression(rng, depth - 1), rng.choice(OPERATORS), expression(rng, depth - 1)
        )
    if kind < 0.65:
        return rng.choice("-!+") + expression(rng, depth - 1)
    function = rng.choice(list(PARAMETERS))
    given = [expression(rng, depth - 1)]
    for parameter in PARAMETERS[function].split()[1:]:
        if not parameter.endswith("?") or rng.random() < 0.3:
            given.append(f"{parameter.rstrip('?')}={rng.choice(CONSTANTS + COLUMNS[:5])}")
    return f"{function}({', '.join(given)})"


def any_text(rng):
    text = expression(rng, rng.randint(1, 3))
    at = rng.randrange(len(text))
    return text[:at] + rng.choice(JUNK) + text[at + rng.randint(0, 1) :] if rng.random() < 0.15 else text


@pytest.fixture
def prepared(monkeypatch, tmp_path):
    """The table is read once, which makes room for thousands of cases."""
    wanted = Wanted(labels=frozenset(COLUMNS), everything=True)
    table = read_table(Path(__file__).with_name("train.csv"), wanted)
    monkeypatch.setattr(models, "read_with_scores", lambda *_: table)
    monkeypatch.chdir(tmp_path)

    def prepared(formula, **options):
        try:
            return models.prepare("", make_plan(None, [formula], {"time": "day", **options})).models[0]
        except AuditError:
            return None
        except Exception as error:
            raise AssertionError((formula, options)) from error

    return prepared


@pytest.mark.parametrize("place", ["y ~ {}", "{} ~ x", "where"])
def test_any_text_gives_a_design_or_a_refusal(place, prepared, tmp_path):
    rng, accepted = random.Random(place), 0
    for _ in range(1500):
        text = any_text(rng)
        model = prepared("y ~ x", where=text) if place == "where" else prepared(place.format(text))
        if model is not None:
            accepted += 1
            rows = np.flatnonzero(model.usable.mask)
            assert np.isfinite(model.design.block(rows)).all(), text
            assert np.isfinite(model.y[rows]).all(), text
            assert Encoding.model_validate_json(model.encoding.model_dump_json()) == model.encoding, text
    assert accepted > 50
    assert not list(tmp_path.iterdir())


def test_the_text_of_a_tree_parses_back_to_it():
    """Stored encodings rest on this."""
    rng = random.Random(0)
    for _ in range(3000):
        tree = parse_expression(expression(rng, 4))
        assert parse_expression(syntax.text(tree)) == tree
