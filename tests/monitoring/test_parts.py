"""A table that is read in parts gives what it gives when it is read whole."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import audit
from audit.monitoring import reading
from audit.tables.formats import parts

SCORE = "bad ~ score(pd)"
FROM_TOTALS = ("schema", "stale-data", "row-count", "missingness", "new-levels", "input-range", "frozen-error")


def loans(seed, n, first_day=0, risk=1.0):
    random = np.random.default_rng(seed)
    x = random.normal(size=n)
    score = 1 / (1 + np.exp(2 - x))
    return pd.DataFrame(
        {
            "x": x,
            "pd": score,
            "bad": (random.random(n) < risk * score) * 1.0,
            "region": random.choice(["East", "North", "West"], n),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(first_day + random.integers(100, size=n), "D"),
        }
    )


def folder_of(tmp_path, *frames):
    folder = tmp_path / "night"
    folder.mkdir(exist_ok=True)
    for number, frame in enumerate(frames):
        frame.to_parquet(folder / f"part-{number}.parquet", row_group_size=1_500)
    return folder


@pytest.fixture
def in_parts(monkeypatch):
    def report(*arguments, sampled=4_000, **options):
        with monkeypatch.context() as patch:
            patch.setattr(parts, "BATCH_ROWS", 3_000)
            patch.setattr(reading, "SAMPLED_ROWS", sampled)
            patch.setattr(reading, "WHOLE_ROWS", 0)
            patch.setattr(reading, "WHOLE_ROWS_OF_A_SCORE", 0)
            return audit.monitor(*arguments, **{"record": False, **options}).report

    return report


def flat(record, **options):
    def leaves(value):
        if isinstance(value, dict | list):
            return [leaf for each in (value.values() if isinstance(value, dict) else value) for leaf in leaves(each)]
        return [value]

    return leaves(record.model_dump(mode="json", **options))


@pytest.mark.parametrize(
    ("formula", "plan"),
    [(SCORE, {}), (SCORE, {"time": "day", "where": "x > -1"}), ("bad ~ x + region", {"time": "day"})],
)
def test_totals_are_those_of_the_whole_table(signed, in_parts, tmp_path, formula, plan):
    baseline = signed(loans(0, 3_000), formula, **plan)
    later = loans(3, 4_000, first_day=100)
    later.loc[:40, "pd"] = np.nan
    later.loc[7, ["region", "x"]] = "Moon", 99.0
    folder = folder_of(tmp_path, loans(1, 5_000), loans(2, 3_000).assign(bad=np.nan), later)
    whole = audit.monitor(folder, baseline, record=False).report
    pieced = in_parts(folder, baseline)

    assert [flat(each) for each in pieced.scores] == [approx(flat(each)) for each in whole.scores]
    assert pieced.data.model_dump(exclude={"columns"}) == whole.data.model_dump(exclude={"columns"})
    for ours, theirs in zip(pieced.data.columns, whole.data.columns, strict=True):
        sampled = {"median", "cuts", "counts", "levels"}
        assert set(ours.levels) == set(theirs.levels)
        assert flat(ours, exclude=sampled) == approx(flat(theirs, exclude=sampled))
    assert {c.name: c.psi for c in pieced.columns} == approx(
        {c.name: c.psi for c in whole.columns}, abs=1e-3 * bool(plan) or None
    )
    kept = {"digest", "outcomes_digest", "latest_time", "rows", "scored", "known_share", "data_sha256"}
    assert pieced.history[-1].model_dump(include=kept) == whole.history[-1].model_dump(include=kept)
    for ours, theirs in zip(pieced.findings, whole.findings, strict=True):
        if ours.check in FROM_TOTALS:
            assert ours.consequence == theirs.consequence
        elif ours.check != "input-drift" and ours.status != "not_applicable":
            assert "seeded sample" in ours.message


def test_a_broken_part_that_was_added_to_a_growing_table_is_judged_apart(signed, in_parts, tmp_path):
    baseline = signed(loans(0, 3_000), SCORE)
    old = [loans(seed, 7_000) for seed in (1, 2, 3)]
    assert in_parts(folder_of(tmp_path, *old), baseline, record=True).verdict == "pass"
    report = in_parts(folder_of(tmp_path, *old, loans(4, 900, risk=3)), baseline)
    assert [each.rows for each in report.scores] == [21_900, 900]
    assert report.verdict == "fail" and report.likely_cause.startswith("In the 900 rows since the previous run")


def test_a_fault_in_one_part_is_not_lost_with_the_rows_that_are_not_drawn(signed, in_parts, tmp_path):
    baseline = signed(loans(0, 3_000), SCORE)
    rows = loans(1, 9_000).astype({"pd": str})
    rows.loc[8_000, "pd"] = "0.2 or so"
    report = in_parts(folder_of(tmp_path, rows), baseline, sampled=200)
    assert {each.check: each.status for each in report.findings}["schema"] == "fail"


def test_no_row_in_scope(signed, in_parts, tmp_path):
    baseline = signed(loans(0, 3_000), SCORE, where="x < 50")
    report = in_parts(folder_of(tmp_path, loans(1, 7_000).assign(x=60.0)), baseline)
    assert (report.verdict, report.data.rows_read, report.data.rows_in_scope) == ("fail", 7_000, 0)


def test_a_dask_cluster_gives_the_same_report(signed, in_parts, tmp_path):
    baseline = signed(loans(0, 3_000), SCORE, time="day")
    folder = folder_of(tmp_path, loans(1, 5_000), loans(2, 6_000, first_day=100))
    settings = {"n_workers": 2, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp://"}
    with pytest.importorskip("distributed").LocalCluster(processes=False, **settings) as cluster:
        there = in_parts(folder, baseline, scheduler=cluster.scheduler_address)
        assert sum(worker.state.executed_count for worker in cluster.workers.values()) >= 8
    dated = {"provenance", "history", "seal"}
    assert there.model_dump(exclude=dated) == in_parts(folder, baseline).model_dump(exclude=dated)


def test_a_scheduler_needs_parquet(signed):
    with pytest.raises(audit.AuditError, match="needs rows in a Parquet"):
        audit.monitor(loans(1, 500), signed(loans(0, 500), SCORE), scheduler="tcp://127.0.0.1:1")


def test_a_time_that_the_audit_lacked_finds_the_same_new_rows(signed, in_parts, tmp_path):
    old = loans(0, 4_000)
    baseline = signed(old.drop(columns="day"), SCORE)
    night = folder_of(tmp_path, pd.concat([old, loans(1, 500, 100, risk=2.5)]).sample(frac=1, random_state=0))
    whole = audit.monitor(night, baseline, time="day", record=False).report
    parted = in_parts(night, baseline, time="day", sampled=10_000)
    assert [each.rows for each in parted.scores] == [each.rows for each in whole.scores] == [4_500, 500]
    assert parted.verdict == whole.verdict == "fail"
