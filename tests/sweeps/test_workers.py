"""Sweeps as real processes, with workers that are signalled and killed."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from qpg_cli.parallel import WorkerLost, as_finished
from qpg_cli.sweeps.workers import one_blas_thread
from qpg_cli.workflows.list_runs import list_runs
from qpg_cli.workflows.sweep import sweep
from tests.support.processes import (
    MAIN,
    PATIENCE_SECONDS,
    contents,
    ended,
    forked,
    results,
    started,
    until,
)

psutil = pytest.importorskip("psutil")

WINDOWS = ["sweep.windows={length: 100, step: 5}", "circuit.ansatz=pairs"]
DIRECTORY = Path("runs/prices/v001")
GO = Path("go")
# After ten of its 40 cells the sweep waits for the file "go", so it cannot outrun a slow test.
HELD_BACK = """
import itertools, os, sys, time, types
from qpg_cli.workflows import sweep

sys.modules["qpg_cli.reporting.sweep_figure"] = types.SimpleNamespace(sweep_png=lambda *_: b"-")
write, written = sweep._write_cell, itertools.count()

def held_back(*arguments):
    if next(written) == 10:
        while not os.path.exists("go"):
            time.sleep(0.01)
    return write(*arguments)

sweep._write_cell = held_back
"""


def sweeping(*options, start=forked):
    return start(
        HELD_BACK + MAIN,
        "sweep",
        "prices.csv",
        *(f"--set={key}" for key in WINDOWS),
        "--json",
        *options,
    )


def cells():
    return len(list(DIRECTORY.glob("cells/[0-9]*")))


def workers_of(process):
    children = psutil.Process(process.pid).children()
    return [child for child in children if "spawn_main" in " ".join(child.cmdline())]


def stalled_worker(process):
    """A stopped worker holds its cell, so the sweep cannot finish before the test has acted."""
    until(cells)
    worker = workers_of(process)[0]
    worker.suspend()
    return worker


def test_results_do_not_depend_on_the_number_of_jobs(prices):
    settings = [
        "sweep.grid={train.method: [direct, lbfgs], circuit.kappa: [0, 0.01]}",
        "sweep.windows={length: 200, step: 70, horizon: 20}",
        "sweep.marginals=true",
        "train.max_evaluations=40",
    ]
    here, apart = (sweep(prices, settings, f"jobs{jobs}", jobs).summary for jobs in (1, 2))
    assert here["trained"] == 8 and here["rows"] == apart["rows"]
    assert results(here["run"]) == results(apart["run"])


def test_a_killed_worker_costs_one_cell_until_the_next_run(prices):
    with sweeping("--jobs", 2) as process:
        worker, done = stalled_worker(process), cells()
        GO.touch()
        until(lambda: cells() > done + 5)
        worker.kill()
        status, errors = ended(process)
    assert status == 1 and "1 of 40 cells failed" in errors and "killed" in errors
    assert "Traceback" not in errors
    assert list_runs().summary["runs"][0]["status"] == "failed"
    again = sweep(prices, WINDOWS).summary
    assert (again["trained"], again["reused"], again["failed"]) == (1, 39, 0)


def test_a_sweep_goes_on_after_ctrl_c_sigterm_and_sigkill(prices):
    for send, number, jobs, start in (
        (os.killpg, signal.SIGINT, 2, started),  # a terminal signals the workers too
        (os.kill, signal.SIGTERM, 1, forked),
        (os.kill, signal.SIGKILL, 2, forked),
    ):
        done, kept = cells(), contents(DIRECTORY, "cells/[0-9]*/*")
        with sweeping("--jobs", jobs, start=start) as process:
            until(lambda done=done: cells() > done)
            os.kill(process.pid, signal.SIGSTOP)
            assert list_runs().summary["runs"][0]["status"] == "running"
            send(process.pid, number)
            os.kill(process.pid, signal.SIGCONT)
            status, errors = ended(process)  # an orphan would keep the pipes open
        assert status == (-number if number == signal.SIGKILL else 130)
        assert "Traceback" not in errors and (number == signal.SIGKILL or "Warning" not in errors)
        assert list_runs().summary["runs"][0]["status"] == "interrupted"
        assert kept.items() <= contents(DIRECTORY).items()

    done = cells()
    assert sweep(prices, WINDOWS).summary["reused"] == done < 40
    assert results(DIRECTORY) == results(sweep(prices, WINDOWS, "undisturbed").summary["run"])


def test_two_sweeps_at_once_share_one_directory_and_train_each_cell_once(prices):
    with sweeping() as first, sweeping() as second:
        until(lambda: cells() == 10)
        GO.touch()
        outputs = [process.communicate(PATIENCE_SECONDS)[0] for process in (first, second)]
    assert sorted(json.loads(output)["trained"] for output in outputs) == [0, 40]
    assert [(run["run"], run["status"]) for run in list_runs().summary["runs"]] == [
        (str(DIRECTORY), "complete")
    ]


def test_a_worker_killed_in_the_middle_of_its_reply_does_not_hang_the_parent():
    half_a_reply = """
import multiprocessing.connection, os
def send(pipe, content):
    os.write(pipe.fileno(), (10**6).to_bytes(4) + bytes(10))
    os.kill(os.getpid(), 9)
multiprocessing.connection.Connection._send_bytes = send
"""
    replies = dict(as_finished(exec, [half_a_reply, "pass"], 1))
    assert isinstance(replies[0], WorkerLost) and replies[1] is None


def test_workers_import_neither_the_folders_modules_nor_the_calling_script(tmp_path):
    (tmp_path / "signal.py").write_text("raise SystemExit('my trading signal')")
    script = tmp_path / "scripts" / "unguarded.py"
    script.parent.mkdir()
    script.write_text("from qpg_cli.parallel import mapped; print(*mapped(abs, [-1, -2, -3], 2))")
    ran = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert (ran.stdout, ran.stderr) == ("1 2 3\n", "")


def test_blas_keeps_to_one_thread_until_the_last_cell_leaves():
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if "numpy" in pool["filepath"]}

    first, second = one_blas_thread(), one_blas_thread()
    with threadpool_limits(2):
        before = threads()
        first.__enter__()
        with second:
            first.__exit__(None, None, None)
            assert threads() <= {1}
        assert threads() == before
