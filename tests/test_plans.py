import re
import tomllib
from pathlib import Path

import pandas as pd
import pytest

import audit
from audit.common.errors import AuditError
from audit.plan.loading import make_plan
from audit.records.plan import Comment, Penalty, Plan, Spec, Waiver

DOCS = Path(__file__).parents[1] / "docs"
SPEC = '\n[[spec]]\nformula = "y ~ x"\n'
WAIVER = '[[waiver]]\ncheck = "rank"\nreason = "Known."\napprover = "Model risk"\n'


@pytest.fixture
def plan_file(tmp_path):
    def plan_file(text):
        (path := tmp_path / "plan.toml").write_text(text)
        return path

    return plan_file


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('wieghts = "w"' + SPEC, "unknown key 'wieghts'. Did you mean 'weights'?"),
        ('fail-on = "warn"' + SPEC, "Did you mean 'fail_on'?"),
        ('[[spec]]\nformla = "y ~ x"', "in spec no. 1. Did you mean 'formula'?"),
        ('formula = "y ~ x"', "belongs under [[spec]]"),
        (SPEC + 'cluster = "g"', "belongs at the top"),
        (SPEC + '[thresholds.collinearity]\nse = "HC1"', "belongs at the top"),
        (SPEC + "alpha = 1", "belongs in a specification's penalty"),
        (SPEC + "penalty = { lambda = 1 }", "The keys are l1_ratio, alpha, C."),
        ('[spec]\nformula = "y ~ x"', "[[spec]]"),
        ('[[spec]]\nname = "a"', "'formula' is missing in spec no. 1"),
        (SPEC + 'penalty = { alpha = "CV" }', """alpha cannot be 'CV'. It should be a number above 0, or "cv"."""),
        (SPEC + "penalty = { alpha = true }", "alpha cannot be true"),
        (SPEC + "penalty = { l1_ratio = 2 }", "l1_ratio cannot be 2"),
        (SPEC + 'expected_signs = { x = "up" }', "'+' or '-'"),
        ("seed = true" + SPEC, "seed cannot be true"),
        ("seed = " + "9" * 5000 + SPEC, "not valid TOML"),
        ('se = "hc3"' + SPEC, "'HC3'"),
        ("focal = 3" + SPEC, "a list"),
        ("format = []" + SPEC, "not be empty"),
        ('test = "a\\u0000"' + SPEC, "null character"),
        (SPEC + "[thresholds.collinearity]\nwarn = nan", "finite"),
        (SPEC + WAIVER, "'expires' is missing"),
        (SPEC + WAIVER + 'expires = "31/12/2027"', "a date, as in"),
        (SPEC + WAIVER + 'expires = 2027-12-31\nspec = "B"', "no specification has that name"),
        ('proposed = "leen"' + SPEC + 'name = "lean"', "Did you mean 'lean'?"),
        (2 * (SPEC + 'name = "a"'), "Two specifications"),
        (101 * SPEC, "the limit is 100"),
        ('se = "cluster"' + SPEC, "--cluster"),
        ("hac_lags = 2" + SPEC, "--time"),
        ("title = Sales", "not valid TOML"),
        ("", "no specification"),
    ],
    ids=lambda text: text[-40:],
)
def test_a_faulty_plan(text, message, plan_file):
    with pytest.raises(AuditError, match=re.escape(message)):
        make_plan(plan_file(text), [], {})


@pytest.mark.parametrize(
    "value", ["[[1]]", "{ a = { b = [] } }", "-1.5", "true", "2027-01-01T10:00:00", "[true]", "{ a = true }"]
)
def test_every_key_refuses_a_wrong_type_by_name(value, plan_file):
    tables = [("{}" + SPEC, Plan), ("[[spec]]\n{}", Spec), (SPEC + "[spec.penalty]\n{}", Penalty)]
    for template, record in tables:
        for key in record.model_fields.keys() - {"true": {"challenger", "private"}, "-1.5": {"missing"}}.get(
            value, set()
        ):
            line = f"{key} = {value}"
            if record is Spec and key != "formula":
                line += '\nformula = "y ~ x"'
            with pytest.raises(AuditError, match=rf"{key}\b.* cannot be|unknown key"):
                make_plan(plan_file(line if key == "spec" else template.format(line)), [], {})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"thresholds": {"colinearity": {"warn": 5}}}, "Did you mean 'collinearity'?"),
        ({"thresholds": {"collinearity": {"wran": 5}}}, "no threshold 'wran'"),
        ({"focal": "xx"}, "Did you mean 'x'?"),
        ({"unavailable": "later"}, "no column 'later'"),
        ({"clusters": "x"}, "Did you mean 'cluster'?"),
        ({"link": "probit"}, "takes the identity link"),
        ({"weights": "x"}, "cannot be negative"),
        ({"family": "binomial"}, "5 classes"),
        ({"family": "poisson"}, "cannot be negative"),
        ({"family": "gamma", "where": "y >= 0"}, "above zero"),
        ({"family": "binomial", "where": "y == 3"}, "Too few rows"),
        ({"spec": [{"formula": "y ~ x", "penalty": {"C": 1}}]}, "takes alpha, not C"),
        ({"spec": [{"formula": "y ~ x", "penalty": {"l1_ratio": 1}}]}, "needs its strength"),
        ({"spec": [{"formula": "I(y > 9) ~ x"}]}, "one value"),
    ],
)
def test_settings_that_do_not_suit_the_data_or_the_checks(options, message):
    frame = pd.DataFrame({"y": [-1, 0, 3, 2, 5], "x": [-2, 1, 2, 4, 3]})
    with pytest.raises(AuditError, match=re.escape(message)):
        audit.run(frame, ["y ~ x"], **options)


def test_options_override_keys_and_add_specifications(plan_file):
    text = 'se = "HC1"\nseed = 4\ncluster = "g"\ntypes = { a = "text", b = "text" }' + SPEC + 'name = "A"'
    plan = make_plan(plan_file(text), ["y ~ z"], {"se": "HC0", "seed": 0, "cluster": None, "types": {"b": "date"}})
    assert (plan.se, plan.seed, plan.cluster, plan.types) == ("HC0", 0, "g", {"a": "text", "b": "date"})
    assert [(spec.name, spec.formula) for spec in plan.spec] == [("A", "y ~ x"), ("B", "y ~ z")]


def test_a_faulty_option_is_not_blamed_on_the_file(plan_file):
    with pytest.raises(AuditError, match=r"^The options: fail_on"):
        make_plan(plan_file(SPEC), [], {"fail_on": "always"})


def test_paths_count_from_the_plan_unless_they_are_options(plan_file, tmp_path):
    plan = make_plan(plan_file('test = "t.csv"\nout = "a"' + SPEC + 'claimed = "c.csv"'), [], {"out": Path("b")})
    assert (plan.test, plan.spec[0].claimed, plan.out) == (str(tmp_path / "t.csv"), str(tmp_path / "c.csv"), "b")


def test_short_forms(plan_file):
    plan = make_plan(plan_file('focal = "x"\nformat = "md, json"\nsheet = 2\nmissing = [-999]' + SPEC), [], {})
    assert (plan.focal, plan.format, plan.sheet, plan.missing) == (("x",), ("md", "json"), "2", ("-999",))


def test_the_page_on_plans_names_every_key_and_its_examples_are_one_plan(plan_file):
    page = (DOCS / "plan.md").read_text()
    keys = {key for record in (Plan, Spec, Penalty, Waiver, Comment) for key in record.model_fields}
    assert {key for key in keys if not re.search(rf"[`\[]{key}[`\].]", page)} == set()
    examples = "\n".join(re.findall(r"```toml\n(.*?)```", page, re.DOTALL))
    assert len(make_plan(plan_file(examples), [], {}).spec) == len(tomllib.loads(examples)["spec"])
