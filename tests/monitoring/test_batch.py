import json
import re
from urllib.parse import unquote

import pytest

import audit

PORTFOLIO = """
title = "Models <b>"
format = ["json"]

[[job]]
name = "absent <script>"
data = "absent.csv"
plan = "plan.toml"

[[job]]
name = "../audited"
data = "data.csv"
plan = "plan.toml"

[[job]]
name = "watched"
data = "half.csv"
baseline = "../baseline.json"
"""


@pytest.fixture
def portfolio(draw, signed, tmp_path):
    signed(draw(0))
    (home := tmp_path / "models").mkdir()
    draw(0).to_csv(home / "data.csv", index=False)
    draw(1, 300).to_csv(home / "half.csv", index=False)
    (home / "plan.toml").write_text('[[spec]]\nformula = "y ~ area + rate + region"\n')
    (home / "portfolio.toml").write_text(PORTFOLIO)
    return home / "portfolio.toml"


def test_a_broken_job_does_not_stop_the_rest(portfolio, command, tmp_path):
    assert command("batch", "models/portfolio.toml", "--out", "out").returncode == 2
    index = (tmp_path / "out" / "index.html").read_text()
    assert "3 jobs: 1 error, 1 fail and 1 pass." in index
    assert "no such file" in index
    assert "<script>" not in index
    assert "<b>" not in index
    links = [tmp_path / "out" / unquote(link) for link in re.findall(r'href="(.*?)"', index)]
    assert [json.loads(link.read_text())["verdict"] for link in links] == ["fail", "pass"]
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["audited", "index.html", "watched"]


def test_jobs_run_on_a_dask_cluster(portfolio, tmp_path):
    distributed = pytest.importorskip("distributed")
    settings = {"n_workers": 1, "threads_per_worker": 2, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(processes=False, protocol="tcp://", **settings) as cluster:
        done = audit.batch(portfolio, out=tmp_path / "out", fail_on="never", scheduler=cluster.scheduler_address)
        assert cluster.workers[0].state.executed_count == 3
    assert [(job.status, job.exit_code) for job in done.jobs] == [("error", 2), ("pass", 0), ("fail", 0)]


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (('"watched"', '"Audited"'), "two jobs would write"),
        (("baseline =", 'plan = "plan.toml"\nbaseline ='), "either a plan, or a baseline"),
        (("baseline =", "basline ="), "unknown key 'basline'"),
    ],
)
def test_a_faulty_portfolio_is_refused_before_any_job_runs(portfolio, tmp_path, edit, words):
    portfolio.write_text(PORTFOLIO.replace(*edit))
    with pytest.raises(audit.AuditError, match=words):
        audit.batch(portfolio, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()
