import json
import os
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from typer.main import get_command

from audit import api, cli
from audit.checks.specification import normality
from audit.pipeline import catalogue

JSON_ONLY = ("--format", "json", "--out", "out")


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Runs the command in a folder that holds data.csv; gives its exit code, output and errors."""
    rng = np.random.default_rng(0)
    x, z = rng.uniform(1, 5, (2, 400))
    noise = rng.normal(size=400)
    frame = pd.DataFrame({"x": x, "z": z, "twice": 2 * x, "y": 3 * x + noise, "fan": 30 * x + noise * x**3})
    frame.to_csv(tmp_path / "data.csv", index=False)
    monkeypatch.chdir(tmp_path)

    def command(*words):
        monkeypatch.setattr(sys, "argv", ["audit", *words])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code, *capsys.readouterr()

    return command


def written(folder):
    return json.loads((folder / "out" / "report.json").read_text())


@pytest.mark.parametrize(
    ("formula", "fail_on", "verdict", "code"),
    [
        ("y ~ x", "warn", "pass", 0),
        ("y ~ x + z", "fail", "warn", 0),
        ("y ~ x + z", "warn", "warn", 1),
        ("y ~ x + twice", "fail", "fail", 1),
        ("y ~ x + twice", "never", "fail", 0),
    ],
)
def test_the_exit_code_follows_the_verdict(formula, fail_on, verdict, code, command, tmp_path):
    strict = "[thresholds.baseline-skill]\nwarn = 0.01" if "z" in formula else ""
    (tmp_path / "plan.toml").write_text(f"fail_on = 'never'\n{strict}")
    found, out, _ = command("run", "data.csv", "plan.toml", "-s", formula, "--fail-on", fail_on, *JSON_ONLY)
    assert (found, written(tmp_path)["verdict"]) == (code, verdict)
    assert out.startswith(verdict.upper())


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["run", "absent.csv", "-s", "y ~ x"], "absent.csv"),
        (["run", "data.csv"], "-s 'y ~ x'"),
        (["run", "data.csv", "y ~ x"], "after -s"),
        (["run", "plan.toml", "data.csv"], "before the plan"),
        (["run", "data.csv", "absent.toml"], "Cannot read absent.toml"),
        (["run", "data.csv", "-s", "y ~ xx"], "Did you mean 'x'?"),
        (["run", "data.csv", "-s", "y ~ (x"], "')'"),
        (["run", "data.csv", "-s", "y ~ \udcff"], "cannot be"),
        (["run", "data.csv", "-s", "y ~ x", "--where", "x > 5"], "No row"),
        (["run", "data.csv", "-s", "y ~ x", "--family", "logistic"], "'binomial'"),
        (["run", "data.csv", "-s", "y ~ x", "--types", "x"], "COLUMN=TYPE"),
        (["run", "data.csv", "-s", "y ~ x", "--test", "absent.csv"], "The test file"),
        (["init", "data.csv", "--response", "fann"], "Did you mean 'fan'?"),
        (["explain", "colinearity"], "Did you mean 'collinearity'?"),
    ],
)
def test_bad_input_gives_one_message_and_exit_2(words, message, command, tmp_path):
    code, out, err = command(*words, *(JSON_ONLY if words[0] == "run" else ()))
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert not list(tmp_path.glob("out/*"))


@pytest.mark.parametrize("words", [["run"], ["run", "data.csv", "--clustre", "x"], ["run", "data.csv", "--seed", "a"]])
def test_bad_usage_exits_with_2(words, command):
    code, _, err = command(*words)
    assert code == 2
    assert "Usage" in err


def test_a_defect_exits_with_3(command, monkeypatch):
    monkeypatch.setattr(api, "prepare", lambda *_: 1 / 0)
    code, _, err = command("run", "data.csv", "-s", "y ~ x", *JSON_ONLY)
    assert code == 3
    assert "defect" in err


def test_a_crashed_check_exits_with_3_whatever_fail_on_says(command, monkeypatch):
    monkeypatch.setattr(normality, "Judgement", None)
    code, out, _ = command("run", "data.csv", "-s", "y ~ x", "--fail-on", "never", *JSON_ONLY)
    assert code == 3
    assert "crashed" in out


def test_options_reach_the_report(command, tmp_path):
    (tmp_path / "plan.toml").write_text('se = "HC1"\ntitle = "Old"\nowner = "Risk"\n[[spec]]\nformula = "y ~ x"')
    command("run", "data.csv", "plan.toml", "-s", "y ~ z", "--se", "HC0", "--title", "New", *JSON_ONLY)
    report = written(tmp_path)
    assert (report["title"], report["owner"]) == ("New", "Risk")
    assert [(spec["name"], spec["se_type"]) for spec in report["specifications"]] == [("A", "HC0"), ("B", "HC0")]


def test_users_text_is_inert_in_the_terminal(command, tmp_path, monkeypatch):
    name = "[bold]w [kg]\x9b2J\x07\u202e"
    pd.read_csv("data.csv").rename(columns={"twice": name}).to_csv("data.csv", index=False)
    (tmp_path / "plan.toml").write_text('[[spec]]\nname = "[red]a\\u0007\\n\\u001b]0;b"\nformula = "y ~ ."')
    _, out, _ = command("run", "data.csv", "plan.toml", *JSON_ONLY)
    _, _, err = command("run", "data.csv", "-s", f"y ~ `{name}x`", *JSON_ONLY)
    assert "[red]a" in out
    assert "[bold]w [kg]" in out
    assert "[bold]w [kg]" in err
    assert not re.search("[\x07\x1b\x9b\u202e]", out + err)


def test_a_terminal_without_unicode(command):
    pd.read_csv("data.csv").rename(columns={"x": "µ温"}).to_csv("data.csv", index=False)
    words = [sys.executable, "-m", "audit", "run", "data.csv", "-s", "y ~ µ温", *JSON_ONLY]
    done = subprocess.run(words, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert done.returncode == 0
    assert "y ~ µ?" in done.stdout.decode("cp1252")


@pytest.mark.parametrize("name", ["", *get_command(cli.app).commands])
def test_help_has_an_example_and_imports_no_numerics(name):
    words = [sys.executable, "-X", "importtime", "-m", "audit", *name.split(), "--help"]
    done = subprocess.run(words, capture_output=True, text=True, check=True)
    assert f"Example: audit {name}" in done.stdout
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "scipy", "pandas", "pyarrow", "matplotlib", "sklearn", "weasyprint"}


def test_explain_covers_every_check(command):
    _, listing, _ = command("explain")
    for check in catalogue.CHECKS:
        assert f"{check.name} " in listing
        code, out, _ = command("explain", check.name)
        assert code == 0
        assert all(word in out for word in ("Rule:", "Remedy:", *check.thresholds))
