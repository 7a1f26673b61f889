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
TRAINED = ["pairs/v001", "tails/v001", "sweep/v001/cells/002"]


@pytest.fixture(autouse=True, params=sorted(path.name for path in STORED.iterdir()))
def stored_runs(request, private_folders):
    shutil.copytree(STORED / request.param, "runs")


def test_all_are_listed_as_complete(qpg):
    listed = qpg("list", "--json").json["runs"]
    assert [run["status"] for run in listed] == ["complete"] * 3


@pytest.mark.parametrize("name", TRAINED)
def test_a_run_opens_whole_and_means_what_it_did(qpg, name):
    run = TrainedRun.open(Path("runs", name))
    assert run.config.data.assets == run.model.assets == ("AAPL", "IBM", "MSFT")
    assert np.allclose(run.dataset.target(run.config.data.holdout), run.target, 0, 1e-14)
    assert np.allclose(run.model.circuit.correlation(), run.stored_correlation, 0, 1e-12)
    assert list(run.traces()) == [restart["name"] for restart in run.record["fit"]["restarts"]]
    assert qpg("sample", run.directory, "-n", 20_000, "--out", "samples.npy").status == 0
    training, _ = run.dataset.split(run.config.data.holdout)
    assert np.allclose(np.load("samples.npy").std(axis=0), training.std(axis=0, ddof=1), 0.05, 0)
    assert qpg("fetch", run.directory / "config.yaml", "--json").json["rows"] == run.dataset.rows


def test_the_stored_likelihood_is_still_the_circuits():
    run = TrainedRun.open(Path("runs/tails/v001"))
    stored = json.loads((run.directory / "metrics.json").read_text())["log_likelihood"]
    _, held_out = run.dataset.split(run.config.data.holdout)
    assert run.model.log_density(held_out).mean() == pytest.approx(stored, abs=1e-4)


def test_a_newer_format_asks_for_an_upgrade(qpg):
    path = Path("runs/pairs/v001/run.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 99}))
    assert qpg("sample", "pairs").refused("Upgrade qpg")


@pytest.mark.parametrize("file", ["parameters.json", "data.csv", "correlation_target.csv"])
def test_an_edit_that_keeps_a_files_size_is_refused(qpg, file):
    path = Path("runs/tails/v001", file)
    path.write_bytes(re.sub(rb"(\.\d\d)[0-8]", rb"\g<1>9", path.read_bytes(), count=1))
    qpg("sample", "tails").refused("damaged", file)


def test_a_run_knows_its_data_file_and_its_estimate(qpg):
    shutil.copy(DATA / "demo_prices.csv", ".")
    qpg("sample", "tails", "--out", "demo_prices.csv").refused("input")
    assert qpg("sample", "demo_prices.csv", settings=["name=pairs"]).status == 0
    assert TrainedRun.open(Path("runs/tails/v001")).config.data.correlation == "sample"
