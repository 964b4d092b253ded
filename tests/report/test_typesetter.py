import os
import subprocess
import sys

import pytest

from audit import AuditError
from audit.records.plan import Plan
from audit.report.publisher import Publisher

_START = """
import multiprocessing, sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from audit.records.plan import Plan
from audit.records.report import Audit
from audit.report.publisher import Publisher
"""


def test_without_pango_the_other_formats_are_written(homes, publish, tmp_path, monkeypatch):
    (tmp_path / "weasyprint.py").write_text("print('advice'); raise OSError('cannot load library libpango')")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(AuditError, match=r"apt install libpango.*Wrote report\.html"):
        publish(homes, tmp_path / "out")
    assert {path.name for path in (tmp_path / "out").iterdir()} == {
        "report.html",
        "report.json",
        "summary.md",
        "junit.xml",
    }


def test_a_process_that_dies_is_reported_and_not_waited_for(homes, publish, tmp_path, monkeypatch):
    (tmp_path / "weasyprint.py").write_text("import os; os._exit(7)")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(RuntimeError, match="status 7"):
        publish(homes, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_an_interruption_ends_the_process(tmp_path):
    with pytest.raises(KeyboardInterrupt), Publisher(Plan(out=str(tmp_path))) as publisher:
        raise KeyboardInterrupt
    assert publisher._typesetter._process.returncode is not None


@pytest.mark.skipif(os.name != "posix", reason="passes on a file descriptor")
def test_the_process_ends_and_tidies_up_when_its_parent_is_killed(tmp_path):
    # The process inherits this script's stdout, which therefore closes only when both have ended.
    script = f"""{_START}
import functools, os, signal, subprocess
subprocess.Popen = functools.partial(subprocess.Popen, pass_fds=[os.dup(1)])
with Publisher(Plan(out=sys.argv[1])):
    os.kill(os.getpid(), signal.SIGKILL)
"""
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    ended = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, env=environment, timeout=60)
    assert ended.returncode == -9
    assert not list(tmp_path.glob("audit-*"))


@pytest.mark.skipif(os.name != "posix", reason="forks")
def test_it_works_in_a_thread_of_a_pool_worker_of_an_unguarded_script(homes_folder, tmp_path):
    (tmp_path / "script.py").write_text(f"""{_START}
def write():
    with Publisher(Plan(out=sys.argv[2], format=["pdf"])) as publisher:
        publisher.write(Audit.model_validate_json(Path(sys.argv[1]).read_bytes()))

def in_thread():
    ThreadPoolExecutor().submit(write).result()

with multiprocessing.get_context("fork").Pool(1) as pool:
    pool.apply(in_thread)
""")
    subprocess.run([sys.executable, tmp_path / "script.py", homes_folder / "report.json", tmp_path], check=True)
    assert (tmp_path / "report.pdf").read_bytes() == (homes_folder / "report.pdf").read_bytes()


def test_text_formats_load_neither_matplotlib_nor_weasyprint(homes_folder, tmp_path):
    script = f"""{_START}
with Publisher(Plan(out=sys.argv[2], format=["json", "md", "junit"])) as publisher:
    publisher.write(Audit.model_validate_json(Path(sys.argv[1]).read_bytes()))
    print(publisher._typesetter, {{"matplotlib", "weasyprint", "numpy"}} & set(sys.modules))
"""
    command = [sys.executable, "-c", script, homes_folder / "report.json", tmp_path]
    assert subprocess.check_output(command, text=True).split() == ["None", "set()"]
