"""Nothing is lost: real processes that race, are killed, or run out of disk."""

import json
import os
import signal
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

from qpg_cli.store.trained import TrainedRun
from qpg_cli.workflows.list_runs import list_runs
from qpg_cli.workflows.references import open_run
from qpg_cli.workflows.sweep import sweep
from qpg_cli.workflows.train import train
from tests.support.processes import MAIN, contents, ended, forked, results, started, until

PAIRS = "data: {path: prices.csv}\ncircuit: {ansatz: pairs}\n"


@pytest.fixture
def prices(prices):
    """A config, so that the many trainings here are of the quick ansatz."""
    prices.with_suffix(".yaml").write_text(PAIRS)
    return prices.with_suffix(".yaml")


# Forking after the imports lets the processes meet, and the signals land, in the work itself.
FORKING = """
import gc, os, random, signal, sys, time
from qpg_cli.workflows import train as training
from qpg_cli.workflows.train import train

dataset = training.load_dataset(training.as_config("prices.yaml").data)
training.load_dataset = lambda _: dataset
train("prices.yaml", runs_dir="warm-up")
gc.freeze()

def child(work):
    if pid := os.fork():
        return pid
    try:
        work()
        os._exit(0)
    finally:
        os._exit(1)
"""
RACE = """
gate, opener = os.pipe()
pids = [
    child(lambda: os.read(gate, 1) and train("prices.yaml", [f"sample.seed={seed}"]))
    for seed in range(20)
]
os.write(opener, bytes(20))
sys.exit(any([os.waitpid(pid, 0)[1] for pid in pids]))
"""
KILLS = """
def train_for_ever():
    while True:
        train("prices.yaml")

random.seed(0)
for _ in range(40):
    before = os.listdir("runs/prices")
    pid = child(train_for_ever)
    while os.listdir("runs/prices") == before:
        time.sleep(0.0005)
    time.sleep(random.uniform(0, 0.15) ** 2)
    os.kill(pid, signal.{name})
    # Python drops a Ctrl-C that lands in a finalizer, and the user then presses it again.
    signal.signal(signal.SIGALRM, lambda *_: os.kill(pid, signal.{name}))
    signal.alarm(20)
    os.waitpid(pid, 0)
    signal.alarm(0)
"""
# A write past the limit fails part of the way through, as on a full disk.
SMALL_DISK = """
import resource, sys
from qpg_cli.cli.app import main
sys.dont_write_bytecode = True
resource.setrlimit(resource.RLIMIT_FSIZE, (8000, 8000))
main()
"""


def listed():
    return list_runs().summary["runs"]


def test_twenty_trainings_at_once_get_twenty_versions(prices):
    with forked(FORKING + RACE) as process:
        status, errors = ended(process)
    assert status == 0, errors
    assert [Path(run["run"]).name for run in listed()] == [f"v{n:03d}" for n in range(1, 21)]
    seeds = [TrainedRun.open(Path(run["run"])).config.sample.seed for run in listed()]
    assert sorted(seeds) == list(range(20))


@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
def test_after_a_signal_at_any_moment_only_whole_runs_look_complete(prices, name):
    first = Path(train(prices).summary["run"])
    before = contents(first)
    with forked(FORKING + KILLS.format(name=name)) as process:
        status, errors = ended(process)
    assert status == 0, errors
    assert contents(first) == before
    assert {run["status"] for run in listed()} == {"complete", "interrupted"}
    complete = [Path(run["run"]) for run in listed() if run["status"] == "complete"]
    assert all(results(directory) == results(first) for directory in complete)
    assert open_run(prices, "runs").directory == complete[-1]


def test_a_ctrl_c_that_a_library_wraps_is_still_an_interruption(qpg, prices, monkeypatch):
    def wrapping(*_):
        raise ValueError from KeyboardInterrupt()

    monkeypatch.setattr("qpg_cli.workflows.train.write_trained", wrapping)
    assert qpg("train", prices).status == 130
    assert listed()[0]["status"] == "interrupted"


def test_ctrl_c_leaves_no_part_of_a_sample_file(prices):
    run = Path(train(prices).summary["run"])
    Path("out.csv").write_text("mine")
    with started(MAIN, "sample", run, "-n", 10**9, "--out", "out.csv") as process:
        until(lambda: any(path.stat().st_size for path in Path().glob(".partial-*")))
        os.killpg(process.pid, signal.SIGINT)
        status, errors = ended(process)
    assert status == 130 and "Traceback" not in errors
    assert Path("out.csv").read_text() == "mine" and not list(Path().glob(".partial-*"))


def test_a_full_disk_is_one_message_and_harms_nothing(prices):
    first = Path(train(prices).summary["run"])
    before = contents(first)
    # With data.start in the grid only the cells hold data, and the second one's does not fit.
    grid = "sweep.grid.data.start=[2020-12-01, 2020-01-01]"
    commands = [("train", prices), ("sweep", prices, "--set", grid, "--set", "name=swept")]
    with ExitStack() as stack:
        for command in commands:
            process = stack.enter_context(forked(SMALL_DISK, *command))
            status, errors = ended(process)
            assert status == 1 and "File too large" in errors and "Traceback" not in errors
    assert [run["status"] for run in listed()] == ["complete", "failed", "failed"]
    assert contents(first) == before and not list(Path("runs").rglob(".partial-*"))
    assert open_run(prices, "runs").directory == first
    resumed = sweep(prices, [grid, "name=swept"]).summary
    assert (resumed["reused"], resumed["trained"]) == (1, 1)


def test_every_file_is_on_the_disk_before_the_run_says_complete(prices, monkeypatch):
    flushed, fsync = set(), os.fsync

    def noting(descriptor):
        record = Path("runs/prices/v001/run.json")
        if not record.exists() or json.loads(record.read_text())["status"] != "complete":
            flushed.add(os.fstat(descriptor).st_ino)
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", noting)
    run = Path(train(prices, ["train.method=lbfgs", "train.max_evaluations=5"]).summary["run"])
    assert np.isin([path.stat().st_ino for path in (run, *run.rglob("*"))], list(flushed)).all()
