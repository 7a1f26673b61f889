"""A real Dask scheduler and two workers, on loopback."""

import json
import os
import signal
import socket
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from qpg_cli.parallel import WorkerLost
from qpg_cli.sweeps import cluster
from qpg_cli.workflows.sweep import sweep
from tests.support.processes import forked, results, until

distributed = pytest.importorskip("distributed")

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
DASK = """
import os, runpy
os.chdir("elsewhere")
os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
runpy.run_module("distributed.cli.dask_{}", run_name="__main__")
"""
SETTINGS = [
    "sweep.grid.circuit.kappa=[0, 0.01, [0, 0]]",
    "sweep.windows={length: 200, step: 15, horizon: 20}",
]


def test_a_cluster_gives_the_same_cells_and_survives_its_faults(qpg, prices, monkeypatch):
    def on_cluster(runs_dir):
        options = ("--scheduler", address, "--runs-dir", runs_dir, "--json")
        return qpg("sweep", "prices.csv", *options, settings=SETTINGS)

    # Long enough for a busy machine. Dask may also wait this long for a scheduler that has died.
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 12)
    Path("elsewhere").mkdir()  # from where the relative path prices.csv leads nowhere
    with ExitStack() as stack:

        def dask(program, *arguments):
            return stack.enter_context(forked(DASK.format(program), *arguments, *LOOPBACK))

        scheduler = dask("scheduler", "--port", 0, "--scheduler-file", "scheduler.json")
        file = Path("elsewhere/scheduler.json")
        until(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]

        with monkeypatch.context() as patch:
            patch.setattr(cluster, "WORKERLESS_SECONDS", 0)
            result = on_cluster("first")
        assert result.status == 1 and "no workers" in result.stderr

        options = ("--no-nanny", "--nthreads", 2, "--local-directory", ".")
        workers = [dask("worker", address, *options) for _ in range(2)]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=100)
            client.run(exec, "import sys; sys.modules['qpg_cli'] = None", {})
            assert "workers all need qpg" in on_cluster("first").stderr
            client.run(exec, "import sys; del sys.modules['qpg_cli']", {})

        here = sweep("prices.csv", SETTINGS).summary
        result = on_cluster("first")
        assert result.status == 1 and "6 of 18 cells failed" in result.stderr
        assert results("first/prices/v001") == results(here["run"])

        with monkeypatch.context() as patch:
            patch.setattr(cluster, "__version__", "0.0.0")
            assert "Install the same version" in on_cluster("other-version").stderr

        with monkeypatch.context() as patch:
            kill_after_first_result(patch, workers[0])
            on_cluster("worker-lost")
        assert results("worker-lost/prices/v001") == results(here["run"])

        with distributed.Client(address, set_as_default=False) as client:
            client.run_on_scheduler(
                lambda dask_scheduler: setattr(dask_scheduler, "allowed_failures", 0)
            )
            ((_, lost),) = cluster.Cluster(client).as_finished(os._exit, [1])
        assert isinstance(lost, WorkerLost)

        dask("worker", address, *options)
        with monkeypatch.context() as patch:
            kill_after_first_result(patch, scheduler)
            result = on_cluster("scheduler-lost")
        assert result.status == 1 and "connection to the Dask scheduler was lost" in result.stderr


def kill_after_first_result(patch, process):
    as_finished = cluster.Cluster.as_finished

    def disturbed(*arguments):
        found = as_finished(*arguments)
        yield next(found)
        os.kill(process.pid, signal.SIGKILL)
        yield from found

    patch.setattr(cluster.Cluster, "as_finished", disturbed)


def test_no_scheduler_is_one_message_and_no_run(qpg, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        result = qpg("sweep", "kappa-scan", "--scheduler", f"127.0.0.1:{unheard.getsockname()[1]}")
    assert result.status == 1 and len(result.stderr.splitlines()) == 1
    assert "No Dask scheduler answered" in result.stderr and not Path("runs").exists()


@pytest.mark.parametrize("address", ["", "127.0.0.1", "127.0.0.1:port", "ftp://127.0.0.1:1"])
def test_a_malformed_address_is_refused(qpg, address):
    qpg("sweep", "kappa-scan", "--scheduler", address).refused("--scheduler takes an address")


def test_without_dask_the_extra_is_named(qpg, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    qpg("sweep", "kappa-scan", "--scheduler", "127.0.0.1:0").refused("qpg[cluster]")
