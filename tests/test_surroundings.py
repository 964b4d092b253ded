"""Pipes, locales, threads and memory."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import audit
from audit.checks.framework.check import Check
from audit.checks.framework.running import run_checks
from audit.numerics.blas import one_blas_thread

DATA = Path(__file__).parents[1] / "sample_data" / "promotions.csv"
RUN = [sys.executable, "-m", "audit", "run", "-s", "Sales ~ TV + Radio", "--format", "json,md"]


def test_a_closed_pipe_does_not_change_the_exit_code(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    assert subprocess.run([*RUN, DATA, "--out", tmp_path], stdout=writer).returncode == 0
    os.close(writer)


def test_accents_survive_a_locale_without_them(tmp_path):
    (data := tmp_path / "données.csv").write_bytes(DATA.read_bytes())
    bare = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0"}
    assert subprocess.run([*RUN, data, "--title", "Zürich 東京", "--out", tmp_path], env=bare).returncode == 0
    report = json.loads((tmp_path / "report.json").read_bytes())
    assert (report["title"], report["data"]["name"]) == ("Zürich 東京", "données.csv")


def test_a_file_whose_name_is_not_text_is_audited(tmp_path):
    (data := tmp_path / os.fsdecode(b"caf\xe9.csv")).write_bytes(DATA.read_bytes())
    assert audit.run(data, "Sales ~ Radio").report.data.name == "caf?.csv"


def test_audits_that_overlap_give_blas_its_threads_back():
    def threads():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    with threadpool_limits(2, "blas"):
        first, second = one_blas_thread(), one_blas_thread()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert threads() == {1}
        second.__exit__(None, None, None)
        assert threads() == {2}


def test_a_check_that_runs_out_of_memory_is_no_defect():
    greedy = Check("greedy", "", "", "", "", measure=lambda _: bytearray(1 << 60), judge=print)
    with pytest.raises(MemoryError):
        run_checks([greedy], None, None, 10, {})
