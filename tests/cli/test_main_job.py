import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.support.markets import price_table

KERR_RESTARTS = ["train.method=lbfgs", "train.seeds=[0]", "circuit.kappa=0.01"]


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_run_fills_a_directory_that_names_no_machine_path(qpg, prices, tmp_path):
    summary = qpg("run", prices, "--json").json
    assert summary["run"] == "runs/prices/v001"
    assert summary["max_residual"] < 1e-12
    assert {"mse_full", "sign_agreement", "squeezing_db", "tvd_mean", "ks_mean"} <= summary.keys()
    files = contents(summary["run"])
    assert {path.name for path in files} >= {
        *("run.json", "config.yaml", "data.csv", "parameters.json", "samples.csv", "metrics.json"),
        *("correlation_target.csv", "correlation_model.csv", "report.html"),
        *("correlation.png", "marginals.png", "convergence.png"),
    }
    assert not any(str(tmp_path).encode() in content for content in files.values())
    assert 'src="plots' not in Path(summary["report"]).read_text()


@pytest.mark.parametrize("settings", [[], KERR_RESTARTS])
def test_a_copied_run_trains_to_the_same_parameters_and_samples(qpg, prices, settings):
    first = Path(qpg("train", prices, "--json", settings=settings).json["run"])
    shutil.copytree(first, "elsewhere")
    prices.unlink()
    second = Path(qpg("train", "elsewhere/config.yaml", "--json").json["run"])
    assert second.name == "v002"
    for run in (first, second):
        qpg("sample", run, "--seed", 0, "-n", 50)
    for file in ("parameters.json", "samples.csv"):
        assert (first / file).read_bytes() == (second / file).read_bytes()


def test_every_restart_keeps_its_parameters_and_trace(qpg, prices):
    summary = qpg("train", prices, "--json", settings=KERR_RESTARTS).json
    assert len(summary["fit"]["restarts"]) == 2
    for restart in summary["fit"]["restarts"]:
        folder = Path(summary["run"], "restarts", restart["name"])
        assert len(pd.read_csv(folder / "trace.csv")) == restart["evaluations"]
        assert len(json.loads((folder / "parameters.json").read_text())["angles"]) == 3


def test_samples_have_the_datas_scale_in_every_unit_and_format(qpg, prices):
    qpg("train", prices, settings=["circuit.kappa=0.01"])

    def drawn(file, units):
        assert qpg("sample", prices, "-n", 200_000, "--units", units, "--out", file).status == 0
        readers = {".csv": pd.read_csv, ".npy": np.load, ".parquet": pd.read_parquet}
        return np.asarray(readers[Path(file).suffix](file))

    returns = np.log(price_table()).diff().dropna()
    samples = drawn("a.npy", "data")
    assert np.allclose(samples.std(axis=0), returns.std(), 0.01, 0)
    assert np.allclose(samples.mean(axis=0), returns.mean(), 0, 2e-4)
    assert np.allclose(np.corrcoef(samples.T), returns.corr(), 0, 0.01)
    assert np.allclose(drawn("b.csv", "simple"), np.exp(samples) - 1, 0, 1e-14)
    standard = (samples - returns.mean().to_numpy()) / returns.std().to_numpy()
    assert np.allclose(drawn("c.parquet", "standard"), standard, 0, 1e-10)
    affine = json.loads(Path("runs/prices/v001/parameters.json").read_text())["affine"]
    assert np.allclose(drawn("d.npy", "raw") * affine["scale"] + affine["shift"], samples, 0, 1e-14)


def test_smoke_prints_tables_and_other_settings_destroy_none_of_its_results(qpg):
    run, printed = "runs/smoke/v001", qpg("run", "smoke").stdout
    assert "always positive" in printed
    assert f"Report: {run}/report.html" in printed
    before = contents(run)
    sampled = qpg("sample", "smoke", "--seed", 1, "--json").json
    evaluated = qpg("evaluate", run, "--json", settings=["evaluate.bins=10"]).json
    assert qpg("sample", run, "--out", f"{run}/data.csv").refused("belongs to a run")
    assert before.items() < contents(run).items()
    assert json.loads(Path(sampled["samples"]).with_suffix(".json").read_text())["seed"] == 1
    stored = json.loads(Path(evaluated["report"]).with_name("metrics.json").read_text())
    assert stored["settings"]["evaluate"]["bins"] == 10


def test_a_trained_circuit_cannot_be_changed_by_set(qpg):
    qpg("train", "smoke")
    assert qpg("sample", "smoke", settings=["circuit.kappa=0.1"]).refused("circuit.kappa")


@pytest.mark.parametrize(
    "file", ["run.json", "config.yaml", "parameters.json", "data.csv", "correlation_target.csv"]
)
@pytest.mark.parametrize("damage", ["delete", "empty", "cut"])
def test_a_damaged_run_gets_one_message(qpg, file, damage):
    path = Path(qpg("train", "smoke", "--json").json["run"], file)
    if damage == "delete":
        path.unlink()
    else:
        path.write_bytes(path.read_bytes()[: 0 if damage == "empty" else 40])
    assert qpg("evaluate", "smoke").refused("damaged", file)


def test_a_config_without_a_run_says_how_to_make_one(qpg):
    assert qpg("sample", "smoke").refused("qpg train smoke")
