import json
import os
import re
import subprocess
import sys
import time
from contextlib import ExitStack
from urllib.parse import unquote

import psutil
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


def local_cluster(workers):
    settings = {"n_workers": workers, "threads_per_worker": 2, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    return pytest.importorskip("distributed").LocalCluster(processes=False, protocol="tcp://", **settings)


def test_jobs_run_on_a_dask_cluster(portfolio, tmp_path):
    with local_cluster(workers=1) as cluster:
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


def test_a_batch_that_is_run_again_records_its_night_once(portfolio, tmp_path, monkeypatch):
    def watched():
        audit.batch(portfolio, out=tmp_path / "out")
        report = json.loads((tmp_path / "out/watched/report.json").read_text())
        return len(report["history"]), report["history"][-1]["statuses"]["stale-data"]

    assert [watched(), watched()] == [(1, "pass")] * 2
    monkeypatch.setenv("SOURCE_DATE_EPOCH", str(int(time.time()) + 86_400))
    assert watched() == (2, "warn")


def test_a_job_that_errors_leaves_no_earlier_verdict_and_a_users_index_stays(portfolio, tmp_path):
    audit.batch(portfolio, out=tmp_path / "out")
    (tmp_path / "out/audited/notes.txt").write_text("mine")
    portfolio.with_name("data.csv").unlink()
    audit.batch(portfolio, out=tmp_path / "out")
    assert [path.name for path in (tmp_path / "out/audited").iterdir()] == ["notes.txt"]
    (tmp_path / "out/index.html").write_text("mine")
    with pytest.raises(audit.AuditError, match="not written by audit"):
        audit.batch(portfolio, out=tmp_path / "out")


def eventually(found):
    deadline = time.monotonic() + 60
    while not (value := found()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


@pytest.fixture
def endless(tmp_path):
    """A portfolio whose job waits for ever to read its baseline."""
    os.mkfifo(tmp_path / "baseline.json")
    (path := tmp_path / "endless.toml").write_text('[[job]]\nname = "a"\ndata = "a.csv"\nbaseline = "baseline.json"\n')
    return path


def jobs_of(portfolio):
    commands = (" ".join(each.info["cmdline"] or ()) for each in psutil.process_iter(["cmdline"]))
    return [words for words in commands if str(portfolio.with_name("baseline.json")) in words]


@pytest.mark.parametrize("on_cluster", [False, True])
def test_a_killed_batch_takes_its_jobs_with_it(endless, tmp_path, on_cluster):
    with ExitStack() as stack:
        words = [sys.executable, "-m", "audit", "batch", endless, "--out", tmp_path / "out"]
        if on_cluster:
            words += ["--scheduler", stack.enter_context(local_cluster(workers=1)).scheduler_address]
        with subprocess.Popen(words) as batch:
            eventually(lambda: jobs_of(endless))
            batch.kill()
        assert eventually(lambda: not jobs_of(endless))


def test_a_cluster_without_workers_is_not_waited_for(portfolio, tmp_path, monkeypatch):
    monkeypatch.setattr("audit.common.cluster.WAIT_FOR_A_WORKER_SECONDS", 0.3)
    with local_cluster(workers=0) as cluster:
        done = audit.batch(portfolio, out=tmp_path / "out", scheduler=cluster.scheduler_address)
    assert done.exit_code == 2 and all("no worker" in job.reason for job in done.jobs)


def test_without_pango_a_job_keeps_the_files_that_it_wrote(draw, signed, tmp_path, monkeypatch):
    signed(draw(0))
    draw(1).to_csv(tmp_path / "night.csv", index=False)
    (tmp_path / "jobs.toml").write_text('[[job]]\nname = "a"\ndata = "night.csv"\nbaseline = "baseline.json"\n')
    (tmp_path / "weasyprint.py").write_text("raise OSError('cannot load library libpango')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    audit.batch(tmp_path / "jobs.toml", out=tmp_path / "out")
    assert {path.name for path in (tmp_path / "out/a").iterdir()} == {"report.html", "report.json", "summary.md"}
    assert "a/report.html" in (tmp_path / "out/index.html").read_text()
