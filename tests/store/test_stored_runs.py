"""Runs that a released qpg stored. They are never regenerated, and every release must open them."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from qpg_cli.resources import DATA
from qpg_cli.store.trained import TrainedRun

STORED = Path(__file__).parent.parent / "stored_runs"
FORMATS = sorted(path.name for path in STORED.iterdir())


def stored(file):
    """The trained runs, of every format, that hold this file."""
    runs = [path.parent for path in sorted(STORED.rglob(file))]
    return pytest.mark.parametrize("name", [run.relative_to(STORED).as_posix() for run in runs])


@pytest.fixture(params=FORMATS)
def runs(request):
    shutil.copytree(STORED / request.param, "runs")


def test_all_are_listed_as_complete(qpg, runs):
    listed = qpg("list", "--json").json["runs"]
    assert [run["status"] for run in listed] == ["complete"] * len(list(Path("runs").glob("*/v*")))


@stored("correlation_model.csv")
def test_a_run_opens_whole_and_means_what_it_did(qpg, name):
    run = TrainedRun.open(shutil.copytree(STORED / name, Path("moved")))
    assert run.config.data.assets == run.model.assets == ("AAPL", "IBM", "MSFT")
    assert np.allclose(run.model.circuit.correlation(), run.stored_correlation, 0, 1e-12)
    assert list(run.traces()) == [restart["name"] for restart in run.record["fit"]["restarts"]]
    assert qpg("sample", run.directory, "-n", 20_000, "--out", "samples.npy").status == 0
    if not run.model.memory:  # which has the target and the volatility of its last day
        assert np.allclose(run.dataset.target(run.config.data.holdout), run.target, 0, 1e-14)
        training, _ = run.dataset.split(run.config.data.holdout)
        deviation = np.load("samples.npy").std(axis=0)
        assert np.allclose(deviation, training.std(axis=0, ddof=1), 0.05, 0)
    assert qpg("fetch", run.directory / "config.yaml", "--json").json["rows"] == run.dataset.rows


@stored("metrics.json")
def test_the_stored_likelihood_is_still_the_circuits(name):
    run = TrainedRun.open(STORED / name)
    expected = json.loads((run.directory / "metrics.json").read_text())["log_likelihood"]
    _, held_out = run.dataset.split(run.config.data.holdout)
    assert run.model.log_density(held_out).mean() == pytest.approx(expected, abs=1e-4)


def test_a_newer_format_asks_for_an_upgrade(qpg, runs):
    path = Path("runs/pairs/v001/run.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 99}))
    assert qpg("sample", "pairs").refused("Upgrade qpg")


@pytest.mark.parametrize("file", ["parameters.json", "data.csv", "correlation_target.csv"])
def test_an_edit_that_keeps_a_files_size_is_refused(qpg, runs, file):
    path = Path("runs/tails/v001", file)
    path.write_bytes(re.sub(rb"(\.\d\d)[0-8]", rb"\g<1>9", path.read_bytes(), count=1))
    qpg("sample", "tails").refused("damaged", file)


def test_a_run_knows_its_data_file_and_its_estimate(qpg, runs):
    shutil.copy(DATA / "demo_prices.csv", ".")
    qpg("sample", "tails", "--out", "demo_prices.csv").refused("input")
    assert qpg("sample", "demo_prices.csv", settings=["name=pairs"]).status == 0
    assert TrainedRun.open(Path("runs/tails/v001")).config.data.correlation == "sample"
