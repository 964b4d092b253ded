import json
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count

import pytest

import audit
from audit.monitoring.history import History

# Runs a command again and again in forked processes, each killed one step later than the last. A step is a
# statement to SQLite, or a call that makes, moves or removes a file.
KILLER = """
import os, signal, sqlite3, sys
import audit.api, audit.monitoring.api, audit.signoff.signing
from audit.cli import main

def step(*_):
    global left
    left -= 1
    if left < 0:
        os.kill(os.getpid(), signal.SIGKILL)

def on_event(event, arguments):
    writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if writes or event in ("os.rename", "os.remove"):
        step()

def connect(*arguments, plain=sqlite3.connect, **options):
    connection = plain(*arguments, **options)
    connection.set_trace_callback(step)
    return connection

for line in sys.stdin:
    left = int(line)
    if not os.fork():
        sqlite3.connect, sys.stdout = connect, sys.stderr
        sys.addaudithook(on_event)
        main()
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""


def killed_at_every_step(folder, *words):
    """Yields after each kill, until a run gets through."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-B", "-c", KILLER, *words], cwd=folder, **pipes) as killer:
        for step in count():
            print(step, file=killer.stdin, flush=True)
            if (code := int(killer.stdout.readline())) != -signal.SIGKILL:
                break
            yield step
    assert code == 0
    assert step > 1


def states(result):
    return {change.check: (change.state, change.runs) for change in result.report.changes}


def test_alarms_are_new_then_persisting_then_resolved(draw, signed):
    baseline = signed(draw(0))
    assert states(audit.monitor(draw(1), baseline)) == {}
    assert states(audit.monitor(draw(2, 300), baseline)) == {"row-count": ("new", 1)}
    assert states(audit.monitor(draw(3, 300), baseline)) == {"row-count": ("persisting", 2)}
    last = audit.monitor(draw(4), baseline)
    assert states(last) == {"row-count": ("resolved", 0)}
    assert [run.rows for run in last.report.history] == [600, 300, 300, 600]
    assert [len(figure.panels[0].layers[-1].x) for figure in last.report.figures] == [4, 4, 4]


def test_an_alarm_that_cannot_be_judged_is_not_called_resolved(draw, signed):
    baseline = signed(draw(0))
    audit.monitor(draw(1).assign(y=lambda rows: rows.y + 3), baseline)
    blind = states(audit.monitor(draw(2).drop(columns="y"), baseline))
    assert blind == {"schema": ("new", 1), "frozen-error": ("unjudged", 0), "calibration": ("unjudged", 0)}


def test_the_same_data_twice_is_stale_but_only_against_the_same_baseline(draw, signed):
    baseline = signed(draw(0))
    assert [audit.monitor(draw(1), baseline).verdict for _ in range(2)] == ["pass", "warn"]
    baseline.write_text(json.dumps(json.loads(baseline.read_text()), indent=4))
    assert len(audit.monitor(draw(1), baseline).report.history) == 3
    assert audit.monitor(draw(1), signed(draw(2))).report.previous_run is None


def test_a_run_whose_report_is_not_written_is_not_remembered(draw, signed, command, tmp_path):
    baseline = signed(draw(0))
    draw(1).to_csv(tmp_path / "night.csv", index=False)
    (tmp_path / "summary.md.j2").write_text("{{ no_such_thing }}")
    assert command("monitor", "night.csv", baseline, "--format=md", "--templates=.").returncode == 2
    with pytest.raises(audit.AuditError):
        audit.monitor(tmp_path / "night.csv", baseline, out=tmp_path / "night.csv" / "out")
    assert audit.monitor(tmp_path / "night.csv", baseline).report.previous_run is None


def test_runs_at_once_are_all_kept(draw, signed, tmp_path):
    run = audit.monitor(draw(1), signed(draw(0))).report.history[-1]
    history = History(tmp_path / "new" / "shared.sqlite", "key")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(history.add, (run.model_copy(update={"rows": rows}) for rows in range(24))))
    assert sorted(run.rows for run in history.latest()) == list(range(24))


@pytest.mark.parametrize(
    ("statements", "words"),
    [("CREATE TABLE runs (x)", "another program's database"), (None, "not a database")],
)
def test_a_file_that_is_no_history_is_left_alone(draw, signed, tmp_path, statements, words):
    path = tmp_path / "other"
    if statements:
        with closing(sqlite3.connect(path)) as database:
            database.executescript(statements)
    else:
        draw(1).to_csv(path)
    stored = path.read_bytes()
    with pytest.raises(audit.AuditError, match=words):
        audit.monitor(draw(1), signed(draw(0)), history=path)
    assert path.read_bytes() == stored


@pytest.mark.skipif(sys.platform == "win32", reason="It forks.")
def test_a_killed_monitor_leaves_the_report_baseline_and_history_whole(draw, signed, tmp_path):
    baseline = signed(draw(0))
    stored, first = baseline.read_bytes(), audit.monitor(draw(1), baseline, out=tmp_path / "out", format="json").report
    history = History(tmp_path / "baseline.history.sqlite", first.baseline.sha256)
    draw(2).to_csv(tmp_path / "night.csv", index=False)
    for _ in killed_at_every_step(tmp_path, "monitor", "night.csv", "baseline.json", "--out=out", "--format=json"):
        assert json.loads((tmp_path / "out/report.json").read_text())["verdict"] == "pass"
        assert (baseline.read_bytes(), history.latest()) == (stored, first.history)
    assert len(history.latest()) == 2


@pytest.mark.skipif(sys.platform == "win32", reason="It forks.")
def test_a_killed_signing_leaves_the_earlier_baseline(draw, signed, tmp_path):
    stored = signed(draw(0)).read_bytes()
    audit.run(draw(1), "y ~ area + rate").write(tmp_path, ["json"])
    for _ in killed_at_every_step(tmp_path, "sign", "report.json", "--by=Validation", "--out=baseline.json", "--force"):
        assert (tmp_path / "baseline.json").read_bytes() == stored
    assert json.loads((tmp_path / "baseline.json").read_text())["signed_by"] == "Validation"
