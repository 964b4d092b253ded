"""What a report and a baseline give away of single rows, and of the machine that made them."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import audit


@pytest.fixture(scope="module")
def staff():
    random = np.random.default_rng(3)
    age = random.uniform(20, 65, 400).round(2)
    salary = (20_000 + 700 * age + random.normal(0, 5000, 400)).round()
    salary[:3] += 90_000
    return pd.DataFrame({"who": [f"person{n}" for n in range(400)], "age": age, "salary": salary})


def layers(value):
    if isinstance(value, dict):
        yield from [value] if "of_rows" in value else layers(list(value.values()))
    elif isinstance(value, list):
        for each in value:
            yield from layers(each)


def numbers(text):
    found = []
    json.loads(text, parse_float=lambda each: found.append(float(each)))
    return set(found)


def test_no_record_can_be_read_back_from_the_plots(staff):
    drawn = list(layers(audit.run(staff, "salary ~ age").to_dict()))
    pairs = {pair for layer in drawn for pair in zip(layer["x"], layer["y"], strict=False)}
    assert not pairs & set(zip(staff.age, staff.salary, strict=True))
    for layer in (each for each in drawn if each["of_rows"] and not each["names"]):
        assert layer["x"] == sorted(layer["x"])
        assert max(len(set(layer["x"])), len(set(layer["y"]))) < 160


def test_a_baseline_keeps_no_ones_exact_value(staff, tmp_path):
    audit.sign(audit.run(staff[3:], "salary ~ age"), by="Model risk", out=tmp_path / "baseline.json")
    unrounded = {*staff.salary[staff.salary % 10 != 0], *staff.age[(staff.age * 100).round() % 5 != 0]}
    assert not numbers((tmp_path / "baseline.json").read_text()) & unrounded


def test_rows_are_named_only_where_the_reader_may_see_them(staff, tmp_path):
    for private in (False, True):
        result = audit.run(staff, "salary ~ age", id="who", private=private)
        paths = result.write(tmp_path, ["json", "html", "md", "junit"])
        naming = [path.name for path in paths if "person" in path.read_text()]
        assert naming == ([] if private else ["report.json", "report.html"])
    assert not any(layer["of_rows"] for layer in layers(result.to_dict()))
    assert audit.verify(tmp_path / "report.json", staff).verified


def test_no_folder_of_this_machine_is_recorded(staff, tmp_path):
    (home := tmp_path / "client-acme" / "tables").mkdir(parents=True)
    staff.to_csv(data := home.parent / "staff.csv", index=False)
    staff[:99].to_csv(home / "later.csv", index=False)
    (home / "claimed.csv").write_text("term,estimate\nage,700\n")
    (home / "plan.toml").write_text('[[spec]]\nformula = "salary ~ age"\nclaimed = "claimed.csv"\n')
    words = ["run", data, home / "plan.toml", f"--test={home / 'later.csv'}", "--templates", home, "--out", tmp_path]
    subprocess.run([sys.executable, "-m", "audit", *words, "--format", "json,html,md,junit"], capture_output=True)
    written = [path for path in tmp_path.iterdir() if path.is_file()]
    assert len(written) == 4 and not any("client-acme" in path.read_text() for path in written)
    assert audit.verify(tmp_path / "report.json", data).verified


@pytest.mark.parametrize(
    "secret", ["name,estimate\nhunter2,5\n", "name,estimate\nbob,hunter2\n", "hunter2,a\n1,2\n3\n"]
)
@pytest.mark.parametrize("key", ["claimed", "coefficients", "test"])
def test_a_file_that_is_not_the_expected_table_is_not_quoted(staff, tmp_path, secret, key):
    (path := tmp_path / "secret.csv").write_text(secret)
    spec = {"formula": "salary ~ age"} | ({} if key == "test" else {key: str(path)})
    with pytest.raises(audit.AuditError, match=r"secret\.csv") as refusal:
        audit.run(staff, [spec], test=path if key == "test" else None)
    assert "hunter2" not in str(refusal.value)
